"""One scheduling epoch: a cluster, its jobs, and the policy that ranks plans."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Annotated, Any, NamedTuple, Self, TypeVar

from pydantic import Field, ValidationInfo, model_validator

from instances.cluster import Dataset, GpuType, Node
from instances.collector import collector_paused
from instances.columns import Columns
from instances.consistency import Written, inconsistencies
from instances.devices import with_devices
from instances.digest import digest
from instances.doubts import doubts
from instances.errors import MAX_FLAWS, Flaw, InputError
from instances.expected import ExpectedMix
from instances.fields import EMPTY, Model, Name, PairSlowdown, Version, numbered
from instances.holdings import unusual_holders
from instances.jobs import Job
from instances.limits import MAX_JOBS, MAX_LEVELS, MAX_NODES
from instances.policy import Policy
from instances.pressure import Gauge, Pressure
from instances.quotas import Budget, Queue
from instances.replay import ReplaySettings
from instances.totals import excesses

Slowdowns = dict[Name, dict[Name, dict[Name, PairSlowdown]]]  # by GPU type, the profile slowed, and its neighbour
Entry = TypeVar("Entry", Node, Job)


class InBulk(NamedTuple):
    """As the context of a validation: the columns of the lists that come as models already."""

    nodes: Columns[Node] | None = None
    jobs: Columns[Job] | None = None


class Instance(Model):
    """Once built, it is consistent, its `count`s are expanded, and every running replica names its devices."""

    version: Version = 1
    topology: Annotated[tuple[Name, ...], Field(max_length=MAX_LEVELS)] = ()
    gpu_types: dict[Name, GpuType] = EMPTY
    datasets: dict[Name, Dataset] = EMPTY
    images: dict[Name, Dataset] = EMPTY
    slowdowns: Slowdowns = EMPTY
    queues: dict[Name, Queue] = EMPTY
    budgets: tuple[Budget, ...] = ()
    nodes: Annotated[tuple[Node, ...], Field(max_length=MAX_NODES)] = ()
    jobs: Annotated[tuple[Job, ...], Field(max_length=MAX_JOBS)] = ()
    expected: ExpectedMix = ()
    policy: Policy = Policy()
    replay: ReplaySettings = ReplaySettings()

    @model_validator(mode="after")
    def _complete(self, info: ValidationInfo) -> Self:
        gathered = info.context if isinstance(info.context, InBulk) else InBulk()
        nodes, jobs = gathered.nodes or Columns(self.nodes), gathered.jobs or Columns(self.jobs)
        _refuse(excesses(nodes, jobs))
        all_nodes = nodes.kept("expanded", lambda: Columns(_expanded(nodes.rows))) if "count" in nodes.given else nodes
        nodes_by_name = all_nodes.kept("by name", lambda: _by_name(all_nodes))
        written = Written(nodes, jobs, unusual_holders(jobs, all_nodes))
        _refuse(inconsistencies(self, written, nodes_by_name))
        all_jobs = tuple(jobs.rows)
        if not jobs.given.isdisjoint(("count", "roles", "elastic")):
            all_jobs = _expanded([_sized(job) for job in all_jobs])
        if written.unusual_holders:
            all_jobs = with_devices(all_jobs, nodes_by_name, self.gpu_types)
        vars(self).setdefault("_written", written)
        vars(self)["_columns"] = all_nodes, jobs if all_jobs is jobs.rows else Columns(all_jobs)
        vars(self).update(nodes=all_nodes.rows, jobs=all_jobs, nodes_by_name=nodes_by_name)  # frozen from here on
        return self

    @cached_property
    def nodes_by_name(self) -> Mapping[str, Node]:
        return _by_name(columns_of(self)[0])

    @cached_property
    def jobs_by_name(self) -> Mapping[str, Job]:
        return _by_name(columns_of(self)[1])

    @cached_property
    def pressure(self) -> Pressure:
        return Gauge(self.gpu_types).pressure(self.nodes, self.jobs)

    @cached_property
    def case(self) -> int | None:
        """Which of `policy.when` applies in this epoch."""
        return self.policy.case_at(*self.pressure) if self.policy.when else None

    @cached_property
    def policy_in_force(self) -> Policy:
        """What plans for this epoch are made and judged by."""
        return self.policy.in_case(self.case)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """What is legal but probably a mistake."""
        return (*notes_of(self), *doubts(self, vars(self)["_written"]))

    @cached_property
    def digest(self) -> str:
        """Names the content, whatever the file's format, key order and units, and whether it spells out defaults."""
        with collector_paused():
            return digest(self, columns_of(self))

    def to_document(self) -> dict[str, Any]:
        """Plain data that reads back as an equal instance. Defaults are left out."""
        return {"version": self.version, **self.model_dump(mode="json", by_alias=True, exclude_defaults=True)}

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy with other values for some fields. Unlike pydantic's own it is validated, and has its own digest."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(**{**fields, **(update or {})})


def columns_of(instance: Instance) -> tuple[Columns[Node], Columns[Job]]:
    columns: tuple[Columns[Node], Columns[Job]] = vars(instance)["_columns"]
    return columns


def notes_of(instance: Instance) -> tuple[str, ...]:
    """What was filled in for its author."""
    return tuple(vars(instance).get("_notes", ()))


def with_jobs(instance: Instance, jobs: Sequence[Job], notes: Sequence[str]) -> Instance:
    """A copy with its jobs filled in. Its warnings are these notes, then its own, at the places in the user's file."""
    copy = instance.model_copy(update={"jobs": tuple(jobs)})
    vars(copy).update(_written=vars(instance)["_written"], _notes=tuple(notes))
    return copy


def with_notes(instance: Instance, notes: Sequence[str]) -> Instance:
    """For a reader, on an instance that it has just built. The notes come first among its warnings."""
    vars(instance)["_notes"] = (*notes, *notes_of(instance))
    return instance


def _by_name(entries: Columns[Entry]) -> dict[str, Entry]:
    return dict(zip(entries.column("name"), entries.rows, strict=True))


def _refuse(flaws: Iterable[Flaw]) -> None:
    if found := list(islice(flaws, MAX_FLAWS)):
        raise InputError(found)


def _expanded(entries: Sequence[Entry]) -> tuple[Entry, ...]:
    expanded: list[Entry] = []
    for entry in entries:
        if entry.count is None:
            expanded.append(entry)
        else:
            names = numbered(entry.name, entry.count)
            expanded += (entry.model_copy(update={"name": name, "count": None}) for name in names)
    return tuple(expanded)


def _sized(job: Job) -> Job:
    """With `replicas` as its roles or its elastic range imply."""
    if job.roles:
        return job.model_copy(update={"replicas": sum(role.replicas for role in job.roles)})
    if job.elastic and "replicas" not in job.model_fields_set:
        return job.model_copy(update={"replicas": job.elastic.min})
    return job
