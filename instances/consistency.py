"""Faults that show only between fields or between entries. Paths lead to the entries as they were written."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from instances.cluster import Node
from instances.columns import Columns
from instances.errors import Fault, Flaw, Steps, Suggester, quote
from instances.fields import FOREVER, numbered
from instances.holdings import holding_faults
from instances.jobs import Demand, Job

if TYPE_CHECKING:
    from instances.instance import Instance

_OWN_FIELDS = ("cpu", "memory", "gpus")
_PER_REPLICA = (*_OWN_FIELDS, "gpu_memory", "resources")


class Written(NamedTuple):
    """The entries as the user wrote them, before `count` is expanded."""

    nodes: Columns[Node]
    jobs: Columns[Job]
    unusual_holders: Sequence[tuple[int, Job]]


def inconsistencies(instance: "Instance", written: Written, nodes_by_name: Mapping[str, Node]) -> Iterator[Flaw]:
    nodes, jobs, suggester = written.nodes, written.jobs, Suggester()
    yield from _topology_flaws(instance.topology)
    yield from nodes.kept("duplicates", lambda: list(_duplicate_entries("nodes", nodes.rows, _names(nodes))))
    yield from _duplicate_entries("jobs", jobs.rows, _names(jobs))
    for index, first in _repeats([budget.name for budget in instance.budgets]):
        yield Flaw.at(("budgets", index, "name"), f"duplicate of budgets[{first}]", instance.budgets[index].name)
    for index, path, cause in sorted(_node_faults(instance, nodes, suggester), key=lambda fault: fault[0]):
        yield Flaw.at(("nodes", index, *path), cause, instance.nodes[index].name)
    faults = [
        *_job_faults(instance, jobs, suggester),
        *_holder_faults(written.unusual_holders, nodes_by_name, suggester),
    ]
    for index, path, cause in sorted(faults, key=lambda fault: fault[0]):
        yield Flaw.at(("jobs", index, *path), cause, instance.jobs[index].name)


def _topology_flaws(topology: Sequence[str]) -> Iterator[Flaw]:
    for index, _ in _repeats(topology):
        yield Flaw.at(("topology", index), f"{quote(topology[index])} is listed twice")
    if "node" in topology:
        yield Flaw.at(("topology", topology.index("node")), '"node" is always the finest level; leave it out')


def _names(entries: Columns[Node] | Columns[Job]) -> Sequence[str]:
    if "count" not in entries.given:
        return entries.column("name")
    return [name for entry in entries.rows for name in numbered(entry.name, entry.count)]


def _duplicate_entries(section: str, entries: Sequence[Node | Job], names: Sequence[str]) -> Iterator[Flaw]:
    if len(set(names)) == len(names):
        return
    origins = [index for index, entry in enumerate(entries) for _ in numbered(entry.name, entry.count)]
    clashes = {origins[later]: (names[later], origins[first]) for later, first in reversed(list(_repeats(names)))}
    for index, (name, first) in sorted(clashes.items()):
        cause = f"duplicate name: {section}[{first}] is also called {quote(name)}"
        if entries[index].count or entries[first].count:
            cause += ", once `count` has numbered the copies"
        yield Flaw.at((section, index, "name"), cause, entries[index].name)


def _repeats(names: Iterable[str]) -> Iterator[tuple[int, int]]:
    """The index of each repeated name, and that of its first use."""
    firsts: dict[str, int] = {}
    for index, name in enumerate(names):
        if (first := firsts.setdefault(name, index)) != index:
            yield index, first


def _node_faults(instance: "Instance", nodes: Columns[Node], suggester: Suggester) -> Iterator[tuple[int, Steps, str]]:
    for field, table in (("datasets", instance.datasets), ("images", instance.images)):
        if table.keys() >= nodes.members(field):
            continue
        for index, node in nodes.having(field):
            for name in getattr(node, field):
                if name not in table:
                    yield index, (field,), _undeclared(name, field, table, suggester)
    for index, node in () if nodes.members("resources").isdisjoint(_OWN_FIELDS) else nodes.having("resources"):
        for path, cause in _resource_faults(node):
            yield index, path, cause


def _job_faults(instance: "Instance", jobs: Columns[Job], suggester: Suggester) -> Iterator[tuple[int, Steps, str]]:
    for field, section in (("datasets", "datasets"), ("image", "images"), ("queue", "queues")):
        table = getattr(instance, section)
        for index, job in jobs.having(field):
            for name in job.datasets if field == "datasets" else (getattr(job, field),):
                if name not in table:
                    yield index, (field,), _undeclared(name, section, table, suggester)
    for field, rule in _RULES.items():
        for index, job in jobs.having(field):
            for path, cause in rule(job):
                yield index, path, cause
    runs, owner, _ = jobs.inner("running")
    for row, running in runs.having("remaining_upper"):
        if running.remaining is None:
            yield owner[row], ("running", "remaining_upper"), "needs `remaining`, the likely time, beside it"


def _holder_faults(
    holders: Iterable[tuple[int, Job]], nodes: Mapping[str, Node], suggester: Suggester
) -> Iterator[tuple[int, Steps, str]]:
    for index, job in holders:
        for field in ("running", "promised"):
            for path, cause in holding_faults(job, field, nodes, suggester) if getattr(job, field) else ():
                yield index, (field, *path), cause


def _undeclared(name: str, section: str, table: Mapping[str, object], suggester: Suggester) -> str:
    return f"{quote(name)} is not in the top-level `{section}`{suggester.suggestion(name, table)}"


def _resource_faults(owner: Node | Demand) -> Iterator[Fault]:
    for name in _OWN_FIELDS:
        if name in owner.resources:
            yield ("resources", name), f"is a field of its own; write `{name}` beside `resources`, not in it"


def _role_faults(job: Job) -> Iterator[Fault]:
    if job.elastic:
        yield ("elastic",), "a job with `roles` cannot be elastic"
    for field in _PER_REPLICA:
        if getattr(job, field):
            yield (field,), "a job with `roles` asks for this in each role"
    total = sum(role.replicas for role in job.roles)
    if "replicas" in job.model_fields_set and job.replicas != total:
        yield ("replicas",), f"is {job.replicas}, but the roles have {total}; leave it out"
    for index, first in _repeats(role.name for role in job.roles):
        yield ("roles", index, "name"), f"duplicate name: roles[{first}] is also called {quote(job.roles[index].name)}"
    for index, role in enumerate(job.roles):
        for path, cause in _resource_faults(role):
            yield ("roles", index, *path), cause


def _elastic_faults(job: Job) -> Iterator[Fault]:
    elastic = job.elastic
    if elastic and "replicas" in job.model_fields_set and not elastic.min <= job.replicas <= elastic.max:
        yield ("replicas",), f"{job.replicas} is outside the elastic range, {elastic.min} to {elastic.max}"


def _gpu_type_faults(job: Job) -> Iterator[Fault]:
    if not job.uses_gpus:
        yield ("gpu_types",), "the job asks for no GPUs; give `gpus` or `gpu_memory`, or leave this out"


def _runtime_faults(job: Job) -> Iterator[Fault]:
    if isinstance(job.runtime, dict):
        if not job.uses_gpus:
            yield ("runtime",), "is a map by GPU type, but the job asks for no GPUs; give one duration"
    elif job.deadline is not None and job.never_ends:
        yield ("deadline",), "a job that runs forever can have no deadline"


def _runtime_upper_faults(job: Job) -> Iterator[Fault]:
    if job.runtime_upper == FOREVER:
        yield ("runtime_upper",), "must be a duration; for a job that never ends, write `runtime: forever`"
    elif isinstance(job.runtime_upper, dict) and not job.uses_gpus:
        yield ("runtime_upper",), "is a map by GPU type, but the job asks for no GPUs; give one duration"


def _true_runtime_faults(job: Job) -> Iterator[Fault]:
    if isinstance(job.true_runtime, dict) and not job.uses_gpus:
        yield ("true_runtime",), "is a map by GPU type, but the job asks for no GPUs; give one duration"


def _arrival_faults(job: Job) -> Iterator[Fault]:
    if job.running or job.promised:
        yield ("arrives",), "a job that is running or promised has arrived already"


def _dataset_faults(job: Job) -> Iterator[Fault]:
    if len(job.datasets) > 1:
        for index, _ in _repeats(job.datasets):
            yield ("datasets",), f"{quote(job.datasets[index])} is listed twice"


def _spread_faults(job: Job) -> Iterator[Fault]:
    for index, rule in enumerate(job.spread):
        if rule.in_ == "gpu":
            yield ("spread", index, "in"), '"gpu" is for `near` and `apart`; spread over "node" or a label key'


_RULES = {  # each is asked only about the jobs that have its field
    "resources": _resource_faults,
    "roles": _role_faults,
    "elastic": _elastic_faults,
    "gpu_types": _gpu_type_faults,
    "runtime": _runtime_faults,
    "runtime_upper": _runtime_upper_faults,
    "true_runtime": _true_runtime_faults,
    "arrives": _arrival_faults,
    "datasets": _dataset_faults,
    "spread": _spread_faults,
}
