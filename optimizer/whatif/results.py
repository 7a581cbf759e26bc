"""Scenarios side by side. This file loads no solver."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from instances.instance import Instance
from instances.plan import Plan

Verdict = Literal["same", "beyond_gap", "within_gap", "incomparable"]
Outcome = Literal["placed", "waiting", "running", "evicted", "moved", "resized", "unrepaired", "exiting"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)


class Fate(_Part):
    """What a plan does with one job. The figures are null where it doesn't run, or the plan doesn't score it."""

    outcome: Outcome
    nodes: tuple[str, ...] = Field(default=(), description="Each named once.")
    gpu_type: str | None = None
    finish: float | None = Field(default=None, description="Hours from now.")
    cost: float | None = None
    late: bool = False
    reason: str | None = Field(default=None, description="Why it waits.")


class JobChange(_Part):
    """A job that fares differently. A side is null where its instance has no such job."""

    job: str
    before: Fate | None
    after: Fate | None


class Judgement(_Part):
    """One figure against the base's."""

    change: float
    gap: float | None = Field(description="How much lower the higher of the two might be. Null with no proof.")
    verdict: Verdict


class Difference(_Part):
    """A scenario against the base."""

    verdict: Verdict = Field(description="On the plans as the policy ranks them: by limits, tiers, and then score.")
    better: bool | None = Field(description="Null if they are level, or can't be compared.")
    summary: str
    waiting: Judgement
    score: Judgement
    jobs: tuple[JobChange, ...] = Field(description="The greatest changes first.")


class ScenarioResult(_Part):
    name: str
    changes: tuple[str, ...] = Field(default=(), description="In words. Empty for the base and for a whole instance.")
    plan: Plan
    nodes: int
    gpus: int
    jobs: int
    hourly_price: float = Field(description="Of the nodes that are up or launched, busy or not, and all fixed prices.")
    spend: float = Field(description="An hour, on the nodes that hold a replica.")
    unmet: str | None = Field(default=None, description="Which limits it misses; `plan` is then the nearest.")
    notes: tuple[str, ...] = ()
    difference: Difference | None = Field(default=None, description="Null for the base.")
    instance: SkipJsonSchema[Instance | None] = Field(default=None, exclude=True, repr=False)  # what `plan` answers


class Comparison(_Part):
    version: Literal[1] = 1
    scenarios: tuple[ScenarioResult, ...] = Field(description="The base first.")

    def to_document(self) -> dict[str, Any]:
        return self.model_dump(mode="json")
