"""The part of the reasons that no plan changes."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from formulations.problem import Flags, Floats
from formulations.standing import Standing
from formulations.standing.shapes import conditions
from instances.jobs import Job
from instances.plan import Reason
from optimizer.explain.reasons.layout import Layout
from optimizer.explain.reasons.needs import Need, Part, to_repair, to_start
from optimizer.explain.reasons.never import never_fits, ruled_out
from optimizer.explain.reasons.room import Room

_ROOMS_KEPT = 6


@dataclass(frozen=True, eq=False)
class Choice:
    """The nodes that suit a replica. Replicas that ask for the same have the very same choice."""

    suitable: Flags
    count: int
    ruled_out: dict[str, int]


class Backdrop:
    def __init__(self, standing: Standing) -> None:
        self._standing = standing
        self._needs: dict[Hashable, Need] = {}
        self._of_job: dict[str, tuple[Need, int]] = {}
        self._peers: dict[Hashable, int] = {}
        self._choices: dict[Hashable, Choice] = {}
        self._of_part: dict[Part, Choice] = {}
        self._rooms: dict[bytes, Room] = {}
        self._never: dict[Need, Reason | None] = {}

    @cached_property
    def layout(self) -> Layout:
        return Layout(self._standing)

    @cached_property
    def empty(self) -> Room:
        return Room(self.layout, self.layout.capacity, np.zeros(len(self.layout.device_node)))

    def room(self, free: dict[str, Floats], fill: Floats) -> Room:
        """One that is the same as a recent one, as it often is before a plan's starts, has that one's answers."""
        key = np.concatenate([*free.values(), fill]).tobytes()
        room = self._rooms[key] = self._rooms.pop(key) if key in self._rooms else Room(self.layout, free, fill)
        if len(self._rooms) > _ROOMS_KEPT:
            del self._rooms[next(iter(self._rooms))]
        return room

    def need(self, job: Job) -> Need:
        return self.peers(job)[0]

    def peers(self, job: Job) -> tuple[Need, int]:
        """Its need, and a number that it shares with the jobs that have that need, its rank and its queue."""
        if (found := self._of_job.get(job.name)) is None:
            need = to_repair(self._standing, self.layout, job) if job.running else self._to_start(job)
            key = (need, job.queue, job.priority, self._standing.guaranteed.get(job.name, False), job.value is None)
            found = self._of_job[job.name] = need, self._peers.setdefault(key, len(self._peers))
        return found

    def _to_start(self, job: Job) -> Need:
        suitable = self._standing.suitable(job)
        if (key := (self._standing.shapes[job.name], id(suitable))) not in self._needs:
            self._needs[key] = to_start(self._standing, self.layout, job, suitable)
        return self._needs[key]

    def never(self, job: Job, need: Need) -> Reason | None:
        if need not in self._never:
            self._never[need] = never_fits(self._standing, job, need, self.empty)
        return self._never[need]

    def choice(self, job: Job, need: Need, part: Part) -> Choice:
        if part not in self._of_part:
            # A pending job's caps are pooled.
            key = part if job.running else (id(part.node_cap), self.layout.demand(part.role), conditions(part.role))
            if key not in self._choices:
                suitable, removed = part.node_cap > 0, ruled_out(self._standing, job, part, need)
                self._choices[key] = Choice(suitable, int(np.count_nonzero(suitable)), removed)
            self._of_part[part] = self._choices[key]
        return self._of_part[part]
