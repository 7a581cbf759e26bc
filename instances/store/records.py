"""What the store knows of the things that it keeps. The service's answers are these too."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Kind = Literal["instance", "plan", "front", "result"]
RunState = Literal["queued", "running", "done", "cancelled", "failed", "interrupted"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)


class Outcome(_Record):
    """A plan in figures, so that a list of epochs opens no plan."""

    status: Literal["optimal", "feasible"]
    objectives: dict[str, float]
    score: float
    gap: float | None = Field(description="How far the score may be above the best: 0.01 is 1%. Null with no proof.")
    nodes: int
    placed: int = Field(description="Jobs, as are `waiting`, `evicted` and `moved`.")
    waiting: int
    evicted: int
    moved: int
    launched: int = Field(description="Nodes.")
    solver: str
    seconds: float


class Epoch(_Record):
    """One solve."""

    id: str
    created: datetime
    by: str = Field(description="The name of the token that asked.")
    label: str = ""
    instance: str = Field(description="A digest, as is `plan`.")
    plan: str
    policy: str | None = Field(default=None, description="The named policy that it was solved under, as NAME@VERSION.")
    outcome: Outcome


class FrontEntry(_Record):
    id: str
    created: datetime
    by: str
    label: str = ""
    instance: str = Field(description="A digest, as is `front`.")
    front: str
    objectives: tuple[str, ...]
    points: int
    complete: bool


class Run(_Record):
    """Work that goes on after the request that started it."""

    id: str
    kind: str
    state: RunState
    created: datetime
    started: datetime | None = None
    ended: datetime | None = None
    by: str
    label: str = ""
    instance: str | None = Field(default=None, description="The digest of the instance that it works on.")
    settings: dict[str, Any] = {}
    progress: dict[str, Any] = {}
    result: str | None = Field(default=None, description="The digest of its document: once cancelled, the best so far.")
    entry: str | None = Field(default=None, description="The id of the epoch or the front that it made.")
    error: str | None = None
    warnings: tuple[str, ...] = Field(default=(), description="What is legal in its input but probably a mistake.")


class PolicyVersion(_Record):
    name: str
    version: int
    policy: dict[str, Any] = Field(description="What an instance has under `policy`.")
    created: datetime
    by: str
    note: str = ""


class PolicyChange(_Record):
    id: int
    created: datetime
    by: str
    action: Literal["put", "roll_back", "activate", "deactivate"]
    name: str
    version: int = Field(description="The version that it made, or else the latest at the time.")
    note: str = ""


@dataclass(frozen=True)
class Retention:
    """The oldest things go once they are `days` old, or while all together take over `bytes`. 0 is no limit."""

    days: float = 30
    bytes: int = 10 * 10**9
