"""What one epoch saw, decided and did."""

from dataclasses import dataclass, field
from typing import NamedTuple

from instances.importers.kubernetes.objects import Object
from instances.importers.kubernetes.reading import Reading
from instances.plan import Plan, Reason


class Bound(NamedTuple):
    pod: Object
    node: str
    job: str


class Evicted(NamedTuple):
    pod: Object
    cause: str  # in words


class Wait(NamedTuple):
    pod: Object
    reason: Reason
    wants_node: bool = False  # one more node would help, so an autoscaler should hear of it
    nominated: str | None = None  # the node on which room is held for it


@dataclass
class Epoch:
    began: float  # Unix time
    reading: Reading
    plan: Plan | None = None  # None if there was nothing to decide, or no plan could be had
    bound: list[Bound] = field(default_factory=list)  # in a dry run, as they would have been
    evicted: list[Evicted] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)  # every pod of ours that is still pending, gated ones aside
    seconds: dict[str, float] = field(default_factory=dict)  # by step
    again_in: float | None = None  # seconds until another epoch is due, even if nothing changes
    policy: str | None = None  # the server's that it followed, as NAME@VERSION
