"""The cluster after a plan, and what stands in a job's way there."""

from collections.abc import Hashable

import numpy as np

from formulations.problem import Flags
from formulations.standing import Rank, Standing
from instances.jobs import Job
from instances.plan import Decisions, Reason
from optimizer.explain.reasons import holds, neighbours
from optimizer.explain.reasons.backdrop import Backdrop
from optimizer.explain.reasons.bars import Bar, Source
from optimizer.explain.reasons.codes import Code
from optimizer.explain.reasons.crowding import Crowding
from optimizer.explain.reasons.needs import Need, anywhere
from optimizer.explain.reasons.occupancy import Occupancy
from optimizer.explain.reasons.roster import Roster, whereabouts
from optimizer.explain.words import counted

_BARS: tuple[Source, ...] = (
    holds.full_types,
    neighbours.crowded_devices,
    neighbours.forbidden_pairs,
    neighbours.own_rules,
    neighbours.others_rules,
    holds.reserved_room,
    holds.spend_limit,
)


class Scene:
    """Its roster also has the jobs that the plan evicts, which `now` leaves out."""

    def __init__(self, stand: Standing, decisions: Decisions, backdrop: Backdrop | None = None) -> None:
        self.standing, self.decisions = stand, decisions
        self.backdrop = backdrop = backdrop or Backdrop(stand)
        self.layout, self.empty, self.need = backdrop.layout, backdrop.empty, backdrop.need
        present = whereabouts(stand, decisions)
        before = whereabouts(stand, Decisions()) if decisions.evictions else {}
        self.roster = Roster(stand, self.layout, present | {each.job: before[each.job] for each in decisions.evictions})
        self.now = Occupancy(backdrop, self.roster, np.arange(len(self.roster.jobs)) < len(present))
        self._crowding = Crowding(backdrop, self.now)
        self._no_room: dict[Need, Reason] = {}
        self._lower: dict[Hashable, tuple[Flags, Flags]] = {}
        self._cleared: tuple[tuple[Flags, Flags], Occupancy] | None = None

    def obstacle(self, job: Job, need: Need) -> Reason | None:
        """The first thing that keeps it from starting beside the plan's jobs."""
        if reason := holds.over_quota(self.standing, self.now, job, need):
            return reason
        if not need.fits(self.now.room):
            if need not in self._no_room:
                self._no_room[need] = self._crowding.reason(job, need)
            return self._no_room[need]
        if not (bar := self._first_bar(job, need, self.now)):
            return None
        nodes = int(np.count_nonzero(anywhere(need.seats(self.now.room))))
        message = f"It has room on {counted(nodes, 'node')}, but {bar.subject} rules that out."
        return bar.code.because(message, **bar.details, nodes_with_room=nodes)

    def only_spend_bars(self, job: Job, need: Need) -> bool:
        if "spend" not in self.standing.policy.absolute_limits or not need.fits(self.now.room):
            return False
        return (bar := self._first_bar(job, need, self.now)) is not None and bar.code == Code.OVER_LIMIT

    def clears(self, job: Job, need: Need, occupancy: Occupancy) -> bool:
        return need.fits(occupancy.room) and not self._first_bar(job, need, occupancy)

    def outranked(self, job: Job) -> tuple[Flags, Flags]:
        """The jobs started that it comes before, and those that its rank could evict."""
        stand, roster = self.standing, self.roster
        rank = stand.rank(job)
        # A job that drew on one type's guarantee has that clout only there.
        typed = not job.running and stand.guaranteed.get(job.name) and len(stand.suitable(job)) > 1
        clout = Rank(False, job.priority) if typed else rank
        if (key := None if job.value else (rank, clout)) not in self._lower:
            displaced = victims = np.zeros(len(roster.jobs), bool)
            if not job.value and "waiting" in stand.policy.ranking:
                displaced = roster.started & (roster.optional | roster.below(rank))
            if not job.value and roster.running.any():
                victims = roster.running & (roster.optional | roster.preemptible & roster.below(clout))
            self._lower[key] = displaced, victims
        return self._lower[key]

    def without_outranked(self, job: Job) -> Occupancy:
        """Only the last is kept, since jobs come rank by rank."""
        outranked = self.outranked(job)
        if self._cleared is None or self._cleared[0] is not outranked:
            self._cleared = outranked, self.now.without(outranked[0] | outranked[1])
        return self._cleared[1]

    def _first_bar(self, job: Job, need: Need, occupancy: Occupancy) -> Bar | None:
        narrowed = need
        for source in _BARS:
            for bar in source(self.standing, occupancy, job, need):
                if not (narrowed := bar.narrow(narrowed)).fits(occupancy.room):
                    return bar
        return None
