"""The answer to an instance. Readers of a plan ignore the fields that they don't know."""

import json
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


class Placement(_Part):
    """Where a pending job starts, once the evicted jobs in `after` are gone."""

    job: str
    replicas: tuple[Replica, ...]
    after: tuple[str, ...] = ()


class Eviction(_Part):
    """A running job that is stopped for the placed jobs in `for`."""

    job: str
    for_: tuple[str, ...] = Field((), alias="for")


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


class Plan(Decisions):
    """Decisions, with their figures, their proofs and the reasons why jobs wait."""

    version: Version = 1
    instance: str = ""
    status: Literal["optimal", "feasible"] = "feasible"
    ranking: Ranking | None = None
    waiting: tuple[Waiting, ...] = ()
    objectives: dict[str, float]
    score: float
    bounds: Bounds = Bounds()
    solver: SolverInfo = SolverInfo()

    def to_document(self) -> dict[str, Any]:
        """Plain data, as in a plan file."""
        return json.loads(self.to_json())

    def to_json(self) -> bytes:
        return self.model_dump_json(exclude={"ranking"} if self.ranking is None else None).encode()
