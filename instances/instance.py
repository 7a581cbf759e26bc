"""One scheduling epoch: a cluster, its jobs, and the policy that ranks plans."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self, TypeVar

from pydantic import model_validator

from instances.cluster import Dataset, GpuType, Node
from instances.collector import collector_paused
from instances.devices import with_devices
from instances.fields import EMPTY, Model, Name, PairSlowdown, Version
from instances.jobs import Job
from instances.policy import Policy
from instances.quotas import Budget, Queue

Slowdowns = dict[Name, dict[Name, dict[Name, PairSlowdown]]]  # by GPU type, the profile slowed, and its neighbour
Entry = TypeVar("Entry", Node, Job)


class Instance(Model):
    """Once built, it is consistent, its `count`s are expanded, and every running replica names its devices."""

    version: Version = 1
    topology: tuple[Name, ...] = ()
    gpu_types: dict[Name, GpuType] = EMPTY
    datasets: dict[Name, Dataset] = EMPTY
    images: dict[Name, Dataset] = EMPTY
    slowdowns: Slowdowns = EMPTY
    queues: dict[Name, Queue] = EMPTY
    budgets: tuple[Budget, ...] = ()
    nodes: tuple[Node, ...] = ()
    jobs: tuple[Job, ...] = ()
    policy: Policy = Policy()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        state = self.__dict__  # the model is frozen from here on
        state["nodes"] = _expanded(self.nodes)
        state["jobs"] = with_devices(_expanded([_sized(job) for job in self.jobs]), self.nodes_by_name, self.gpu_types)
        return self

    @cached_property
    def nodes_by_name(self) -> Mapping[str, Node]:
        return {node.name: node for node in self.nodes}

    @cached_property
    def jobs_by_name(self) -> Mapping[str, Job]:
        return {job.name: job for job in self.jobs}

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """What is legal but probably a mistake."""
        return ()

    @cached_property
    def digest(self) -> str:
        """Names the content, whatever the file's format, key order and units, and whether it spells out defaults."""
        with collector_paused():
            canonical = json.dumps(self.to_document(), sort_keys=True, separators=(",", ":"), check_circular=False)
        return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"

    def to_document(self) -> dict[str, Any]:
        """Plain data that reads back as an equal instance. Defaults are left out."""
        return {"version": self.version, **self.model_dump(mode="json", by_alias=True, exclude_defaults=True)}

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy with other values for some fields. Unlike pydantic's own it is validated, and has its own digest."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(**{**fields, **(update or {})})


def _expanded(entries: Sequence[Entry]) -> tuple[Entry, ...]:
    expanded: list[Entry] = []
    for entry in entries:
        if entry.count is None:
            expanded.append(entry)
        else:
            expanded += (
                entry.model_copy(update={"name": f"{entry.name}-{i}", "count": None}) for i in range(entry.count)
            )
    return tuple(expanded)


def _sized(job: Job) -> Job:
    """With `replicas` as its roles or its elastic range imply."""
    if job.roles:
        return job.model_copy(update={"replicas": sum(role.replicas for role in job.roles)})
    if job.elastic and "replicas" not in job.model_fields_set:
        return job.model_copy(update={"replicas": job.elastic.min})
    return job
