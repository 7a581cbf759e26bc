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
from instances.fields import EMPTY, Model, Name, Version
from instances.jobs import Job
from instances.policy import Policy

Entry = TypeVar("Entry", Node, Job)


class Instance(Model):
    """Once built, it is consistent, its `count`s are expanded, and every running replica names its devices."""

    version: Version = 1
    topology: tuple[Name, ...] = ()
    gpu_types: dict[Name, GpuType] = EMPTY
    datasets: dict[Name, Dataset] = EMPTY
    nodes: tuple[Node, ...] = ()
    jobs: tuple[Job, ...] = ()
    policy: Policy = Policy()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        state = self.__dict__  # the model is frozen from here on
        state["nodes"] = _expanded(self.nodes)
        state["jobs"] = with_devices(_expanded(self.jobs), self.nodes_by_name, self.gpu_types)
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
        """Names the content: the same whatever the file's format, its key order, its units or the defaults it spells out."""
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
