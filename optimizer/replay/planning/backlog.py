"""The jobs that wait, in lines of like ones, kept up to date so that a deep queue costs no more than a short one."""

import math
from bisect import bisect_left, insort
from collections.abc import Hashable, Iterator
from itertools import takewhile
from typing import NamedTuple

from formulations.standing.shapes import shape_key
from formulations.standing.times import HOUR
from instances.jobs import Job
from instances.policy import Policy
from optimizer.replay.planning.needs import Need
from optimizer.replay.scene import JobState, Scene

_Entry = tuple[float, int, str]  # what it is sorted by, the job's order of arrival, and its name


class Likeness(NamedTuple):
    """Jobs that agree in these compete for the same room on the same terms, their times and wishes aside."""

    need: Need
    too_risky: tuple[int, ...]
    priority: int
    weight: float | None
    queue: str | None
    may_preempt: bool
    preemptible: bool


class Line:
    """Like pending jobs, in each of the orders in which a plan might favour them."""

    def __init__(self) -> None:
        self._entries: dict[str, list[_Entry]] = {}
        # The oldest, the shortest, and by the latest start on time: by the upper time, and by a likely one below it.
        self._orders: tuple[list[_Entry], ...] = [], [], [], []

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, state: JobState, seconds: float, upper: float) -> None:
        job = state.job
        due = math.inf if job.deadline is None or not job.sla_weight else job.deadline
        keys = [state.arrived - job.waited, seconds, due - upper] + [due - seconds] * (seconds < upper)
        self._entries[job.name] = [(by, state.order, job.name) for by in keys]
        for order, entry in zip(self._orders, self._entries[job.name], strict=False):
            insort(order, entry)

    def remove(self, name: str) -> None:
        for order, entry in zip(self._orders, self._entries.pop(name), strict=False):
            del order[bisect_left(order, entry)]

    def foremost(self, count: int, now: float) -> list[str]:
        """That many each of the oldest, the shortest, the most urgent that can be on time, and those that cannot."""
        if len(self) <= count:
            return list(self._entries)
        oldest, shortest, *by_due = self._orders
        urgent = []
        for due in by_due:
            late = bisect_left(due, (now,))
            urgent += [entry for entry in due[max(late - count, 0) : late + count] if entry[0] < math.inf]
        return list({name: None for _, _, name in (*oldest[:count], *shortest[:count], *urgent)})


class Backlog:
    def __init__(self, scene: Scene, policy: Policy) -> None:
        self._scene, self._policy = scene, policy
        self._needs: dict[Hashable, Need] = {}
        self._waiting: dict[str, float] = {}  # since when
        self._entangled: set[str] = set()
        self.lines: dict[Likeness, Line] = {}
        self.likeness: dict[str, Likeness] = {}  # of every job that is pending or running
        self.preemptible: set[str] = set()
        for state in scene.running.values():
            self._meet(state)

    def update(self, placed: list[str]) -> None:
        """Catches up with the scene. Since the last time, the jobs in `placed` have been given room."""
        scene = self._scene
        for name in placed:
            self._leave(name)
        joined = takewhile(lambda state: state.name not in self._waiting, reversed(scene.pending.values()))
        for state in reversed(list(joined)):
            self._join(state)
        if len(self._waiting) != len(scene.pending):  # someone else has placed or dropped a job
            for name in self._waiting.keys() - scene.pending.keys():
                self._leave(name)
            for state in [state for name, state in scene.pending.items() if name not in self._waiting]:
                self._join(state)
        for state in scene.ended:
            self.likeness.pop(state.name, None)
            self.preemptible.discard(state.name)
            self._entangled.discard(state.name)

    def entangled(self) -> Iterator[JobState]:
        """The jobs present whose choices or rules reach beyond the nodes that they might take."""
        scene = self._scene
        return filter(None, (scene.running.get(name) or scene.pending.get(name) for name in self._entangled))

    def _join(self, state: JobState) -> None:
        likeness, self._waiting[state.name] = self._meet(state), state.queued
        seconds = likeness.need.least_hours(state.job) * HOUR * state.left(self._scene.now)
        upper = seconds
        if state.job.runtime_upper is not None:
            upper = likeness.need.least_hours(self._scene.job_now(state), upper=True) * HOUR
        self.lines.setdefault(likeness, Line()).add(state, seconds, upper)

    def _leave(self, name: str) -> None:
        if self._waiting.pop(name, None) is not None:
            line = self.lines[self.likeness[name]]
            line.remove(name)
            if not line:
                del self.lines[self.likeness[name]]

    def _meet(self, state: JobState) -> Likeness:
        job = self._scene.job_now(state) if state.done and not state.replicas else state.job
        if (need := self._needs.get(key := shape_key(job))) is None:
            need = self._needs[key] = Need(self._scene, state.job, self._policy)
        if _is_entangled(job, need) or not all(state.replicas):
            self._entangled.add(job.name)
        if job.preemptible:
            self.preemptible.add(job.name)
        terms = job.priority, job.weight, job.queue, job.may_preempt, job.preemptible
        likeness = self.likeness[job.name] = Likeness(need, need.too_risky(job), *terms)
        return likeness


def is_flexible(state: JobState) -> bool:
    """A plan may change it while it runs, or has more to choose than where it goes."""
    job = state.job
    return bool(job.elastic or job.value or (job.movable and state.replicas) or not all(state.replicas))


def _is_entangled(job: Job, need: Need) -> bool:
    rules = job.near or job.apart or job.spread
    return bool(rules or job.roles or job.elastic or job.value or job.movable or (need.shares and job.replicas > 1))
