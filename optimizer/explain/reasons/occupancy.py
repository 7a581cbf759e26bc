"""The cluster with some of a roster's jobs on it."""

from functools import cached_property

import numpy as np

from formulations.problem import Flags, Floats
from optimizer.explain.reasons.backdrop import Backdrop
from optimizer.explain.reasons.room import Room
from optimizer.explain.reasons.roster import Roster

_VARIANTS_KEPT = 8


class Occupancy:
    def __init__(self, backdrop: Backdrop, roster: Roster, jobs: Flags) -> None:
        self.roster, self.layout, self.jobs = roster, roster.layout, jobs
        self._backdrop = backdrop
        self._variants: dict[bytes, Occupancy] = {}
        self._queue_gpus: dict[str, Floats] = {}

    def without(self, jobs: Flags) -> "Occupancy":
        return self.with_only(self.jobs & ~jobs)

    def with_only(self, jobs: Flags) -> "Occupancy":
        if (key := jobs.tobytes()) == self.jobs.tobytes():
            return self
        if key not in self._variants:
            if len(self._variants) == _VARIANTS_KEPT:
                self._variants.clear()
            self._variants[key] = Occupancy(self._backdrop, self.roster, jobs)
        return self._variants[key]

    @cached_property
    def started(self) -> Flags:
        return self.jobs & self.roster.started

    @cached_property
    def before_starts(self) -> "Occupancy":
        return self.without(self.roster.started)

    @cached_property
    def room(self) -> Room:
        roster, layout = self.roster, self.layout
        here = self.jobs[roster.job]
        free = {}
        for resource, capacity in layout.capacity.items():
            demand = np.array([role.demand.get(resource, 0) for role in roster.roles], float)[roster.role]
            free[resource] = capacity - np.bincount(roster.node, demand * here, len(capacity))
        taken = (roster.take.clip(max=1) * here)[roster.holder]
        return self._backdrop.room(free, np.bincount(roster.device, taken, len(layout.device_node)).astype(float))

    def replicas(self, jobs: Flags) -> Floats:
        """On each node."""
        roster = self.roster
        return np.bincount(roster.node, (self.jobs & jobs)[roster.job], len(self.layout.names)).astype(float)

    def sharers(self, jobs: Flags) -> Floats:
        """On each device."""
        roster = self.roster
        counted = (self.jobs & jobs)[roster.job[roster.holder]] & roster.is_share
        return np.bincount(roster.device, counted, len(self.layout.device_node)).astype(float)

    def queue_gpus(self, queue: str) -> Floats:
        """By GPU type."""
        if queue not in self._queue_gpus:
            roster, layout = self.roster, self.layout
            taken = roster.take * (self.jobs & (roster.queues == queue))[roster.job]
            self._queue_gpus[queue] = np.bincount(layout.gpu_type[roster.node], taken, len(layout.types)).astype(float)
        return self._queue_gpus[queue]
