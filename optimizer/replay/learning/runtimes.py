"""Gives predicted run times to the jobs that state none. True times are never read: only the work seen to be done."""

import heapq
import math
from collections.abc import Iterator
from itertools import takewhile

from formulations.standing import standing
from formulations.standing.times import HOUR, finishes
from instances.bulk import revised
from instances.errors import counted
from instances.jobs import Job
from optimizer.learn.filling import Hardware, run_times
from optimizer.replay.engine.gangs import Gangs
from optimizer.replay.engine.life import Life
from optimizer.replay.learning.sources import Guess, Sources
from optimizer.replay.scene import JobState


class Runtimes:
    """A job is predicted when it arrives, when it waits again, and whenever it outlives its last prediction."""

    def __init__(self, gangs: Gangs, sources: Sources) -> None:
        self._gangs, self._scene, self._sources = gangs, gangs.scene, sources
        instance = gangs.scene.instance
        types = dict.fromkeys(node.gpu_type for node in instance.nodes if node.gpu_type)
        self._speeds = {name: instance.gpu_types[name].speed if name in instance.gpu_types else 1.0 for name in types}
        self._hardware = Hardware(instance)
        self._worst_rate = max((node.interruptions_per_hour for node in instance.nodes), default=0.0)
        self._stints: dict[tuple[str, bool], int] = {}  # in which each job was last met, waiting and running
        self._medians: dict[str, float] = {}  # of the whole job, at speed 1
        self._reviews: list[tuple[float, int, str]] = []  # a heap: when a running job outlives it, and in which stint
        self._unpredicted, self._barred = set[str](), set[str]()
        self._last = -math.inf  # when it last advised

    def advise(self) -> None:
        scene, lives = self._scene, self._gangs.lives
        for state in scene.ended:
            self._learn(lives[state.name])
        joined, started = self._newly(scene.pending, running=False), self._newly(scene.running, running=True)
        due = {life.state.name: life for life in (*joined, *self._outlived())}
        for life in started:
            if life.state.name in self._medians and life.state.done_by(scene.now) < 1:
                self._review_later(life)
            else:
                due[life.state.name] = life
        self._predict(list(due.values()))
        self._last = scene.now

    def _predict(self, lives: list[Life]) -> None:
        guesses = self._sources.guesses([life.given for life in lives], list(map(self._worked, lives))) if lives else ()
        for life, guess in zip(lives, guesses, strict=True):
            self._tell(life, guess)
            self._review_later(life)

    def notes(self) -> Iterator[str]:
        untold = sum(_states_none(life) for life in self._gangs.lives.values())
        assumed = f"so {self._scene.instance.policy.runtime:,.0f} s was assumed"
        if not untold:
            yield "no run time was predicted, since every job states its own"
            return
        if self._unpredicted:
            jobs = f"{len(self._unpredicted):,} of {counted(untold, 'job')}"
            yield f"{jobs} had no predicted run time on arrival, {assumed}"
        if self._barred:
            jobs = counted(len(self._barred), "job")
            yield f"a predicted run time was set aside for {jobs}: interruptions would have ruled out every node"
        yield from self._sources.notes()

    def _newly(self, states: dict[str, JobState], *, running: bool) -> list[Life]:
        """Those that state no run time, of the ones that have joined since last time. They are the last."""
        lives = map(self._gangs.lives.__getitem__, reversed(states))
        new = list(takewhile(lambda life: self._stints.get((life.state.name, running)) != life.stint, lives))
        self._stints.update(((life.state.name, running), life.stint) for life in new)
        return list(filter(_states_none, reversed(new)))

    def _outlived(self) -> Iterator[Life]:
        while self._reviews and self._reviews[0][0] <= self._scene.now:
            _, stint, name = heapq.heappop(self._reviews)
            if (life := self._gangs.lives[name]).stint == stint:
                yield life

    def _review_later(self, life: Life) -> None:
        state, now = life.state, self._scene.now
        if (due := now + max(state.remaining(now), self._scene.epoch_length / 2)) < math.inf:
            heapq.heappush(self._reviews, (due, life.stint, state.name))

    def _worked(self, life: Life) -> float:
        """Seconds at speed 1. Work that was lost still shows that the job is at least that long."""
        whole = self._medians.get(life.state.name, self._scene.instance.policy.runtime)
        return max(life.state.done_by(self._scene.now), life.furthest) * whole

    def _learn(self, life: Life) -> None:
        name = life.state.name
        if not life.inherited:  # of which only the last part was seen
            seconds = life.state.done * self._scene.seconds_on(life.state.job.runtime, life.gpu_type)
            speed = self._speeds.get(life.gpu_type or "", 1.0)
            self._sources.observe(life.given, life.gpu_type, seconds, life.end or 0.0, speed)
        self._medians.pop(name, None)
        self._stints.pop((name, True), None)
        self._stints.pop((name, False), None)

    def _tell(self, life: Life, guess: Guess | None) -> None:
        name = life.state.name
        if guess is None:
            if not life.stint and life.state.arrived > self._last:
                self._unpredicted.add(name)
            return
        times = run_times(guess.median, guess.upper, self._hardware.speeds(life.given, guess.speeds))
        job = revised(life.given, **times)
        if self._could_finish(job):
            self._medians[name] = guess.median
            self._gangs.restate(life, job)
        else:
            self._barred.add(name)

    def _could_finish(self, job: Job) -> bool:
        """A guess must not keep a job from starting at all, as a long one would if it has only spot nodes."""
        on_type = self._scene.seconds_on
        slowest = max(on_type(job.runtime, name) for name in (*self._speeds, None)) / HOUR
        if finishes(job, slowest, self._worst_rate * job.replicas):
            return True
        basis = standing(self._scene.instance.model_copy(update={"jobs": (job,)}))
        fitting = basis.admission.fitting(basis.shapes[job.name])
        nodes = [kind.node for by_role in fitting.values() for kinds in by_role for kind in kinds]
        return not nodes or any(
            finishes(job, on_type(job.runtime, node.gpu_type) / HOUR, node.interruptions_per_hour * job.replicas)
            for node in nodes
        )


def _states_none(life: Life) -> bool:
    return life.given.runtime is None and life.given.runtime_upper is None and not life.states_remaining
