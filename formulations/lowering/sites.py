"""Where a lot may go, in classes of nodes that cost it the same.

A job's *taste* is all that makes it tell like nodes apart: its data, its wishes, and its rules about jobs that are left
out. Each taste has one *site* for each class of nodes, sorted by GPU type, so that a view is a run of sites.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulations.lowering.arrays import distinct_rows, floats, ints, joined, owner_starts
from formulations.lowering.forms import Area
from formulations.lowering.hardware import Hardware
from formulations.lowering.levels import Levels
from formulations.lowering.neighbours import Folded
from formulations.lowering.ways import Ways
from formulations.problem import NONE, Floats, Ints, Views, starts
from formulations.standing import Standing
from formulations.standing.basis import GIGABYTE
from formulations.standing.labels import preferences_missed
from formulations.standing.times import HOUR
from instances.jobs import Job
from instances.selectors import Preference


class Taste(NamedTuple):
    prefer: tuple[Preference, ...] = ()
    datasets: tuple[str, ...] = ()
    image: str | None = None
    rules: tuple[Folded, ...] = ()
    area: Area = ()


class _Partition(NamedTuple):
    examples: Ints  # a node of each class
    node_class: NDArray[np.int32]
    type_start: Ints  # the classes of each GPU type; after them come those of the nodes that take nothing new


class Sites:
    """`column(name)` is by site: "prefer", "soft" and "barred", "data" in GB × distance, and for both "datasets" and
    "images" the "... fetch" and "... egress" of the whole."""

    def __init__(
        self,
        standing: Standing,
        levels: Levels,
        hardware: Hardware,
        ways: Ways,
        leaders: Sequence[Job],
        folded: Mapping[str, tuple[Folded, ...]],
    ) -> None:
        self._standing, self._levels, self._hardware = standing, levels, hardware
        self._all_types = len(ways.gpu_types)
        self._node_type = np.where(hardware.takes_work, hardware.gpu_type, self._all_types)[hardware.kind]
        self._features: dict[Hashable, Floats] = {}
        self._same_features: dict[bytes, Floats] = {}
        self._numbers: dict[Hashable, int] = {}
        self._partitions: list[_Partition] = []
        self._columns: dict[str, list[tuple[int, Floats]]] = defaultdict(list)

        tastes, taste = self._tastes(ways, leaders, folded)
        of_taste = ints(self._describe(number, each) for number, each in enumerate(tastes))
        self.node = joined([self._partitions[number].examples for number in of_taste])  # [site]
        self._start = starts([len(self._partitions[number].examples) for number in of_taste])

        lots, partition = ways.lots, of_taste[taste]
        gpu_type = np.where(hardware.role_uses_gpus[lots.role], ways.gpu_type[lots.way], self._all_types)
        self._view_key = partition * (self._all_types + 1) + gpu_type
        runs = np.array([self._runs(each) for each in self._partitions], np.int64).reshape(-1, 2)
        first, end = runs[self._view_key].T.copy()
        pinned = np.flatnonzero(lots.pinned)
        first[pinned] = [self._partitions[partition[lot]].node_class[lots.node[lot]] for lot in pinned.tolist()]
        self.first = self._start[taste] + first  # [lot]
        self.count = np.where(lots.pinned, 1, end - first)  # [lot]

    def column(self, name: str) -> Floats | None:
        """None if it is 0 everywhere."""
        column = np.zeros(len(self.node))
        for taste, values in self._columns[name]:
            column[self._start[taste] : self._start[taste + 1]] += values
        return column if column.any() else None

    def views(self, lots: Ints) -> tuple[Views, Ints]:
        """The views that these lots of newcomers need, and that of each."""
        keys, view = np.unique(self._view_key[lots], return_inverse=True)
        node_class, class_count = np.empty((len(keys), len(self._node_type)), np.int32), np.empty(len(keys), np.int64)
        for row, key in enumerate(keys.tolist()):
            number, gpu_type = divmod(key, self._all_types + 1)
            classes, (first, end) = self._partitions[number].node_class, self._runs(self._partitions[number])[gpu_type]
            node_class[row] = np.where((first <= classes) & (classes < end), classes - first, NONE)
            class_count[row] = end - first
        return Views(node_class, class_count), view

    def distances(self, field: str, name: str) -> Floats:
        """From each node to one of the instance's "datasets" or "images"."""
        if (field, name) not in self._features:
            data = getattr(self._standing.instance, field)[name]
            self._keep((field, name), self._levels.distances(data, self._levels.holders.get((field, name), ())))
        return self._features[field, name]

    def _tastes(
        self, ways: Ways, leaders: Sequence[Job], folded: Mapping[str, tuple[Folded, ...]]
    ) -> tuple[list[Taste], Ints]:
        """The distinct tastes, and that of each lot."""
        numbers: dict[tuple[Hashable, ...], int] = {(): 0}
        flexible, fetches = self._standing.flexible, bool(self._standing.policy.transfer)
        keys = (
            (job.prefer, job.datasets, job.image if fetches else None, folded.get(job.name, ()))
            if job.running is None or job.name in flexible
            else ()
            for job in leaders
        )
        plain = ints(numbers.setdefault(key, len(numbers)) for key in keys)[ways.template[ways.lots.way]]
        tastes = [Taste(*key) for key in numbers]  # type: ignore[arg-type]
        used, taste = np.unique(plain * len(ways.areas) + ways.lots.area, return_inverse=True)
        pairs = (divmod(key, len(ways.areas)) for key in used.tolist())
        return [tastes[number]._replace(area=ways.areas[area]) for number, area in pairs], taste

    def _describe(self, number: int, taste: Taste) -> int:
        """Records what the taste's sites cost, and returns its partition."""
        wanted = [("datasets", name) for name in taste.datasets] + [("images", taste.image or "")] * bool(taste.image)
        features = [self.distances(field, name) for field, name in wanted] + [rule.fails for rule in taste.rules]
        if taste.prefer:
            features.append(self._wishes_missed(taste.prefer))
        partition = self._partition(features, taste.area)
        examples, columns = self._partitions[partition].examples, self._columns
        if taste.prefer:
            columns["prefer"].append((number, features[-1][examples]))
        for rule in taste.rules:
            weight = 1.0 if rule.weight is None else rule.weight
            columns["barred" if rule.weight is None else "soft"].append((number, weight * rule.fails[examples]))
        for field, name in wanted:
            size, distance = getattr(self._standing.instance, field)[name].size, self.distances(field, name)[examples]
            if field == "datasets":
                columns["data"].append((number, size / GIGABYTE * distance))
            if transfer := self._standing.policy.transfer:
                link = np.minimum(distance, len(transfer)).astype(int)
                hours = floats([0, *(1 / each.bandwidth / HOUR if each.bandwidth else 0 for each in transfer)])
                prices = floats([0, *(each.price / GIGABYTE for each in transfer)])
                columns[f"{field} fetch"].append((number, size * hours[link]))
                columns[f"{field} egress"].append((number, size * prices[link]))
        return partition

    def _wishes_missed(self, prefer: tuple[Preference, ...]) -> Floats:
        if prefer not in self._features:
            by_kind = floats(preferences_missed(prefer, kind.node.labels) for kind in self._hardware.kinds)
            self._keep(prefer, by_kind[self._hardware.kind])
        return self._features[prefer]

    def _keep(self, key: Hashable, values: Floats | Ints) -> None:
        """Equal features become one object, so that they share partitions."""
        feature = values.astype(float)
        self._features[key] = self._same_features.setdefault(feature.tobytes(), feature)

    def _partition(self, features: Sequence[Floats], area: Area) -> int:
        if (key := (frozenset(map(id, features)), area)) not in self._numbers:
            inside = np.ones(len(self._node_type), bool)
            for level, domain in area:
                inside &= (self._levels.rows[level] == domain) & (domain != NONE)
            nodes = np.flatnonzero(inside)
            columns = [self._node_type, self._hardware.grade, *features]
            first, number = distinct_rows(*(column[nodes] for column in columns))
            node_class = np.full(len(inside), NONE, np.int32)
            node_class[nodes] = number
            type_start = owner_starts(self._node_type[nodes[first]], self._all_types + 1)
            self._numbers[key] = len(self._partitions)
            self._partitions.append(_Partition(nodes[first], node_class, type_start))
        return self._numbers[key]

    def _runs(self, partition: _Partition) -> list[tuple[int, int]]:
        """The first class and the end of the classes of each GPU type, and then of all types together."""
        start = partition.type_start[:-1].tolist()
        return [*pairwise(start), (0, start[-1])]
