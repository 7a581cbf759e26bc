"""Jobs and their run times from successive epochs, none of which records when a job ended."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from instances.cluster import Node
from instances.errors import InputError, counted
from instances.importers.traces.saved import Snapshot
from instances.importers.traces.trace import Entry, Gathering, Trace
from instances.instance import Instance
from instances.jobs import Job

_SPARSE: dict[str, Any] = {"mode": "json", "by_alias": True, "exclude_defaults": True}
_OF_THE_MOMENT = {"running", "promised", "waited"}
_TABLES = {"gpu_types", "datasets", "images", "slowdowns", "queues"}


@dataclass
class _Life:
    """One job, followed from epoch to epoch. Times are Unix times."""

    job: Job
    first_seen: float
    last_seen: float
    started: float | None = None
    due_to_end: float | None = None
    gpu_type: str | None = None
    speed: float = 1.0
    running: bool = False
    restarted: bool = False

    def see(self, job: Job, epoch: Snapshot) -> None:
        self.last_seen = epoch.time
        if job.running is None:
            self.restarted |= self.running
            self.started = self.due_to_end = None
            if node := epoch.instance.nodes_by_name.get(epoch.started.get(job.name, "")):
                self.started = epoch.time
                self._note_speed(node, epoch.instance)
        else:
            self.started = epoch.time if self.started is None else self.started
            self.due_to_end = None if job.running.remaining is None else epoch.time + job.running.remaining
            if not self.running and (replica := next(filter(None, job.running.replicas), None)):
                self._note_speed(epoch.instance.nodes_by_name[replica.node], epoch.instance)
        self.running = job.running is not None

    def _note_speed(self, node: Node, instance: Instance) -> None:
        self.gpu_type, kind = node.gpu_type, instance.gpu_types.get(node.gpu_type or "")
        self.speed = node.cpu_speed if not self.job.uses_gpus else kind.speed if kind else 1.0

    def as_runtime(self, seconds: float) -> float | dict[str, float]:
        """A time on the nodes where it ran, in the form of its `runtime`."""
        if not isinstance(stated := self.job.runtime, dict):
            return round(seconds * self.speed, 3)
        there = stated.get(self.gpu_type or "") or min(stated.values())
        return {kind: round(seconds * (time / there if there else 1), 3) for kind, time in stated.items()}

    def stated_seconds(self, default: float) -> float:
        if isinstance(stated := self.job.runtime, dict):
            return stated.get(self.gpu_type or "", min(stated.values()))
        return (stated if isinstance(stated, float | int) else default) / self.speed

    def entry(self, true_runtime: object) -> Entry:
        entry = self.job.model_dump(exclude=_OF_THE_MOMENT, **_SPARSE)
        if self.job.deadline is not None:
            entry["deadline"] = self.first_seen + self.job.deadline
        if self.job.never_ends and true_runtime is not None:
            del entry["runtime"]
        if self.job.running and self.job.running.remaining is not None and true_runtime is not None:
            entry["runtime"] = self.as_runtime(self.job.running.remaining)
        return entry | {"arrives": self.first_seen - self.job.waited, "true_runtime": true_runtime}


def rebuild(format: str, epochs: Iterable[Snapshot], notes: list[str]) -> Trace:
    """`notes` are the source's own, which it adds while it is read."""
    found, lives = Gathering(format), dict[str, _Life]()
    times: list[float] = []
    tables: dict[str, Entry] = {section: {} for section in _TABLES}
    largest: Instance | None = None
    for epoch in epochs:
        times.append(epoch.time)
        present = {job.name: job for job in epoch.instance.jobs if not (job.running and job.running.exiting)}
        for name in [name for name in lives if name not in present]:
            _add_ended(lives.pop(name), epoch.time, found)
        for name, job in present.items():
            lives.setdefault(name, _Life(job, epoch.time, epoch.time)).see(job, epoch)
        for section, table in epoch.instance.model_dump(include=_TABLES, **_SPARSE).items():
            tables[section] |= table
        if largest is None or len(epoch.instance.nodes) >= len(largest.nodes):
            largest = epoch.instance
    if largest is None:
        raise InputError("holds no epoch")
    for life in lives.values():
        _add_unended(life, largest.policy.runtime, found)
    for entry in found.jobs:
        entry["arrives"] = max(entry["arrives"], times[0])
    rebuilt = f"Rebuilt from {counted(len(times), 'epoch')} over {times[-1] - times[0]:,.0f} s."
    setting = largest.model_dump(exclude={"nodes", "jobs"}, **_SPARSE) | tables
    nodes = [node.model_dump(exclude={"closes_in"}, **_SPARSE) for node in largest.nodes]
    return replace(found.trace(rebuilt, *notes, origin=times[0]), nodes=nodes, setting=setting)


def _add_ended(life: _Life, gone: float, found: Gathering) -> None:
    if life.started is None:
        return found.remark("Skipped {} that left without being seen to start")
    if life.due_to_end is not None and life.due_to_end <= gone:
        found.remark("Guessed that {} ended when `remaining` ran out")
    else:
        found.remark("Guessed that {} ran until the first epoch without them")
    return _add(life, life.as_runtime(min(life.due_to_end or gone, gone) - life.started), found)


def _add_unended(life: _Life, default: float, found: Gathering) -> None:
    if life.job.never_ends:
        return _add(life, None, found)
    found.remark("Guessed from stated times how long {} would run after the last epoch")
    if life.started is None:
        return _add(life, default if life.job.runtime is None else life.job.runtime, found)
    end = life.due_to_end or max(life.last_seen, life.started + life.stated_seconds(default))
    return _add(life, life.as_runtime(end - life.started), found)


def _add(life: _Life, true_runtime: object, found: Gathering) -> None:
    if life.job.running:
        found.remark("Took {} first seen running to arrive then, with the work that was left")
    if life.restarted:
        found.remark("Counted only the last run of {} that had been stopped")
    found.add(life.entry(true_runtime))
