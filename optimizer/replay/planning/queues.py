"""Queues' maximums and fair shares, which depend on all the jobs, carried over to an excerpt of the epoch."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from formulations.standing.evenness import FairShare, Vector, shared_out
from instances.bulk import revised
from instances.instance import Instance, columns_of
from instances.quotas import Queue
from optimizer.replay.planning.backlog import Backlog
from optimizer.replay.scene import NodeState, Scene

_Amounts = dict[str | None, Vector]  # by queue


class Accounts:
    """What each queue holds at this moment."""

    def __init__(self, scene: Scene, backlog: Backlog) -> None:
        self._scene, self._backlog, self._queues = scene, backlog, scene.instance.queues
        self._running = Counter(map(backlog.likeness.__getitem__, scene.running) if self._queues else ())
        self._held = _amounts()
        for likeness, count in self._running.items():
            self._held[likeness.queue] += count * likeness.need.amounts

    def quota_left(self) -> dict[str, float]:
        return {name: each.max - self._held[name][2] for name, each in self._queues.items() if each.max is not None}

    def queues_for(self, shown: list[str]) -> dict[str, Queue]:
        """For an excerpt in which only these running jobs have their queues."""
        if all(queue.max is None for queue in self._queues.values()):
            return self._queues
        elsewhere = self._elsewhere(shown)
        return {
            name: queue if queue.max is None else revised(queue, max=max(queue.max - elsewhere[name][2], 0.0))
            for name, queue in self._queues.items()
        }

    def fair_share(self, excerpt: Instance) -> FairShare | None:
        """The whole epoch's. None while there is enough for all, when no plan is unfair."""
        scene, lines = self._scene, self._backlog.lines
        if not self._queues:
            return None
        counted = np.flatnonzero(scene.usable & (scene.state <= NodeState.UP))
        gpus = np.array(columns_of(scene.instance)[0].column("gpus"))[counted].sum()
        total = np.array([*1000 * scene.capacity[counted, :2].sum(axis=0), gpus])
        demand, fixed = _amounts(), _amounts()
        for likeness, line in lines.items():
            if likeness.queue and likeness.need.admitted(likeness.too_risky)[counted].any():
                demand[likeness.queue] += len(line) * likeness.need.amounts
        for queue, held in self._held.items():
            demand[queue] += held
        if np.all(sum(demand.values()) <= total) and all(queue.weight for queue in self._queues.values()):
            return None
        top = max((likeness.priority for likeness in lines if likeness.may_preempt), default=-np.inf)
        for likeness, count in self._running.items():
            if not (likeness.preemptible and likeness.priority < top):
                fixed[likeness.queue] += count * likeness.need.amounts
        whole, present = shared_out(self._queues, total, demand, fixed, self._held[None]), excerpt.jobs
        entitlements = {job.queue: whole.entitlements[job.queue] for job in present if job.queue}
        elsewhere = self._elsewhere([job.name for job in present if job.name in scene.running])
        return replace(whole, entitlements=entitlements, elsewhere={name: elsewhere[name] for name in entitlements})

    def _elsewhere(self, shown: list[str]) -> _Amounts:
        elsewhere = _amounts()
        elsewhere.update(self._held)
        for likeness in map(self._backlog.likeness.__getitem__, shown):
            elsewhere[likeness.queue] = elsewhere[likeness.queue] - likeness.need.amounts
        return elsewhere


def _amounts() -> _Amounts:
    return defaultdict(lambda: np.zeros(3))
