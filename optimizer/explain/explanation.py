"""What `explain` answers."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from instances.plan import Reason

Outcome = Literal["placed", "waiting", "running", "evicted", "moved", "resized", "unrepaired", "exiting"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)


class Change(_Part):
    """One edit to the instance. `path` leads to the field, with nodes, jobs, roles and budgets given by name."""

    path: tuple[str, ...]
    before: JsonValue
    after: JsonValue
    message: str


class Remedy(_Part):
    """Changes with which a solve ran the job on `nodes`, in place of the jobs in `displaces`."""

    changes: tuple[Change, ...]
    nodes: tuple[str, ...]
    displaces: tuple[str, ...]


class TierDifference(_Part):
    objective: str
    guaranteed: bool
    priority: int
    age: int | None
    difference: float


class Alternative(_Part):
    """Another valid plan. Its figures are differences from the plan explained, so above 0 is worse.

    `nodes` is empty if the job does not run in it. `affects` lists the other jobs that fare differently.
    """

    message: str
    nodes: tuple[str, ...]
    affects: tuple[str, ...]
    tiers: tuple[TierDifference, ...]
    score: float
    objectives: dict[str, float]
    unmet_limits: tuple[str, ...]


class Explanation(_Part):
    """`proved` says that the plan explained is optimal; `complete`, that there was time to try every change."""

    version: Literal[1] = 1
    job: str
    outcome: Outcome
    summary: str
    nodes: tuple[str, ...] = ()
    reason: Reason | None = None
    remedies: tuple[Remedy, ...] = ()
    runner_up: Alternative | None = None
    proved: bool
    complete: bool = True

    def to_document(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def to_text(self) -> str:
        """Plain lines for a terminal."""
        from optimizer.explain.text import as_text

        return as_text(self)
