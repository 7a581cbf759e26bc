"""Why each waiting job waits. Jobs that are alike are diagnosed once."""

from collections.abc import Callable, Hashable
from functools import cached_property

import numpy as np

from formulations.problem import Flags
from formulations.standing import Rank, Standing, standing
from instances.collector import collector_paused
from instances.instance import Instance
from instances.jobs import Job
from instances.plan import Decisions, Reason
from optimizer.explain import holds, neighbours
from optimizer.explain.bars import Bar, Source
from optimizer.explain.codes import Code
from optimizer.explain.crowding import no_room
from optimizer.explain.layout import Layout
from optimizer.explain.needs import Need, anywhere, to_repair, to_start
from optimizer.explain.never import never_fits
from optimizer.explain.occupancy import Occupancy
from optimizer.explain.room import Room
from optimizer.explain.roster import Roster, whereabouts
from optimizer.explain.victims import Allowances
from optimizer.explain.words import counted, joined, names, number

__all__ = ["Code", "waiting_reasons"]

_BARS: tuple[Source, ...] = (
    holds.full_types,
    neighbours.crowded_devices,
    neighbours.forbidden_pairs,
    neighbours.own_rules,
    neighbours.others_rules,
    holds.reserved_room,
    holds.spend_limit,
)


def waiting_reasons(instance: Instance, decisions: Decisions, *, settled: bool) -> dict[str, Reason]:
    """For each pending job not placed and each damaged gang left as it is. `settled`: the tiers are proved."""
    stand = standing(instance)
    served = {placement.job for placement in (*decisions.placements, *decisions.resizes)}
    served.update(eviction.job for eviction in decisions.evictions)
    damaged = {name: job for name, job in stand.flexible.items() if job.damaged}
    waiting = [job for name, job in (stand.pending | damaged).items() if name not in served]
    if not waiting:
        return {}
    with collector_paused():
        diagnosis = Diagnosis(stand, decisions, settled)
        found = {job.name: diagnosis.reason(job) for job in sorted(waiting, key=lambda job: job.priority)}
        return {job.name: found[job.name] for job in waiting}


def _has_rules(job: Job) -> bool:
    return bool(job.near or job.apart or job.spread)


class Diagnosis:
    def __init__(self, stand: Standing, decisions: Decisions, settled: bool) -> None:
        self._standing, self._decisions, self._settled = stand, decisions, settled
        self._layout = Layout(stand)
        self.empty = Room(self._layout, self._layout.capacity, np.zeros(len(self._layout.device_node)))
        present = whereabouts(stand, decisions)
        evicted = whereabouts(stand, Decisions()) if decisions.evictions else {}
        self._roster = Roster(
            stand, self._layout, present | {each.job: evicted[each.job] for each in decisions.evictions}
        )
        self.now = Occupancy(self._roster, np.arange(len(self._roster.jobs)) < len(present))
        self._needs: dict[Hashable, Need] = {}
        self._no_room: dict[Need, Reason | None] = {}
        self._lower: dict[Hashable, tuple[Flags, Flags]] = {}
        self._by_need: dict[Hashable, Reason | None] = {}
        self._by_job: dict[Hashable, Reason] = {}

    def need(self, job: Job) -> Need:
        if job.running:
            return to_repair(self._standing, self._layout, job)
        suitable = self._standing.suitable(job)
        if (key := (self._standing.shapes[job.name], id(suitable))) not in self._needs:
            self._needs[key] = to_start(self._standing, self._layout, job, suitable)
        return self._needs[key]

    def reason(self, job: Job) -> Reason:
        need, stand = self.need(job), self._standing
        key = (need, job.queue, job.priority, stand.guaranteed.get(job.name, False), job.value is None)
        if key not in self._by_need:
            self._by_need[key] = self._for_want_of_room(job, need)
        if reason := self._by_need[key]:
            return reason
        rules = repr((job.labels, job.near, job.apart, job.spread)) if job.labels or _has_rules(job) else None
        own = (key, rules, job.profile, job.may_preempt, job.value, job.weight, stand.reserved and job.name)
        if own not in self._by_job:
            self._by_job[own] = self._despite_room(job, need)
        return self._by_job[own]

    def _for_want_of_room(self, job: Job, need: Need) -> Reason | None:
        """None if it would fit with every job gone that it outranks."""
        displaced, victims = self._outranked(job)
        if need.fits(self.now.without(displaced | victims).room):
            return None
        return never_fits(self._standing, job, need, self.empty) or self._obstacle(job, need)

    def _despite_room(self, job: Job, need: Need) -> Reason:
        displaced, victims = self._outranked(job)
        staying = self.now.jobs & ~displaced

        def enough(evicted: Flags) -> bool:
            return self._clears(job, need, self.now.with_only(staying & ~evicted))

        if self._clears(job, need, self.now):
            return self._left_out(job, need)
        reason = None
        if (displaced | victims).any() and enough(victims) and not self._only_spend_bars(job, need):
            if not job.may_preempt:
                reason = self._polite(job, need, staying, victims)
            elif not enough(np.zeros_like(victims)):
                reason = self._not_evicting(job, victims & staying, enough)
            if not reason and not self._settled:
                reason = self._out_of_time(need, displaced | victims & staying)
        return reason or self._obstacle(job, need) or self._left_out(job, need)

    def _obstacle(self, job: Job, need: Need) -> Reason | None:
        """The first thing that keeps it from starting beside the plan's jobs."""
        occupancy = self.now
        if reason := holds.over_quota(self._standing, occupancy, job, need):
            return reason
        if need not in self._no_room:
            seats = need.seats(occupancy.room)
            fits = need.fits(occupancy.room, seats)
            self._no_room[need] = None if fits else no_room(self._standing, job, need, occupancy, seats)
        if reason := self._no_room[need]:
            return reason
        if not (bar := self._first_bar(job, need, occupancy)):
            return None
        nodes = int(np.count_nonzero(anywhere(need.seats(occupancy.room))))
        message = f"It has room on {counted(nodes, 'node')}, but {bar.subject} rules that out."
        return bar.code.because(message, **bar.details, nodes_with_room=nodes)

    def _only_spend_bars(self, job: Job, need: Need) -> bool:
        if "spend" not in self._standing.policy.limits or not need.fits(self.now.room):
            return False
        return (bar := self._first_bar(job, need, self.now)) is not None and bar.code == Code.OVER_LIMIT

    def _clears(self, job: Job, need: Need, occupancy: Occupancy) -> bool:
        return need.fits(occupancy.room) and not self._first_bar(job, need, occupancy)

    def _first_bar(self, job: Job, need: Need, occupancy: Occupancy) -> Bar | None:
        narrowed = need
        for source in _BARS:
            for bar in source(self._standing, occupancy, job, need):
                if not (narrowed := bar.narrow(narrowed)).fits(occupancy.room):
                    return bar
        return None

    def _outranked(self, job: Job) -> tuple[Flags, Flags]:
        """The jobs started that it comes before, and those that its rank could evict."""
        stand, roster = self._standing, self._roster
        rank = stand.rank(job)
        typed = not job.running and stand.guaranteed.get(job.name) and len(stand.suitable(job)) > 1
        clout = Rank(False, job.priority) if typed else rank
        if (key := None if job.value else (rank, clout)) not in self._lower:
            displaced = roster.started & (roster.optional | roster.below(rank)) & (key is not None)
            victims = roster.running & (roster.optional | roster.preemptible & roster.below(clout)) & (key is not None)
            displaced &= "waiting" in stand.policy.ranking
            self._lower[key] = displaced, victims
        return self._lower[key]

    def _polite(self, job: Job, need: Need, staying: Flags, victims: Flags) -> Reason | None:
        """The room of those that this plan evicts for others is not its to take either."""
        optional = self._roster.optional
        if self._clears(job, need, self.now.with_only((staying | victims) & ~(victims & optional))):
            return None
        jobs, _ = self._roster.named(victims & ~optional, first=self._roster.on(need.nodes))
        message = f"It would fit by evicting lower jobs, such as {names(jobs[:1])}, but says may_preempt: false."
        return Code.MAY_NOT_PREEMPT.because(message, jobs=jobs)

    def _not_evicting(self, job: Job, victims: Flags, enough: Callable[[Flags], bool]) -> Reason | None:
        if reason := self._allowances.forbidding(victims, enough):
            return reason
        if "waiting" not in self._standing.policy.ranking:
            return self._not_worth_it(job, "It would fit by evicting", None)
        if not self._settled:
            return None
        allowances = self._allowances
        return allowances.budget_needed(victims, enough) or allowances.too_few_evictions() or self._limited("evicting")

    def _left_out(self, job: Job, need: Need) -> Reason:
        """It has room, and no rule by itself keeps it out."""
        stand, roomy = self._standing, anywhere(need.seats(self.now.room))
        has_room = f"It has room on {counted(nodes := int(np.count_nonzero(roomy)), 'node')}"
        if job.value or "waiting" not in stand.policy.ranking:
            return self._not_worth_it(job, has_room, float(self._layout.price[roomy].min()))
        if not self._settled:
            message = f"{has_room}, but the search ran out of time before it placed it or proved that it can't."
            return Code.OUT_OF_TIME.because(message, nodes_with_room=nodes)
        suspects = neighbours.entangling(self.now, job, need)
        held = stand.reserved and any(roomy[self._layout.index[node]] for node in stand.reserved.spare)
        if not suspects and not held and (reason := self._limited("starting")):
            return reason
        also = ["the reservation"] * bool(held) + ["the policy's limits"] * bool(stand.policy.limits)
        message = f"{has_room}, but no placement there satisfies {joined([*suspects, *also]) or 'all its rules'}."
        code = Code.HELD_BY_RESERVATION if held and not suspects else Code.PLACEMENT_RULE
        return code.because(message, nodes_with_room=nodes)

    def _limited(self, act: str) -> Reason | None:
        limits = {name: cap for name, cap in self._standing.policy.limits.items() if name not in ("evictions", "moves")}
        if not limits:
            return None
        stated = joined(f"{name} {number(cap)}" for name, cap in limits.items())
        return Code.OVER_LIMIT.because(f"It would fit, but {act} would pass the limits: {stated}.", limits=limits)

    def _not_worth_it(self, job: Job, opening: str, price: float | None) -> Reason:
        weights = self._standing.policy.weights
        worth = job.value or weights.waiting * self._standing.weight(job)
        what = "its value" if job.value else "what its waiting costs"
        message = f"{opening}, but no way was found to run it that is worth {what}, {number(worth)}."
        message += f" The cheapest of those nodes costs {number(price)} an hour." if price else ""
        return Code.NOT_WORTH_IT.because(message, worth=worth, lowest_price=price)

    def _out_of_time(self, need: Need, lower: Flags) -> Reason:
        jobs, _ = self._roster.named(lower, first=self._roster.on(need.nodes))
        message = f"It would fit in place of jobs that it outranks, such as {names(jobs[:1])}"
        message += ", but the search ran out of time before it settled whether they can give way."
        return Code.OUT_OF_TIME.because(message, jobs=jobs)

    @cached_property
    def _allowances(self) -> Allowances:
        return Allowances(self._standing, self._decisions, self._roster)
