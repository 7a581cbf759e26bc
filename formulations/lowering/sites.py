"""Where a lot may go, in classes of nodes that cost it the same.

A job's *taste* is all that makes it tell like nodes apart: its data, its wishes, and its rules about jobs that are left
out. Each taste has one *site* for each class of nodes, sorted by GPU type, so that a view is a run of sites.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import reduce
from itertools import count, repeat

import numpy as np

from formulations.lowering.arrays import flags, floats, ints, joined
from formulations.lowering.forms import Area
from formulations.lowering.hardware import Hardware
from formulations.lowering.levels import Levels
from formulations.lowering.neighbours import Folded
from formulations.lowering.partitions import Partitions
from formulations.lowering.roster import Roster, wishes_key
from formulations.lowering.ways import Ways
from formulations.problem import NONE, Floats, Ints, Views, ragged, starts
from formulations.standing import Standing
from formulations.standing.basis import GIGABYTE
from formulations.standing.labels import matches
from formulations.standing.times import HOUR
from instances.columns import converted
from instances.jobs import Job
from instances.selectors import Expression

_Term = tuple[str, int, float]  # a column, a fact about each node, and what a unit of that fact adds to the column


class Sites:
    """The columns are "prefer", "soft" and "barred"; "data", in GB × distance; and, for the whole of the "datasets"
    and of the "images", "... fetch" in hours and "... egress" in money."""

    def __init__(
        self,
        standing: Standing,
        levels: Levels,
        hardware: Hardware,
        ways: Ways,
        roster: Roster,
        folded: Mapping[str, tuple[Folded, ...]],
    ) -> None:
        self._standing, self._levels, self._hardware, self._folded = standing, levels, hardware, folded
        all_types = len(ways.gpu_types)
        node_type = np.where(hardware.takes_work, hardware.gpu_type, all_types)[hardware.kind]
        self._partitions = partitions = Partitions(node_type, hardware.grade, all_types)
        self._facts: dict[Hashable, int] = {}
        self._terms: dict[str, list[tuple[int, int, float]]] = defaultdict(list)

        tastes, taste = self._tastes(ways, roster)
        of_taste = [self._describe(number, *each) for number, each in enumerate(tastes)]
        examples = [partitions.all[number].examples for number in of_taste]
        self.node, self._start = joined(examples), starts([len(nodes) for nodes in examples])  # [site], [taste]

        lots, self._partition = ways.lots, ints(of_taste)[taste]
        gpu_type = np.where(hardware.role_uses_gpus[lots.role], ways.gpu_type[lots.way], all_types)
        runs = np.array([partitions.runs(number) for number in range(len(partitions.all))])
        self._class, end = runs[self._partition, gpu_type].T.copy()
        pinned = np.flatnonzero(lots.pinned)
        places = zip(self._partition[pinned].tolist(), lots.node[pinned].tolist(), strict=True)
        self._class[pinned] = [partitions.all[number].node_class[node] for number, node in places]
        self.first = self._start[taste] + self._class  # [lot]
        self.count = np.where(lots.pinned, 1, end - self._class)  # [lot]

    def column(self, name: str) -> Floats | None:
        """By site, or None if it is 0 everywhere."""
        if not (terms := self._terms.get(name)):
            return None
        owner, site = ragged(self._start, ints(taste for taste, _, _ in terms))
        facts, start = self._partitions.facts, self._start
        values = np.concatenate([facts[fact][self.node[start[taste] : start[taste + 1]]] for taste, fact, _ in terms])
        if name.endswith(("fetch", "egress")):
            values = self._tariff(name)[values]
        return np.bincount(site, values * floats(unit for _, _, unit in terms)[owner], len(self.node)).astype(float)

    def views(self, lots: Ints) -> tuple[Views, Ints]:
        """The views that these lots of newcomers need, and that of each."""
        return self._partitions.views(self._partition[lots], self._class[lots], self.count[lots])

    def distances(self, dataset: str, nodes: Ints) -> Ints:
        return self._partitions.facts[self._distance("datasets", dataset)][nodes].astype(np.int64)

    def _tastes(self, ways: Ways, roster: Roster) -> tuple[list[tuple[Job | None, Area]], Ints]:
        """The distinct tastes, each as a job that has it and an area, and the taste of each lot."""
        standing, names = self._standing, roster.names
        images = roster.column("image") if standing.policy.transfer else repeat(None)
        keys = zip(
            converted(roster.column("prefer"), wishes_key),
            roster.column("datasets"),
            images,
            map(self._folded.get, names),
            strict=False,
        )
        fixed = standing.running.keys() - standing.flexible.keys()
        numbers: dict[Hashable, int] = defaultdict(count(1).__next__)
        listed = [0 if name in fixed else numbers[key] for name, key in zip(names, keys, strict=True)]
        examples = dict(zip(reversed(listed), reversed(roster.leaders), strict=True))
        lots, number, jobs = ways.lots, ints(listed), [None, *map(examples.__getitem__, numbers.values())]
        used, taste = np.unique(number[ways.template[lots.way]] * len(ways.areas) + lots.area, return_inverse=True)
        pairs = (divmod(key, len(ways.areas)) for key in used.tolist())
        return [(jobs[job], ways.areas[area]) for job, area in pairs], taste

    def _describe(self, taste: int, job: Job | None, area: Area) -> int:
        """Records what the taste's sites cost, and returns its partition."""
        facts = set()
        for column, fact, unit in self._terms_of(job) if job else ():
            if unit:
                self._terms[column].append((taste, fact, unit))
                facts.add(fact)
        return reduce(self._partitions.refined, [*sorted(facts), *(self._inside(*cell) for cell in area)], 0)

    def _terms_of(self, job: Job) -> Iterator[_Term]:
        instance = self._standing.instance
        for name in job.datasets:
            yield "data", self._distance("datasets", name), instance.datasets[name].size / GIGABYTE
        if instance.policy.transfer:
            for field, names in (("datasets", job.datasets), ("images", [job.image] if job.image else [])):
                for name in names:
                    fact, size = self._distance(field, name), getattr(instance, field)[name].size
                    yield from ((f"{field} fetch", fact, size), (f"{field} egress", fact, size))
        for preference in job.prefer:
            yield "prefer", self._unmatched(preference.match), preference.weight
        for rule in self._folded.get(job.name, ()):
            if rule not in self._facts:
                self._facts[rule] = self._partitions.fact(rule.fails)
            yield ("barred", self._facts[rule], 1) if rule.weight is None else ("soft", self._facts[rule], rule.weight)

    def _distance(self, field: str, name: str) -> int:
        if (field, name) not in self._facts:
            self._facts[field, name] = self._partitions.fact(self._levels.distances(field, name))
        return self._facts[field, name]

    def _unmatched(self, match: tuple[Expression, ...]) -> int:
        if match not in self._facts:
            by_kind = flags(not matches(match, kind.node.labels) for kind in self._hardware.kinds)
            self._facts[match] = self._partitions.fact(by_kind[self._hardware.kind])
        return self._facts[match]

    def _inside(self, level: int, domain: int) -> int:
        return self._partitions.fact(np.where((self._levels.rows[level] == domain) & (domain != NONE), 0, NONE))

    def _tariff(self, column: str) -> Floats:
        """For a byte, by distance."""
        links = self._standing.policy.transfer
        if column.endswith("fetch"):
            rates = [1 / link.bandwidth / HOUR if link.bandwidth else 0 for link in links]
        else:
            rates = [link.price / GIGABYTE for link in links]
        return floats([0, *rates, *rates[-1:] * self._standing.cluster.greatest_distance])
