"""A reader that adds what has been learned to each reading."""

import heapq
import logging
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import NamedTuple

from instances.bulk import revised
from instances.collector import collector_paused
from instances.expected import Expected
from instances.importers.kubernetes.objects import Object, Objects, uid_of
from instances.importers.kubernetes.reader import Holds, Reader
from instances.importers.kubernetes.reading import Fields, Reading
from instances.importers.kubernetes.settings import Settings
from instances.importers.kubernetes.timing import RUNNING_STEP
from instances.importers.kubernetes.work.endings import can_finish, started
from instances.importers.kubernetes.work.kinds import kind_of
from instances.instance import Instance
from instances.jobs import Job
from optimizer.learn.filling import predicted
from optimizer.learn.runtimes import RuntimeModel

_MOST_RENEWED = 1000  # in one epoch, so that a new model does not hold one up

log = logging.getLogger(__name__)


class Knowledge(NamedTuple):
    model: RuntimeModel | None = None  # a usable one
    expected: tuple[Expected, ...] = ()


@dataclass(slots=True)
class _Prediction:
    basis: object  # what of the job it was made from
    model: RuntimeModel
    made: float
    until: float
    times: Fields
    left: Fields
    source: Job | None = None
    filled: Job | None = None

    def written_into(self, job: Job) -> Job:
        """The same object for the same job, which the journal then need not write out again."""
        if job is not self.source or self.filled is None:
            running = {"running": revised(job.running, **self.left)} if job.running and self.left else {}
            self.source, self.filled = job, revised(job, **self.times, **running) if self.times else job
        return self.filled


class InformedReader(Reader):
    """Every reading of one epoch has the same `knowledge`, so a plan is checked again by the figures that made it."""

    def __init__(self, settings: Settings, scheduler_name: str) -> None:
        super().__init__(settings, scheduler_name)
        self.knowledge = Knowledge()
        self._predictions: dict[str, _Prediction] = {}  # by job
        self._hardware: object = None
        self._last: object = None
        self._fault = ""

    def read(
        self, objects: Objects, now: float, holds: Holds = MappingProxyType({}), without_nodes: Collection[str] = ()
    ) -> Reading:
        reading = super().read(objects, now, holds, without_nodes)
        try:
            with collector_paused():
                informed = self._informed(reading, now)
        except Exception as error:  # what has been learned is never worth an epoch
            if (fault := str(error).partition("\n")[0]) != self._fault:
                log.warning("Planning without predictions or a forecast, which can't be applied: %s", fault)
            self._fault = fault
            return reading
        self._fault = ""
        return informed

    def _informed(self, reading: Reading, now: float) -> Reading:
        instance, (model, expected) = reading.instance, self.knowledge
        filled = self._filled(reading, model, now) if model else {}
        if not (filled or expected):
            return reading
        jobs = tuple(filled.get(job.name, job) for job in instance.jobs)
        informed = instance.model_copy(update={"jobs": jobs, "expected": expected})
        return replace(reading, instance=informed, predicted=frozenset(filled))

    def _filled(self, reading: Reading, model: RuntimeModel, now: float) -> dict[str, Job]:
        instance = reading.instance
        if (hardware := _hardware(instance)) != self._hardware:
            self._predictions, self._hardware = {}, hardware
        before, self._predictions, new = self._predictions, {}, []
        for job in instance.jobs:
            if job.runtime is not None:
                continue
            known, pods = before.get(job.name), reading.pods[job.name]
            if known and (known.source is job or known.basis == _basis(job, pods)):
                self._predictions[job.name] = known
            elif self._is_batch_work(job, pods):
                new.append(job)
        jobs = instance.jobs_by_name
        if wanted := [*new, *(jobs[name] for name in self._due(model, now))]:
            self._predict(wanted, reading, model, now)
        return {name: each.written_into(jobs[name]) for name, each in self._predictions.items() if each.times}

    def _due(self, model: RuntimeModel, now: float) -> list[str]:
        """The oldest of those that time or a new model has overtaken. None in an epoch's further readings."""
        if (model, now) == self._last:
            return []
        self._last = model, now
        due = [name for name, each in self._predictions.items() if each.until <= now or each.model is not model]
        return heapq.nsmallest(_MOST_RENEWED, due, key=lambda name: self._predictions[name].made)

    def _is_batch_work(self, job: Job, pods: Sequence[Object]) -> bool:
        ours = bool(pods) and pods[0]["spec"].get("schedulerName") == self.scheduler_name
        return ours and not (job.running and job.running.exiting) and any(map(can_finish, pods))

    def _predict(self, jobs: Sequence[Job], reading: Reading, model: RuntimeModel, now: float) -> None:
        """What is left of a run is worked out again as often as it is for one that states its length."""
        pods = [reading.pods[job.name] for job in jobs]
        starts = [min(filter(None, map(started, each)), default=None) for each in pods]
        elapsed = [0.0 if start is None else float(max(0, math.floor(now - start))) for start in starts]
        likenesses = [revised(job, **kind_of(each)) for job, each in zip(jobs, pods, strict=True)]
        answers = predicted(likenesses, reading.instance, model, elapsed)
        for job, own, start, ran, answer in zip(jobs, pods, starts, elapsed, answers, strict=True):
            until = now + min(RUNNING_STEP, max(1.0, ran)) if job.running and start else math.inf
            times = _given(answer, "runtime", "runtime_upper")
            left = _given(answer.running, "remaining", "remaining_upper") if answer.running else {}
            self._predictions[job.name] = _Prediction(_basis(job, own), model, now, until, times, left)


def _basis(job: Job, pods: Sequence[Object]) -> object:
    starts = ((pod.get("status") or {}).get("startTime") for pod in pods)
    place = job.running and (job.running.replicas, job.running.exiting, *starts)
    return uid_of(pods[0]), job.replicas, job.queue, job.gpu_types, place


def _hardware(instance: Instance) -> object:
    """A run time by GPU type rules out the types that it lacks, so it must be made again when one comes."""
    return instance.gpu_types, {node.gpu_type for node in instance.nodes if node.gpus}


def _given(model: object, *fields: str) -> Fields:
    return {name: value for name in fields if (value := getattr(model, name)) is not None}
