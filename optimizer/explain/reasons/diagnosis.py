"""Pools the waiting jobs, so that those that are alike are diagnosed once."""

from collections.abc import Hashable
from operator import attrgetter

from formulations.standing import standing
from instances.collector import collector_paused
from instances.columns import fields_of
from instances.instance import Instance
from instances.jobs import Job
from instances.plan import Decisions, Reason
from optimizer.explain.reasons.backdrop import Backdrop
from optimizer.explain.reasons.needs import Need
from optimizer.explain.reasons.passed_over import PassedOver
from optimizer.explain.reasons.scene import Scene


def waiting_reasons(
    instance: Instance, decisions: Decisions, *, settled: bool, backdrop: Backdrop | None = None
) -> dict[str, Reason]:
    """For each pending job not placed and each damaged gang left as it is. `settled`: the tiers are proved."""
    stand = standing(instance)
    served = set(fields_of((*decisions.placements, *decisions.resizes, *decisions.evictions), "job")[0])
    damaged = {name: job for name, job in stand.flexible.items() if job.damaged}
    waiting = [job for name, job in (stand.pending | damaged).items() if name not in served]
    if not waiting:
        return {}
    with collector_paused():
        diagnosis = Diagnosis(Scene(stand, decisions, backdrop), settled)
        by_rank = sorted(waiting, key=attrgetter("priority"))  # Jobs of one rank look at the same rooms.
        found = {job.name: diagnosis.reason(job) for job in by_rank}
        return {job.name: found[job.name] for job in waiting}


class Diagnosis:
    def __init__(self, scene: Scene, settled: bool) -> None:
        self._scene, self._passed_over = scene, PassedOver(scene, settled)
        self._by_need: dict[Hashable, Reason | None] = {}
        self._by_job: dict[Hashable, Reason] = {}

    def reason(self, job: Job) -> Reason:
        stand = self._scene.standing
        need, key = self._scene.backdrop.peers(job)
        if key not in self._by_need:
            self._by_need[key] = self._for_want_of_room(job, need)
        if reason := self._by_need[key]:
            return reason
        rules = repr((job.near, job.apart, job.spread)) if job.near or job.apart or job.spread else None
        times = stand.reserved and job.name
        own = (key, rules, times, job.profile, job.may_preempt, job.value, job.weight, *job.labels.items())
        if own not in self._by_job:
            self._by_job[own] = self._passed_over.reason(job, need)
        return self._by_job[own]

    def _for_want_of_room(self, job: Job, need: Need) -> Reason | None:
        """None if it would fit with every job gone that it outranks."""
        scene = self._scene
        if need.fits(scene.without_outranked(job).room):
            return None
        once_fitted = need.fits(scene.now.before_starts.room)
        never = None if once_fitted else scene.backdrop.never(job, need)
        return never or scene.obstacle(job, need)
