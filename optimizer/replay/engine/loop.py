"""Runs the clock: events as they fall due, and a decision at each epoch that follows a change."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple, Protocol

from formulations.standing.times import HOUR
from instances.errors import quote
from instances.instance import Instance
from optimizer.replay.engine.agenda import Agenda, Phase, instant
from optimizer.replay.engine.applying import apply, place
from optimizer.replay.engine.gangs import Gangs
from optimizer.replay.engine.life import is_endless
from optimizer.replay.engine.room import RefusedError
from optimizer.replay.engine.timeline import Timeline
from optimizer.replay.results import Ending
from optimizer.replay.scene import Scene, Scheduler

_DECISIONS_PER_REPORT = 50


class Progress(NamedTuple):
    """How far a replay is: simulated seconds, and the jobs that have ended out of all."""

    now: float
    done: int
    jobs: int


class Adviser(Protocol):
    """Brings what the scene predicts up to date, before each decision."""

    def advise(self) -> None: ...

    def notes(self) -> Iterable[str]: ...


class Engine:
    def __init__(self, instance: Instance, scheduler: Scheduler, *, epoch: float, seed: int, verify: bool) -> None:
        self.scene, self.agenda, self.timeline = Scene(instance, epoch), Agenda(epoch), Timeline(epoch)
        self.gangs = Gangs(self.scene, self.agenda, seed)
        self._instance, self._scheduler, self._verify = instance, scheduler, verify
        self.advisers: list[Adviser] = []
        self._next_epoch = 0.0  # the first in which nothing has been decided
        self._last_active = 0.0
        for stock_out in instance.replay.stock_outs:
            self.gangs.fleet.expect(stock_out)
        self._take_over()
        self._arrivals = sorted((job for job in instance.jobs if job.arrives), key=attrgetter("arrives"))[::-1]
        self._expect_arrival()

    def run(self, until: float | None, on_progress: Callable[[Progress], None] | None = None) -> Ending:
        agenda, jobs = self.agenda, self._instance.jobs
        if until is None and jobs and all(is_endless(job, job.true_runtime) for job in jobs):
            until = max(job.arrives for job in jobs) + self._instance.policy.horizon
        while True:
            decision = self._next_decision()
            if until is None and (ending := self._ending(decision)):
                break
            event = agenda.upcoming()
            time, phase = min(event, (decision, Phase.EPOCH))
            if until is not None and (time, phase) > (until, Phase.END):
                self._advance(until)
                ending = "until"
                break
            self._advance(time)
            if phase != Phase.EPOCH:
                agenda.run_next()
                continue
            self._decide()
            if on_progress and self.gangs.counts["decisions"] % _DECISIONS_PER_REPORT == 0:
                on_progress(Progress(time, self.gangs.counts["done"], len(jobs)))
        for name in self.scene.running:
            self.gangs.settle(self.gangs.lives[name])
        self.gangs.fleet.close_books(wait_for_releases=until is None)
        if on_progress:
            on_progress(Progress(agenda.now, self.gangs.counts["done"], len(jobs)))
        return ending

    def _take_over(self) -> None:
        """The jobs that are there at the start. One whose promise no longer fits simply waits."""
        for job in self._instance.jobs:
            if job.running:
                self.gangs.inherit(job)
            elif not job.arrives:
                self.gangs.arrive(job)
        for job in sorted((job for job in self._instance.jobs if job.promised), key=lambda job: -job.priority):
            with suppress(RefusedError):
                place(self.gangs, self.gangs.lives[job.name], job.promised.replicas if job.promised else ())

    def _expect_arrival(self) -> None:
        if self._arrivals:
            self.agenda.at(self._arrivals[-1].arrives, Phase.JOB, self._arrive)

    def _arrive(self) -> None:
        self.gangs.arrive(self._arrivals.pop())
        self._expect_arrival()

    def _next_decision(self) -> float:
        wanted = self.agenda.now if self.agenda.changed else max(self.scene.alarm, self.agenda.now)
        return max(self._next_epoch, self.agenda.epoch_from(wanted))

    def _ending(self, decision: float) -> Ending | None:
        """Jobs that wait are given up once nothing is left to happen, or none has started for `policy.horizon`."""
        now, fleet = self.agenda.now, self.gangs.fleet
        if self._arrivals or self.gangs.active or (self.scene.pending and fleet.stock_changes_to_come):
            self._last_active = math.inf
            return None
        if not self.scene.pending:
            return "finished"
        self._last_active = min(self._last_active, now)
        if decision == math.inf and fleet.booted_by <= now:
            return "stuck"
        last_decision = self._next_epoch - self.scene.epoch_length
        return "stuck" if last_decision - self._last_active > max(self._instance.policy.horizon, HOUR) else None

    def _advance(self, time: float) -> None:
        scene, fleet = self.scene, self.gangs.fleet
        if time > scene.now:
            spending = (fleet.price + fleet.fixed_price) / HOUR
            levels = (len(scene.pending), len(scene.running), fleet.gpus_up, fleet.gpus_held, spending)
            self.timeline.advance(time, levels, self.gangs.egress)
            scene.now = self.agenda.now = time

    def _decide(self) -> None:
        scene, agenda = self.scene, self.agenda
        for adviser in self.advisers:
            adviser.advise()
        epoch = scene.epoch() if self._verify else None
        agenda.changed, scene.alarm = False, math.inf
        self._next_epoch = agenda.epoch_from(instant(scene.now + scene.epoch_length / 2))
        decisions = self._scheduler.decide(scene)
        self.gangs.counts["decisions"] += 1
        scene.ended.clear()
        scene.changed_nodes.clear()
        try:
            apply(self.gangs, decisions)
        except RefusedError as error:
            raise RefusedError(f"scheduler {quote(self._scheduler.name)} at {scene.now:g} s: {error}") from None
        if epoch is not None:
            from optimizer.replay.engine.verifying import verify  # the checker is slow to import

            verify(epoch, decisions, scene)
