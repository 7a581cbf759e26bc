"""What is legal in an instance but probably a mistake."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from typing import TYPE_CHECKING, Any

from instances.cluster import Node, label_values
from instances.columns import Columns
from instances.consistency import Written
from instances.devices import held_replicas
from instances.errors import Fault, Flaw, Steps, Suggester, counted, quote
from instances.jobs import Demand, Job
from instances.selectors import Expression

if TYPE_CHECKING:
    from instances.instance import Instance

MAX_WARNINGS = 50
_LEAST_LIKELY_BYTES = 2**20
_MOST_LIKELY_CORES = 10**6
_UNIX_TIMES = 10**9  # and above; as seconds from now, that is over 31 years
_ONLY_IN_A_REPLAY = "counts only in a replay; a solve takes the job as waiting now"


def doubts(instance: "Instance", written: Written) -> tuple[str, ...]:
    """A doubt that many share is told once."""
    doubter = _Doubter(instance, written)
    found = [str(Flaw.at(path, cause)) for path, cause in doubter.about_settings()]
    found += _grouped("nodes", doubter.nodes, doubter.node_rules())
    found += _grouped("jobs", doubter.jobs, doubter.job_rules())
    if (hidden := len(found) - MAX_WARNINGS) > 0:
        return (*found[:MAX_WARNINGS], f"... and {counted(hidden, 'more warning')}")
    return tuple(found)


def in_a_replay(warnings: Sequence[str]) -> tuple[str, ...]:
    """Those of an instance's warnings that hold when it is replayed, not solved."""
    return tuple(warning for warning in warnings if _ONLY_IN_A_REPLAY not in warning)


Rules = Sequence[tuple[str, Callable[[Any], Iterator[Fault]]]]  # each is asked about the entries that have its field


def _grouped(section: str, entries: Columns[Any], rules: Rules) -> Iterator[str]:
    sharers: dict[Fault, dict[int, None]] = defaultdict(dict)
    for field, rule in rules:
        for index, entry in entries.having(field):
            for fault in rule(entry):
                sharers[fault][index] = None
    for (path, cause), (first, *others) in sorted(sharers.items(), key=lambda pair: min(pair[1])):
        flaw = Flaw.at((section, first, *path), cause, entries.rows[first].name)
        yield f"{flaw} (and {len(others):,} more in `{section}`)" if others else str(flaw)


def _types_in(*runtimes: object) -> set[str]:
    """Those that the maps among them name. If there is no map, any one type will do."""
    return {name for each in runtimes if isinstance(each, dict) for name in each} or {""}


def _some_are_tiny(entries: Columns[Any]) -> bool:
    return entries.kept(
        "tiny memory", lambda: any(0 < size < _LEAST_LIKELY_BYTES for size in {*entries.column("memory")})
    )


def _tiny(path: Steps, size: float | None, least: int = _LEAST_LIKELY_BYTES) -> Iterator[Fault]:
    if size and size < least:
        advice = (
            "the suffix m means thousandths, and M or Mi millions"
            if size % 1
            else f"did you mean {size}Gi or {size}Mi?"
        )
        yield path, f"is {size:.7g} bytes; {advice}"


class _Doubter:
    def __init__(self, instance: "Instance", written: Written) -> None:
        self.instance, self.nodes, self.jobs = instance, written.nodes, written.jobs
        self._has_unusual_holders = bool(written.unusual_holders)
        self._types = set(self.nodes.column("gpu_type")) - {None}
        self._suggest = Suggester().suggestion

    def node_rules(self) -> Rules:
        all_listed = self._types <= self.instance.gpu_types.keys()
        unlisted = [("gpu_type", self._unlisted_type)] if self._unused_types and not all_listed else []
        return [*unlisted, *self._size_rules(self.nodes)]

    def job_rules(self) -> Rules:
        return [
            ("gpu_types", self._accepted_types),
            ("runtime", self._runtime),
            ("runtime_upper", self._runtime_upper),
            *([("running", self._remaining_upper)] if "remaining_upper" in self._running_fields else []),
            ("true_runtime", self._true_runtime),
            ("arrives", self._arrival),
            ("gpu_memory", self._gpu_memory),
            ("resources", self._resources),
            ("node_selector", self._selector),
            ("node_affinity", self._affinity),
            ("within", self._within),
            ("roles", self._roles),
            ("prefer", self._preferences),
            ("near", self._rules),
            ("apart", self._rules),
            ("spread", self._rules),
            ("profile", self._profile),
            *([("running", self._missing_devices)] if self._has_unusual_holders else []),
            *self._size_rules(self.jobs),
            *([("deadline", self._deadline)] if self._latest_deadline >= _UNIX_TIMES else []),
        ]

    def _size_rules(self, entries: Columns[Any]) -> Rules:
        most_cores = entries.kept("most cores", lambda: max(entries.column("cpu"), default=0))
        return [
            *([("memory", self._memory)] if _some_are_tiny(entries) else []),
            *([("cpu", self._cpu)] if most_cores >= _MOST_LIKELY_CORES else []),
        ]

    def about_settings(self) -> Iterator[Fault]:
        instance = self.instance
        for index, key in enumerate(instance.topology):
            yield from self._label_key(("topology", index), key)
        yield from self._domain_key(("policy", "balance_in"), instance.policy.balance_in)
        for name, entry in instance.gpu_types.items():
            yield from _tiny(("gpu_types", name, "memory"), entry.memory)
        for section, table in (("datasets", instance.datasets), ("images", instance.images)):
            for name, dataset in table.items():
                yield from _tiny((section, name, "size"), dataset.size, least=1000)
                if dataset.at and dataset.at.keys().isdisjoint(instance.topology):
                    yield (section, name, "at"), "has no effect, since none of its keys is in `topology`"
        for name, queue in instance.queues.items():
            for field in ("guaranteed_types", "max_types"):
                for gpu_type in getattr(queue, field):
                    yield from self._gpu_type(("queues", name, field), gpu_type)
        if guaranteed := sum(queue.guaranteed for queue in instance.queues.values()):
            gpus = sum(node.gpus for node in instance.nodes)
            if round(guaranteed, 3) > gpus:
                yield ("queues",), f"the guarantees add up to {guaranteed:,.12g} GPUs, but the nodes have {gpus:,}"
        if instance.slowdowns and self._types.isdisjoint(instance.slowdowns):
            yield from self._gpu_type(("slowdowns",), next(iter(instance.slowdowns)))
        for index, shape in enumerate(instance.expected):
            for gpu_type in shape.gpu_types:
                yield from self._gpu_type(("expected", index, "gpu_types"), gpu_type)
        if instance.expected and not any(shape.gpus and shape.count for shape in instance.expected):
            yield ("expected",), "has no effect, since no shape with a count above 0 asks for GPUs"

    @cached_property
    def _labels(self) -> Mapping[str, Set[str]]:
        return label_values(self.nodes)

    @cached_property
    def _keys(self) -> set[str]:
        return {"node", *self._labels}

    @cached_property
    def _unused_types(self) -> set[str]:
        return self.instance.gpu_types.keys() - self._types

    @property
    def _running_fields(self) -> set[str]:
        return self.jobs.inner("running").models.given

    @property
    def _latest_deadline(self) -> float:
        return max(filter(None, self.jobs.column("deadline")), default=0) if "deadline" in self.jobs.given else 0

    @cached_property
    def _offered(self) -> frozenset[str]:
        return self.nodes.members("resources")

    @cached_property
    def _profiles(self) -> set[str]:
        tables = self.instance.slowdowns.values()
        return set().union(*tables, *(row for table in tables for row in table.values()))

    @cached_property
    def _some_memory_is_known(self) -> bool:
        return any(entry.memory for name, entry in self.instance.gpu_types.items() if name in self._types)

    def _unlisted_type(self, node: Node) -> Iterator[Fault]:
        name = node.gpu_type or ""
        if name not in self.instance.gpu_types and (nearest := self._suggest(name, self._unused_types)):
            yield ("gpu_type",), f"{quote(name)} is not in the top-level `gpu_types`{nearest}"

    def _gpu_type(self, path: tuple[str | int, ...], name: str) -> Iterator[Fault]:
        if name not in self._types:
            yield path, f"{quote(name)} is on no node{self._suggest(name, self._types)}"

    def _accepted_types(self, job: Job) -> Iterator[Fault]:
        for name in job.gpu_types:
            if name not in self._types:
                yield from self._gpu_type(("gpu_types",), name)
        if isinstance(job.runtime, dict) and job.runtime.keys().isdisjoint(job.gpu_types):
            yield ("gpu_types",), "none of these is in the job's `runtime` map, so it accepts no type"

    def _runtime(self, job: Job) -> Iterator[Fault]:
        if isinstance(job.runtime, dict):
            for name in job.runtime:
                if name not in self._types and name not in self.instance.gpu_types:
                    yield from self._gpu_type(("runtime",), name)
        elif job.running and job.running.remaining is not None and job.never_ends:
            yield ("running", "remaining"), "is given for a job that runs forever"

    def _runtime_upper(self, job: Job) -> Iterator[Fault]:
        likely, upper = self.instance.policy.runtime if job.runtime is None else job.runtime, job.runtime_upper
        if job.never_ends:
            yield ("runtime_upper",), "is given for a job that runs forever"
        elif any(self._on_type(upper, name) < self._on_type(likely, name) for name in _types_in(likely, upper)):
            below = "`policy.runtime`" if job.runtime is None else "`runtime`"
            yield ("runtime_upper",), f"is below {below}, which counts in its place"
        for name in upper if isinstance(upper, dict) else ():
            if name not in self._types and name not in self.instance.gpu_types:
                yield from self._gpu_type(("runtime_upper",), name)

    def _on_type(self, runtime: Any, name: str) -> float:
        """NaN for a type that a map omits."""
        if isinstance(runtime, dict):
            return float(runtime.get(name, "nan"))
        return float(runtime) / (entry.speed if (entry := self.instance.gpu_types.get(name)) else 1)

    def _remaining_upper(self, job: Job) -> Iterator[Fault]:
        if job.running and (upper := job.running.remaining_upper) is not None and upper < (job.running.remaining or 0):
            yield ("running", "remaining_upper"), "is below `remaining`, which counts in its place"

    def _true_runtime(self, job: Job) -> Iterator[Fault]:
        for name in job.true_runtime if isinstance(job.true_runtime, dict) else ():
            if name not in self._types and name not in self.instance.gpu_types:
                yield from self._gpu_type(("true_runtime",), name)

    def _arrival(self, job: Job) -> Iterator[Fault]:
        yield ("arrives",), _ONLY_IN_A_REPLAY
        if job.deadline is not None and job.deadline <= job.arrives:
            yield ("deadline",), "has passed when the job arrives: it counts from the start, not from `arrives`"

    def _deadline(self, job: Job) -> Iterator[Fault]:
        if (job.deadline or 0) >= _UNIX_TIMES:
            yield ("deadline",), "looks like a Unix time, but counts as seconds from now; write a duration, or a date"

    def _memory(self, entry: Demand | Node) -> Iterator[Fault]:
        return _tiny(("memory",), entry.memory)

    def _cpu(self, entry: Demand | Node) -> Iterator[Fault]:
        if entry.cpu >= _MOST_LIKELY_CORES:
            yield ("cpu",), f"is {entry.cpu:,.0f} cores; M, G and Gi are for memory, and m means thousandths"

    def _gpu_memory(self, demand: Demand) -> Iterator[Fault]:
        yield from _tiny(("gpu_memory",), demand.gpu_memory)
        if not self._some_memory_is_known:
            yield ("gpu_memory",), "rules out every node, since `gpu_types` gives the `memory` of no type in use"

    def _resources(self, demand: Demand) -> Iterator[Fault]:
        for name, amount in demand.resources.items():
            if amount and name not in self._offered:
                yield ("resources",), f"{quote(name)} is on no node{self._suggest(name, self._offered)}"

    def _selector(self, demand: Demand) -> Iterator[Fault]:
        for key, value in demand.node_selector.items():
            yield from self._label(("node_selector",), key, (value,))

    def _affinity(self, demand: Demand) -> Iterator[Fault]:
        for expressions in demand.node_affinity:
            yield from self._expressions("node_affinity", expressions)

    def _preferences(self, job: Job) -> Iterator[Fault]:
        for preference in job.prefer:
            yield from self._expressions("prefer", preference.match)

    def _expressions(self, field: str, expressions: Sequence[Expression]) -> Iterator[Fault]:
        for expression in expressions:
            if expression.operator == "In":
                yield from self._label((field,), expression.key, expression.values)
            elif expression.operator in ("Exists", "Gt", "Lt"):
                yield from self._label_key((field,), expression.key)

    def _label(self, path: tuple[str, ...], key: str, values: Sequence[str]) -> Iterator[Fault]:
        if key not in self._labels:
            yield from self._label_key(path, key)
        elif (known := self._labels[key]).isdisjoint(values):
            yield path, f"no node has {quote(key)} set to {quote(values[0])}{self._suggest(values[0], known)}"

    def _label_key(self, path: tuple[str | int, ...], key: str) -> Iterator[Fault]:
        if key not in self._labels:
            yield path, f"no node has the label {quote(key)}{self._suggest(key, self._keys)}"

    def _domain_key(self, path: tuple[str, ...], key: str | None) -> Iterator[Fault]:
        if key and key != "node":
            yield from self._label_key(path, key)

    def _within(self, demand: Demand) -> Iterator[Fault]:
        return self._domain_key(("within",), demand.within)

    def _roles(self, job: Job) -> Iterator[Fault]:
        for index, role in enumerate(job.roles):
            rules = [self._memory, self._cpu, self._resources, self._selector, self._affinity, self._within]
            for rule in [*rules, self._gpu_memory] if role.gpu_memory else rules:
                for path, cause in rule(role):
                    yield ("roles", index, *path), cause

    def _rules(self, job: Job) -> Iterator[Fault]:
        for field in ("near", "apart", "spread"):
            for rule in getattr(job, field):
                if rule.in_ != "gpu":
                    yield from self._domain_key((field,), rule.in_)
                elif not any(demand.uses_gpus and demand.gpus < 1 for demand in job.demands):
                    yield (field,), '"gpu" is a domain only for shares of a device, and the job asks for none'

    def _profile(self, job: Job) -> Iterator[Fault]:
        if job.profile and self._profiles and job.profile not in self._profiles:
            yield (
                ("profile",),
                f"{quote(job.profile)} is not in `slowdowns`{self._suggest(job.profile, self._profiles)}",
            )

    def _missing_devices(self, job: Job) -> Iterator[Fault]:
        nodes = self.instance.nodes_by_name
        for demand, replica in held_replicas(job):
            if replica and demand.uses_gpus and (demand.gpus or 1) > (node := nodes[replica.node]).gpus:
                yield ("running",), f"a replica takes more than the {counted(node.gpus, 'GPU')} of {quote(node.name)}"
