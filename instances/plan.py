"""The answer to an instance. Readers of a plan ignore the fields that they don't know."""

from operator import not_
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from instances.fields import EMPTY, Integer, Version
from instances.policy import Ranking


class _Part(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="ignore",
        allow_inf_nan=False,
        populate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )


class Replica(_Part):
    node: str
    gpus: tuple[Integer, ...] = ()
    role: str | None = Field(default=None, exclude_if=not_)


class Placement(_Part):
    """All of a job's replicas after the plan, in rank order. The jobs in `after` must first give up their room."""

    job: str
    replicas: tuple[Replica, ...]
    after: tuple[str, ...] = ()


class Reservation(_Part):
    """Room kept for a waiting job, which is free `starts_in` seconds from now."""

    job: str
    starts_in: float
    replicas: tuple[Replica, ...]


class UnmetLimit(_Part):
    name: str
    limit: float
    value: float


class AppliedRatio(_Part):
    """A ratio limit in this epoch: the least found, and the limit that followed. `loosened` if others conflicted."""

    name: str
    least: float = Field(ge=0)
    limit: float
    loosened: bool = Field(default=False, exclude_if=not_)


class AppliedCase(_Part):
    """The epoch's load and queue, and the `case` of `policy.when` that they pick: from 0, or None if none holds."""

    case: int | None = None
    load: float
    queue: float


class Eviction(_Part):
    """A running job that is stopped for the placed jobs in `for`."""

    job: str
    for_: tuple[str, ...] = Field(default=(), alias="for")


class Reason(_Part):
    """Why a job waits: a stable `code`, a sentence, and the numbers behind it."""

    code: str
    message: str
    details: dict[str, JsonValue] = EMPTY


class Waiting(_Part):
    job: str
    reason: Reason


class Bounds(_Part):
    """Proved lower bounds; None where there is no proof."""

    waiting: float | None = None
    score: float | None = None


class SolverInfo(_Part):
    name: str = ""
    seconds: float = 0.0


class Decisions(_Part):
    """What is to be done, without the figures that follow from it."""

    placements: tuple[Placement, ...] = ()
    evictions: tuple[Eviction, ...] = ()
    launches: tuple[str, ...] = ()
    moves: tuple[Placement, ...] = Field(default=(), exclude_if=not_)
    resizes: tuple[Placement, ...] = Field(default=(), exclude_if=not_)
    releases: tuple[str, ...] = Field(default=(), exclude_if=not_)
    reservations: tuple[Reservation, ...] = Field(default=(), exclude_if=not_)


class Plan(Decisions):
    """Decisions, with their figures, their proofs and the reasons why jobs wait."""

    version: Version = 1
    instance: str = ""
    status: Literal["optimal", "feasible"] = "feasible"
    ranking: Ranking | None = Field(default=None, exclude_if=lambda ranking: ranking is None)
    when: AppliedCase | None = Field(default=None, exclude_if=not_)
    waiting: tuple[Waiting, ...] = ()
    unrepaired: tuple[Waiting, ...] = Field(default=(), exclude_if=not_)
    unmet_limits: tuple[UnmetLimit, ...] = Field(default=(), exclude_if=not_)
    ratio_limits: tuple[AppliedRatio, ...] = Field(default=(), exclude_if=not_)
    objectives: dict[str, float]
    score: float
    bounds: Bounds = Bounds()
    solver: SolverInfo = SolverInfo()

    def to_document(self) -> dict[str, Any]:
        """Plain data, as in a plan file."""
        return self.model_dump(mode="json")
