"""`near`, `apart` and `spread`: the rules about who else is in a replica's domain."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from formulations.lowering.arrays import floats, ints
from formulations.lowering.levels import Levels
from formulations.lowering.roster import Roster, rules_of, selector_key
from formulations.lowering.tallies import TallySheet
from formulations.problem import AT_MOST, COMPANY, COMPANY_OR_FIRST, DEVICE_LEVEL, NONE, SKEW, Flags, Floats
from formulations.standing import Standing
from instances.jobs import Job
from instances.selectors import JobSelector, NearRule, Rule, SpreadRule

if TYPE_CHECKING:
    from formulations.lowering.menu import Menu
    from formulations.lowering.ways import Ways

MOST_FOLDED = 8  # Each rule that is folded into the views may double their number.


@dataclass(frozen=True, eq=False)
class Folded:
    """A rule whose members are all left out of the Problem, so that it is only a fact about each node."""

    fails: Flags  # [node]
    weight: float | None


class Conflict(NamedTuple):
    """A hard `apart` rule keeps newcomers of the `entrants` out of the domains where the `holders` stay."""

    level: int
    holders: Sequence[Job]
    entrants: Sequence[Job]


@dataclass(eq=False)
class _Count:
    """A tally to be. Each watcher comes with its rule's weight, which is None if the rule is hard."""

    kind: int
    level: int
    members: Sequence[Job]
    watchers: list[tuple[Job, float | None]] = field(default_factory=list)
    limit: int = 0
    marks: Floats = field(default_factory=lambda: np.zeros(0))
    stayers_only: bool = False


class Neighbours:
    """Adds to the roster the running jobs that a tally has to count."""

    def __init__(self, standing: Standing, levels: Levels, roster: Roster) -> None:
        self._standing, self._levels, self._roster = standing, levels, roster
        self._everyone = [*roster.leaders, *roster.left_out.values()]
        self._labelled: dict[tuple[str, str], list[Job]] = defaultdict(list)
        for job in filter(attrgetter("labels"), self._everyone):
            for label in job.labels.items():
                self._labelled[label].append(job)
        self._marks: dict[Hashable, Floats] = {}
        self.folded: dict[str, tuple[Folded, ...]] = {}  # by leader's name

        counts = [count for count in (*self._of_newcomers(), *self._of_stayers()) if count.watchers]
        counts = [count for count in counts if count.members or count.kind != AT_MOST]
        self.conflicts = [conflict for count in counts if (conflict := self._conflict(count))]
        foldable = sorted(filter(self._is_static, counts), key=lambda count: -len(count.watchers))
        folded = dict.fromkeys(foldable[:MOST_FOLDED])
        for count in folded:
            self._fold(count)
        self._counts = [count for count in counts if count not in folded]
        for count in self._counts:
            roster.include(count.members)

    def write(self, sheet: TallySheet, ways: "Ways", menu: "Menu") -> None:
        template = self._roster.template
        members, watchers = [], []
        for count in self._counts:
            tally = sheet.add(count.kind, count.level, count.limit, count.marks, {"affinity": 1})
            # In a COMPANY tally all the parts of an option must be members, and there a job counts only once anyway.
            fillers = count.kind in (COMPANY, COMPANY_OR_FIRST) and count.level != DEVICE_LEVEL
            members += [(template[job.name], tally, count.stayers_only, fillers) for job in count.members]
            watchers += [
                (template[job.name], tally, -1 if weight is None else weight) for job, weight in count.watchers
            ]

        member, tallies, stayers_only, with_fillers = np.array(members, np.int64).reshape(-1, 4).T
        row, part = menu.parts_of(member)
        counted = (menu.part_pinned[part] | (stayers_only[row] == 0)) & (menu.part_real[part] | (with_fillers[row] > 0))
        sheet.tie(part[counted], tallies[row[counted]], amount=1.0)

        row, part = menu.parts_of(ints(each[0] for each in watchers))
        row, part = row[~menu.part_pinned[part]], part[~menu.part_pinned[part]]
        tallies, weight = ints(each[1] for each in watchers)[row], floats(each[2] for each in watchers)[row]
        sheet.tie(part, tallies, weight=np.maximum(weight, 0) / ways.size[menu.part_way[part]], hard=weight < 0)

    def _of_newcomers(self) -> Iterable[_Count]:
        counts: dict[Hashable, _Count] = {}
        for job in map(self._roster.leaders.__getitem__, self._roster.having("near", "apart", "spread")):
            if self._may_arrive(job):
                for rule in rules_of(job):
                    count = self._blank(job, rule)
                    key = (count.kind, count.level, count.limit, count.marks.tobytes(), selector_key(rule))
                    if counts.setdefault(key, count) is count:
                        count.members = self._selected(rule)
                    counts[key].watchers.append((job, rule.weight))
        return counts.values()

    def _blank(self, job: Job, rule: Rule) -> _Count:
        level = self._levels.of_rule(rule.in_)
        if isinstance(rule, SpreadRule):
            return _Count(SKEW, level, (), limit=rule.max_skew, marks=self._eligible(job, rule.in_))
        if isinstance(rule, NearRule):
            return _Count(COMPANY_OR_FIRST if rule.first and rule.selects(job.labels) else COMPANY, level, ())
        return _Count(AT_MOST, level, ())

    def _of_stayers(self) -> Iterator[_Count]:
        """A stayer's hard `apart` rule is watched by the newcomers that it selects."""
        guards: dict[Hashable, tuple[Rule, dict[str, Job]]] = {}
        for job in self._everyone:
            if job.apart and self._holds_room(job):
                for key, rule in _hard_apart(job).items():
                    guards.setdefault(key, (rule, {}))[1][job.name] = job
        for key, (rule, holders) in guards.items():
            entrants = [job for job in self._selected(rule) if self._may_arrive(job)]
            if all(rule.selects(job.labels) for job in holders.values()):
                entrants = [job for job in entrants if key not in _hard_apart(job)]  # their own rule sees to it
            watchers: list[tuple[Job, float | None]] = [(job, None) for job in entrants]
            yield _Count(AT_MOST, self._levels.of_rule(rule.in_), [*holders.values()], watchers, stayers_only=True)

    def _selected(self, selector: JobSelector) -> list[Job]:
        having = (self._labelled.get(label, []) for label in selector.labels.items())
        return [job for job in min(having, key=len, default=self._everyone) if selector.selects(job.labels)]

    def _eligible(self, job: Job, key: str) -> Floats:
        if (cached := (key, frozenset(job.node_selector.items()), job.node_affinity)) not in self._marks:
            self._marks[cached] = self._levels.marked(key, self._standing.eligible_domains(job, key))
        return self._marks[cached]

    def _holds_room(self, job: Job) -> bool:
        return job.running is not None or job.name in self._standing.kept

    def _may_arrive(self, job: Job) -> bool:
        return bool(job.movable or job.elastic or job.damaged) if job.running else not self._holds_room(job)

    def _conflict(self, count: _Count) -> Conflict | None:
        if count.kind != AT_MOST:
            return None
        holders = [job for job in count.members if job.running and job.name not in self._roster.left_out]
        entrants = [job for job, weight in count.watchers if weight is None]
        return Conflict(count.level, holders, entrants) if holders and entrants else None

    def _is_static(self, count: _Count) -> bool:
        foldable = count.kind in (AT_MOST, COMPANY) and count.level != DEVICE_LEVEL
        return foldable and all(job.name in self._roster.left_out for job in count.members)

    def _fold(self, count: _Count) -> None:
        domain, index, seating = self._levels.rows[count.level], self._standing.index, self._standing.seating
        nodes = seating.node[np.isin(seating.job, [index[job.name] for job in count.members])]
        has_member = np.isin(domain, domain[nodes]) & (domain != NONE)
        fails = has_member if count.kind == AT_MOST else ~has_member
        by_weight = {weight: Folded(fails, weight) for _, weight in count.watchers}
        for job, weight in count.watchers:
            self.folded[job.name] = (*self.folded.get(job.name, ()), by_weight[weight])


def _hard_apart(job: Job) -> dict[Hashable, Rule]:
    return {(selector_key(rule), rule.in_): rule for rule in job.apart if rule.weight is None}
