"""What tuning found. Times are in seconds."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, field_serializer

from instances.policy import Policy

Verdict = Literal["gain", "no_gain", "goal_unmet", "too_short"]
_TIMES = ("mean_wait", "p95_wait", "mean_completion", "p95_completion")


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Outcome(_Part):
    """Of one policy on some replays. `surcharge` is what it saved on work that it put off to the end, or for good."""

    jobs: int
    unfinished: int
    deadlines: int
    missed: int
    bill: float
    surcharge: float
    mean_wait: float
    p95_wait: float
    mean_completion: float
    p95_completion: float

    @classmethod
    def pooled(cls, parts: Sequence["Outcome"]) -> "Outcome":
        """Counts and money add up. Times are averaged by jobs, percentiles too."""
        sums = {name: sum(getattr(part, name) for part in parts) for name in cls.model_fields}
        jobs = max(sums["jobs"], 1)
        return cls(**sums | {name: sum(getattr(part, name) * part.jobs for part in parts) / jobs for name in _TIMES})


class Stretch(_Part):
    """The jobs that arrive from `start` to `end`."""

    start: float
    end: float
    jobs: int


class Tuning(_Part):
    """`policy` is what to use: `found` if the verdict is `gain`, and otherwise the one that the search began with."""

    version: int = 1
    goal: str
    verdict: Verdict
    summary: str
    policy: Policy
    found: Policy | None = None  # the best on the earlier stretch, if it is not the default
    gain: float | None = None  # the share by which `found` lowers the goal's figure on the held-out stretch
    earlier: Stretch | None = None
    later: Stretch | None = None
    held_out: dict[str, Outcome] = {}  # of `default`, `found` and each preset
    policies_tried: int = 0
    jobs_replayed: int = 0
    notes: tuple[str, ...] = ()

    @field_serializer("policy", "found")
    def _as_written(self, policy: Policy | None) -> dict[str, Any] | None:
        return None if policy is None else policy.to_document()

    def to_document(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class Progress(NamedTuple):
    """The best policy so far, and its `gain` on the windows that it was chosen on, which flatters it."""

    stage: str
    jobs_replayed: int
    budget: int
    policies_tried: int
    gain: float
    meets_goal: bool
    policy: Policy
