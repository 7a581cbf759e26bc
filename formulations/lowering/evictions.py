"""Who may evict whom: ranks as numbers, and the witnesses of evictions that an `apart` rule calls for."""

from collections.abc import Sequence

import numpy as np

from formulations.lowering.arrays import ints, owner_starts
from formulations.lowering.forms import Action
from formulations.lowering.levels import Levels
from formulations.lowering.menu import Menu
from formulations.lowering.neighbours import Conflict
from formulations.lowering.roster import Roster
from formulations.lowering.tallies import TallySheet
from formulations.lowering.terms import Terms
from formulations.lowering.ways import Ways
from formulations.problem import AT_MOST, NODE_LEVEL, NONE, Ints
from formulations.standing import Standing


class Causes:
    def __init__(self, standing: Standing, roster: Roster, ways: Ways, terms: Terms) -> None:
        self._standing, self._roster = standing, roster
        leaders, guaranteed = roster.leaders, terms.guaranteed
        priorities, order = np.unique(terms.priority, return_inverse=True)
        self.rank = order + len(priorities) * guaranteed  # [template]
        self.needs_cause = ways.does(Action.EVICT) & ~terms.optional[ways.template]  # [way]
        evicts = ways.does(Action.START, Action.REPAIR) & terms.may_preempt[ways.template]
        self.clout = np.where(evicts, self.rank[ways.template], NONE)  # [way]
        for way in np.flatnonzero(evicts & guaranteed[ways.template]).tolist():
            clout = standing.clout(leaders[ways.template[way]], ways.gpu_types[ways.gpu_type[way]])
            if clout and not clout.guaranteed:
                self.clout[way] -= len(priorities)

    def witnesses(
        self, sheet: TallySheet, levels: Levels, menu: Menu, conflicts: Sequence[Conflict]
    ) -> tuple[Ints, Ints, Ints]:
        """For each rule and each rank of victim, a tally counts the newcomers that the rule binds and that outrank it.

        Returns where each template's witnesses start, their tallies and their domains. A rule about nodes or devices
        needs none, since the newcomer is then on one of the victim's nodes.
        """
        standing, roster = self._standing, self._roster
        cells = set()
        for level, holders, entrants in (conflict for conflict in conflicts if conflict.level > NODE_LEVEL):
            _, parts = menu.parts_of(np.unique(ints(roster.template[job.name] for job in entrants)))
            parts = parts[~menu.part_pinned[parts]]
            tallies: dict[int, int] = {}
            for victim in (job for job in holders if job.name in roster.evictable and not job.value):
                template = roster.template[victim.name]
                if (rank := self.rank[template]) not in tallies:
                    outranking = parts[self.clout[menu.part_way[parts]] > rank]
                    tallies[rank] = sheet.add(AT_MOST, level) if len(outranking) else NONE
                    sheet.tie(outranking, tallies[rank], amount=1.0)
                domains = (levels.rows[level][levels.node_index[seat.node]] for seat in standing.seats(victim))
                cells |= {
                    (template, tallies[rank], domain) for domain in domains if NONE not in (tallies[rank], domain)
                }
        owner, tally, domain = np.array(sorted(cells), np.int64).reshape(-1, 3).T.copy()
        return owner_starts(owner, len(roster.leaders)), tally, domain
