"""What `explain` answers."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from instances.plan import Reason
from optimizer.explain.words import names, node_names, signed

Outcome = Literal["placed", "waiting", "running", "evicted", "moved", "resized", "unrepaired", "exiting"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)


class Change(_Part):
    """One edit to the instance. `path` leads to the field, with nodes, jobs, roles and budgets given by name.

    None stands for absent, so a path of two steps may add a node or remove a job. A case goes by its number.
    """

    path: tuple[str, ...]
    before: JsonValue
    after: JsonValue


class Remedy(_Part):
    """Changes with which a solve ran the job on `nodes`, in place of the jobs in `displaces`."""

    message: str
    changes: tuple[Change, ...]
    nodes: tuple[str, ...]
    displaces: tuple[str, ...]

    def to_text(self) -> str:
        cost = f", in place of {names(self.displaces)}" if self.displaces else ""
        return f"{self.message} It then runs on {node_names(self.nodes)}{cost}."


class TierDifference(_Part):
    objective: str
    guaranteed: bool
    priority: int
    age: int | None
    difference: float

    @property
    def label(self) -> str:
        notes = ["within a guarantee"] * self.guaranteed + [f"age level {self.age}"] * bool(self.age)
        return ", ".join([f"{self.objective} at priority {self.priority}", *notes])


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

    def to_lines(self) -> list[str]:
        rows = [(f"tier: {tier.label}", tier.difference) for tier in self.tiers]
        rows += [("score", self.score), *self.objectives.items()]
        width = max(len(label) for label, _ in rows)
        lines = [self.message, *(f"  {label:<{width}}  {signed(difference)}" for label, difference in rows)]
        return [*lines, f"It would also change the fate of {names(self.affects)}."] if self.affects else lines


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
        lines = [self.summary]
        if self.reason:
            lines.append(f"{self.reason.code}: {self.reason.message}")
        if self.remedies:
            lines += ["", "Any one of these would run it. Each was confirmed by solving again."]
            lines += [f"  - {remedy.to_text()}" for remedy in self.remedies]
        elif self.reason:
            lines += ["", "None of the changes tried would run it."]
        if self.runner_up:
            lines += ["", *self.runner_up.to_lines()]
        if not self.complete:
            lines += ["", "Time ran out before everything was tried; a longer time limit may find more."]
        return "\n".join(lines) + "\n"
