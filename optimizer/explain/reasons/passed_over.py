"""Why a job was passed over although it has room, or would have in place of jobs that it outranks."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from formulations.problem import Flags
from instances.jobs import Job
from instances.plan import Reason
from optimizer.explain.reasons import neighbours
from optimizer.explain.reasons.codes import Code
from optimizer.explain.reasons.needs import Need, anywhere
from optimizer.explain.reasons.scene import Scene
from optimizer.explain.reasons.victims import Allowances
from optimizer.explain.words import counted, joined, names, number


class PassedOver:
    def __init__(self, scene: Scene, settled: bool) -> None:
        self._scene, self._settled = scene, settled
        self._standing, self._roster = scene.standing, scene.roster

    def reason(self, job: Job, need: Need) -> Reason:
        displaced, victims = self._scene.outranked(job)
        staying = self._scene.now.jobs & ~displaced

        def enough(evicted: Flags) -> bool:
            return self._scene.clears(job, need, self._scene.now.with_only(staying & ~evicted))

        if self._scene.clears(job, need, self._scene.now):
            return self._left_out(job, need)
        reason = None
        if (displaced | victims).any() and enough(victims) and not self._scene.only_spend_bars(job, need):
            if not job.may_preempt:
                reason = self._polite(job, need, staying, victims)
            elif victims.any() and not enough(np.zeros_like(victims)):
                reason = self._not_evicting(job, victims & staying, enough)
            if not reason and not self._settled:
                reason = self._out_of_time(need, displaced | victims & staying)
        return reason or self._scene.obstacle(job, need) or self._left_out(job, need)

    def _polite(self, job: Job, need: Need, staying: Flags, victims: Flags) -> Reason | None:
        """The room of those that this plan evicts for others is not its to take either."""
        optional = self._roster.optional
        if self._scene.clears(job, need, self._scene.now.with_only((staying | victims) & ~(victims & optional))):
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
        stand, roomy = self._standing, anywhere(need.seats(self._scene.now.room))
        has_room = f"It has room on {counted(nodes := int(np.count_nonzero(roomy)), 'node')}"
        if job.value or "waiting" not in stand.policy.ranking:
            return self._not_worth_it(job, has_room, float(self._scene.layout.price[roomy].min()))
        if not self._settled:
            message = f"{has_room}, but the search ran out of time before it placed it or proved that it can't."
            return Code.OUT_OF_TIME.because(message, nodes_with_room=nodes)
        suspects = neighbours.entangling(self._scene.now, job, need)
        held = stand.reserved and any(roomy[self._scene.layout.index[node]] for node in stand.reserved.spare)
        if not suspects and not held and (reason := self._limited("starting")):
            return reason
        also = ["the reservation"] * bool(held) + ["the policy's limits"] * bool(stand.policy.absolute_limits)
        message = f"{has_room}, but no placement there satisfies {joined([*suspects, *also]) or 'all its rules'}."
        code = Code.HELD_BY_RESERVATION if held and not suspects else Code.PLACEMENT_RULE
        return code.because(message, nodes_with_room=nodes)

    def _limited(self, act: str) -> Reason | None:
        limits = {
            name: cap
            for name, cap in self._standing.policy.absolute_limits.items()
            if name not in ("evictions", "moves")
        }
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
        return Allowances(self._standing, self._scene.decisions, self._roster)
