"""What a cluster's objects come to, and what the parts of the reader have in common."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from instances.importers.kubernetes.objects import Object, Objects
from instances.instance import Instance
from instances.jobs import Job
from instances.plan import Reason

Fields = dict[str, Any]  # of a node or a job, as in an instance file


class UnmodelledError(Exception):
    """A pending pod can't be placed as it stands. It waits, with this message."""

    def __init__(self, message: str, code: str = "unsupported") -> None:
        super().__init__(message)
        self.code = code


class Aspect(Protocol):
    """One side of nodes and pods, such as volumes. What it adds is kept for as long as the object is the same."""

    def refresh(self, objects: Objects) -> bool:
        """Called before each reading. Is anything that it has added out of date?"""

    def node(self, node: Object, fields: Fields) -> None: ...

    def pod(self, pod: Object, fields: Fields) -> None:
        """For bound pods too, whose room and rules must count even where they can't be modelled: those never raise."""


class Member(NamedTuple):
    """One pod that has not finished, as a job of its own named by the pod's key. A refused pod has no job."""

    pod: Object
    ours: bool  # it names this scheduler
    job: Job | None
    refusal: Reason | None = None


@dataclass(frozen=True)
class Reading:
    instance: Instance
    pods: Mapping[str, tuple[Object, ...]]  # by job, one for each replica in rank order; a lost replica's is unbound
    refused: Mapping[str, Reason]  # by key: our pending pods that are in no job. Gated ones are not listed
    closed: Mapping[str, str] = field(default_factory=dict)  # nodes cordoned for what can't be read on them, and why
    predicted: frozenset[str] = frozenset()  # the jobs whose run times are not their own word
