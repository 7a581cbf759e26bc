"""The nodes: which are alike, which share a domain, and how far they are from each other and from data."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, count, repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from formulations.standing.times import HOUR
from instances.cluster import Dataset, Node, label_values
from instances.columns import Columns, by_identity
from instances.instance import Instance
from instances.jobs import Demand, Job
from instances.quantities import milli
from instances.selectors import Expression, Preference

Domain = str | tuple[str, ...]
Result = TypeVar("Result")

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


class _Questions(NamedTuple):
    """All that some jobs ask about labels. So a selector on one host name splits off that host alone."""

    values: frozenset[tuple[str, frozenset[str]]]  # a key, and those of its values that are named
    comparisons: frozenset[Expression]
    domain_keys: frozenset[str]


class Cluster:
    def __init__(self, instance: Instance, nodes: Columns[Node], choosers: Sequence[Job]) -> None:
        """`choosers` are the jobs whose selectors and preferences may tell nodes apart."""
        self._instance, self.columns = instance, nodes
        self._domains: dict[str, dict[str, Domain | None]] = {}
        self._datasets: dict[str, Copies] = {}
        self._images: dict[str, Copies] = {}
        self.nodes = instance.nodes_by_name
        self.greatest_distance = len(instance.topology) + 1
        asked = _questions(nodes, choosers)
        self.kinds, self.kind_index, self.kind_of = self.kept(("kinds", asked), lambda: self._pool(asked))
        self.gpu_type_of = self.kept("GPU types", lambda: dict(zip(self.nodes, nodes.column("gpu_type"), strict=True)))
        self.index = self.kept("index", lambda: dict(zip(self.nodes, range(len(self.nodes)), strict=True)))

    def kept(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Something that follows from the nodes, the topology and the key alone. Other epochs share it."""
        return self.columns.kept((self._instance.topology, key), compute)

    def domains(self, key: str) -> Mapping[str, Domain | None]:
        """Each node's domain, by its name. None where it is in none."""

        def by_name() -> dict[str, Domain | None]:
            found = self.nodes if key == "node" else self._domains_of(self.columns.column("labels"), key)
            return dict(zip(self.nodes, found, strict=True))

        if key not in self._domains:
            self._domains[key] = self.kept(("domains", key), by_name)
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
            self._datasets[name] = self._copies("datasets", name)
        return self._datasets[name]

    def image(self, name: str) -> "Copies":
        if name not in self._images:
            self._images[name] = self._copies("images", name)
        return self._images[name]

    def holders(self, field: str, name: str) -> Sequence[str]:
        """The nodes that cache one of the "datasets" or "images"."""

        def by_data() -> dict[str, list[str]]:
            holders, column = defaultdict(list), self.columns.column(field)
            for node, names in compress(zip(self.nodes, column, strict=True), column):
                for each in names:
                    holders[each].append(node)
            return holders

        return self.kept(("holders", field), by_data).get(name, ())

    def home(self, field: str, name: str) -> tuple[str | None, ...]:
        """The labels of the place that stores it, level by level of the topology."""
        data: Dataset = getattr(self._instance, field)[name]
        return tuple(map((data.at or {}).get, self._instance.topology))

    def _copies(self, field: str, name: str) -> "Copies":
        home = self.home(field, name)

        def locate() -> list[set[Domain | None]]:
            held = [set(map(level.get, self.holders(field, name))) - {None} for level in self.levels]
            for depth, domains in enumerate(reversed(held[1:]), 1):
                if None not in home[:depth]:
                    domains.add(tuple(map(str, home[:depth])))
            return held

        held = self.kept(("copies", field, name, home), locate)
        return Copies(getattr(self._instance, field)[name].size, list(zip(self.levels, held, strict=True)))

    def _domains_of(self, labels: Sequence[dict[str, str]], key: str) -> list[Domain | None]:
        topology = self._instance.topology
        keys = topology[: topology.index(key) + 1] if key in topology else (key,)
        columns: list[list[Any]] = [list(map(dict.get, labels, repeat(label))) for label in keys]
        return [None if None in values else values for values in zip(*columns, strict=True)]

    def _pool(self, asked: _Questions) -> tuple[tuple[Kind, ...], NDArray[np.int64], Mapping[str, Kind]]:
        """The kinds, the index of each node's, and each node's by its name."""
        nodes, labels = self.columns, self.columns.column("labels")
        columns: list[Sequence[Hashable]] = [nodes.column(field) for field in _TRAITS if field in nodes.given]
        if "resources" in nodes.given:
            columns.append([tuple(resources.items()) for resources in nodes.column("resources")])
        columns.append([closes_in is None for closes_in in nodes.column("closes_in")])
        for key, values in asked.values:
            columns.append([each[key] if each.get(key) in values else key in each for each in labels])
        columns += (list(map(comparison.holds, labels)) for comparison in asked.comparisons)
        columns += ([domain is None for domain in self.domains(key).values()] for key in asked.domain_keys)
        numbers: dict[Hashable, int] = defaultdict(count().__next__)
        index = list(map(numbers.__getitem__, zip(*columns, strict=True)))
        alike: list[list[Node]] = [[] for _ in numbers]
        for number, node in zip(index, nodes.rows, strict=True):
            alike[number].append(node)
        kinds = tuple(map(_kind, count(), alike))
        return kinds, np.array(index, np.int64), dict(zip(self.nodes, map(kinds.__getitem__, index), strict=True))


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


def _questions(nodes: Columns[Node], jobs: Sequence[Job]) -> _Questions:
    """Without the keys and values that no node has, which tell none apart."""
    demands: list[Demand] = [*jobs, *[role for job in jobs for role in job.roles]]
    preferences: Iterable[Preference] = chain.from_iterable(by_identity([job.prefer for job in jobs]).values())
    named: dict[str, set[str]] = defaultdict(set)
    expressions = {expression for preference in preferences for expression in preference.match}
    for demand in demands:
        if demand.node_selector or demand.node_affinity:
            for key, value in demand.node_selector.items():
                named[key].add(value)
            expressions.update(*demand.node_affinity)
    for expression in expressions:
        named[expression.key].update(expression.values)
    present = label_values(nodes) if named else {}
    return _Questions(
        frozenset((key, frozenset(values & present[key])) for key, values in named.items() if key in present),
        frozenset(each for each in expressions if each.operator in ("Gt", "Lt") and each.key in present),
        frozenset({demand.within for demand in demands if demand.within} - {"node"}),
    )
