"""The nodes: which are alike, which share a domain, and how far they are from each other and from data."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, count, repeat
from typing import Any

from formulations.standing.times import HOUR
from instances.cluster import Dataset, Node
from instances.columns import Columns, by_identity
from instances.instance import Instance
from instances.jobs import Demand, Job
from instances.quantities import milli
from instances.selectors import Preference

Domain = str | tuple[str, ...]

_TRAITS = (
    *("cpu", "memory", "gpus", "gpu_type", "cpu_speed", "price", "power"),
    *("spot", "interruptions_per_hour", "state", "boot_time", "taints"),
)


@dataclass(frozen=True, eq=False, slots=True)
class Kind:
    """Nodes that no job can tell apart by admission, time, price or preference. Their data and domains may differ."""

    index: int
    node: Node  # the first, which stands for all
    nodes: Sequence[Node]
    capacity: Mapping[str, int]  # thousandths of "cpu", "memory" and each of `resources`
    takes_work: bool
    boot: float  # hours; 0 unless launchable


class Cluster:
    def __init__(self, instance: Instance, nodes: Columns[Node], choosers: Sequence[Job]) -> None:
        """`choosers` are the jobs whose selectors and preferences may tell nodes apart."""
        self._instance, self.columns = instance, nodes
        self._domains: dict[str, dict[str, Domain | None]] = {}
        self._datasets: dict[str, Copies] = {}
        self._images: dict[str, Copies] = {}
        self.nodes = instance.nodes_by_name
        self.greatest_distance = len(instance.topology) + 1
        self.kinds, self.kind_index = self._pool(choosers)
        self.kind_of = dict(zip(self.nodes, map(self.kinds.__getitem__, self.kind_index), strict=True))
        self.gpu_type_of = dict(zip(self.nodes, nodes.column("gpu_type"), strict=True))
        self.index = dict(zip(self.nodes, range(len(self.nodes)), strict=True))

    def domains(self, key: str) -> Mapping[str, Domain | None]:
        """Each node's domain, by its name. None where it is in none."""
        if key not in self._domains:
            found = self.nodes if key == "node" else self._domains_of(self.columns.column("labels"), key)
            self._domains[key] = dict(zip(self.nodes, found, strict=True))
        return self._domains[key]

    @cached_property
    def levels(self) -> Sequence[Mapping[str, Domain | None]]:
        """The domains from fine to coarse: nodes that first share one at index `d` are at distance `d`."""
        return [self.domains(key) for key in ("node", *reversed(self._instance.topology))]

    def spread(self, nodes: Iterable[str]) -> int:
        """The greatest distance between any two of these nodes."""
        names = set(nodes)
        if len(names) <= 1:
            return 0
        for distance, level in enumerate(self.levels):
            if len(domains := {level[name] for name in names}) == 1 and None not in domains:
                return distance
        return self.greatest_distance

    def dataset(self, name: str) -> "Copies":
        if name not in self._datasets:
            self._datasets[name] = self._locate(self._instance.datasets[name], self.holders["datasets", name])
        return self._datasets[name]

    def image(self, name: str) -> "Copies":
        if name not in self._images:
            self._images[name] = self._locate(self._instance.images[name], self.holders["images", name])
        return self._images[name]

    @cached_property
    def holders(self) -> Mapping[tuple[str, str], Sequence[str]]:
        """The nodes that cache each ("datasets", name) and ("images", name)."""
        holders = defaultdict(list)
        for field in ("datasets", "images"):
            column = self.columns.column(field)
            for node, names in compress(zip(self.nodes, column, strict=True), column):
                for name in names:
                    holders[field, name].append(node)
        return holders

    def _locate(self, data: Dataset, holders: Sequence[str]) -> "Copies":
        held = [{level[name] for name in holders} for level in self.levels]
        for domains, key in zip(held[1:], reversed(self._instance.topology), strict=True):
            domains.update(self._domains_of([data.at or {}], key))
        return Copies(data.size, [(level, domains - {None}) for level, domains in zip(self.levels, held, strict=True)])

    def _domains_of(self, labels: Sequence[dict[str, str]], key: str) -> list[Domain | None]:
        topology = self._instance.topology
        keys = topology[: topology.index(key) + 1] if key in topology else (key,)
        columns: list[list[Any]] = [list(map(dict.get, labels, repeat(label))) for label in keys]
        return [None if None in values else values for values in zip(*columns, strict=True)]

    def _pool(self, jobs: Sequence[Job]) -> tuple[tuple[Kind, ...], list[int]]:
        """The kinds, and the index of each node's."""
        demands: list[Demand] = [*jobs, *[role for job in jobs for role in job.roles]]
        nodes, wishes = self.columns, by_identity([job.prefer for job in jobs]).values()
        columns: list[Sequence[Hashable]] = [nodes.column(field) for field in _TRAITS if field in nodes.given]
        if "resources" in nodes.given:
            columns.append([tuple(resources.items()) for resources in nodes.column("resources")])
        columns.append([closes_in is None for closes_in in nodes.column("closes_in")])
        columns += _label_views(nodes.column("labels"), demands, chain.from_iterable(wishes))
        for key in {demand.within for demand in demands} - {"node"}:
            columns += [[domain is None for domain in self.domains(key).values()]] if key else []
        numbers: dict[Hashable, int] = defaultdict(count().__next__)
        index = list(map(numbers.__getitem__, zip(*columns, strict=True)))
        alike: list[list[Node]] = [[] for _ in numbers]
        for number, node in zip(index, nodes.rows, strict=True):
            alike[number].append(node)
        return tuple(map(_kind, count(), alike)), index


class Copies:
    """Where some data is to be had. `size` is in bytes."""

    def __init__(self, size: float, held: Sequence[tuple[Mapping[str, Domain | None], set[Domain | None]]]) -> None:
        self.size = size
        self._held = held
        self._least: dict[Kind, int] = {}

    def distance(self, node: str) -> int:
        """From the node to the nearest copy."""
        for distance, (level, domains) in enumerate(self._held):
            if level[node] in domains:
                return distance
        return len(self._held)

    def least_distance(self, kind: Kind) -> int:
        if kind not in self._least:
            names = [node.name for node in kind.nodes]
            reached = (not domains.isdisjoint(map(level.get, names)) for level, domains in self._held)
            self._least[kind] = next((distance for distance, found in enumerate(reached) if found), len(self._held))
        return self._least[kind]


def amounts(cpu: float, memory: float, resources: Mapping[str, float]) -> dict[str, int]:
    """In thousandths, so that they add up exactly."""
    return {"cpu": milli(cpu), "memory": milli(memory), **{name: milli(value) for name, value in resources.items()}}


def _kind(index: int, nodes: Sequence[Node]) -> Kind:
    node = nodes[0]
    return Kind(
        index=index,
        node=node,
        nodes=nodes,
        capacity=amounts(node.cpu, node.memory, node.resources),
        takes_work=node.takes_new_work,
        boot=node.boot_time / HOUR if node.state == "launchable" else 0.0,
    )


def _label_views(
    labels: Sequence[dict[str, str]], demands: Sequence[Demand], preferences: Iterable[Preference]
) -> list[Sequence[Hashable]]:
    """Reduces labels to what these jobs ask of them, so that a selector on one host name splits off that host alone."""
    named: dict[str, set[str]] = defaultdict(set)
    expressions = {expression for preference in preferences for expression in preference.match}
    for demand in demands:
        if demand.node_selector or demand.node_affinity:
            for key, value in demand.node_selector.items():
                named[key].add(value)
            expressions.update(*demand.node_affinity)
    for expression in expressions:
        named[expression.key].update(expression.values)
    comparisons = [expression for expression in expressions if expression.operator in ("Gt", "Lt")]
    return [
        *([each[key] if each.get(key) in values else key in each for each in labels] for key, values in named.items()),
        *(list(map(comparison.holds, labels)) for comparison in comparisons),
    ]
