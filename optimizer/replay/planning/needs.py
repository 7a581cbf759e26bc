"""What a job asks of a node, worked out once for all the jobs that ask the same."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from formulations.problem import Flags, Floats, Ints
from formulations.standing import standing
from formulations.standing.times import finishes
from instances.devices import SHARE_TOLERANCE
from instances.jobs import Job
from instances.policy import Policy
from optimizer.replay.scene import Scene

_MANY = 2**20  # replicas of a job that asks for nothing
_SLACK = 1e-9  # free room is kept in doubles; this errs towards fitting, and the solver has the last word


class Room(NamedTuple):
    """By node, as in the `Scene`."""

    free: Floats
    free_gpus: Ints
    device_free: Floats


class Need:
    """The rules of admission are production's. The room is an upper bound: `within` and neighbours aside."""

    def __init__(self, scene: Scene, job: Job, policy: Policy) -> None:
        self._basis = basis = standing(scene.instance.model_copy(update={"jobs": (job,), "policy": policy}))
        self.shape = shape = basis.shapes[job.name]
        cluster, role, fitting = basis.cluster, shape.roles[0], basis.admission.fitting(shape)
        self._kinds = [kind for by_role in fitting.values() for kinds in by_role for kind in kinds]
        self._risky = [kind for kind in self._kinds if kind.node.interruptions_per_hour]
        self._types, self._admitted = list(fitting), dict[tuple[int, ...], Flags]()
        types = [node.gpu_type if shape.uses_gpus else None for node in scene.instance.nodes]
        self._type = np.array([self._types.index(each) if each in fitting else 0 for each in types], np.int64)
        self._kind, self._take = cluster.kind_index, np.array([role.take[each] for each in types])
        asked = enumerate(role.demand.get(name, 0) / 1000 for name in scene.resources)
        self._demand = [(column, amount) for column, amount in asked if amount]
        self.shares, self.replicas = role.shares, shape.size
        self.amounts = np.array([role.demand.get("cpu", 0), role.demand.get("memory", 0), role.gpus_asked]) * shape.size
        self.label_keys = frozenset(_label_keys(job))

    def too_risky(self, job: Job) -> tuple[int, ...]:
        """The kinds of node on which interruptions would not let this job finish."""
        if job.elastic or job.roles:
            return ()
        fatal = []
        for kind in self._risky:
            node = kind.node
            hours = self._basis.runtime(job, node.gpu_type if self.shape.uses_gpus else None)
            hours /= 1 if self.shape.uses_gpus else node.cpu_speed
            if not finishes(job, hours, node.interruptions_per_hour * self.replicas):
                fatal.append(kind.index)
        return tuple(fatal)

    def admitted(self, too_risky: tuple[int, ...]) -> Flags:
        """By node."""
        if too_risky not in self._admitted:
            kinds = [kind.index for kind in self._kinds if kind.index not in too_risky]
            self._admitted[too_risky] = np.isin(self._kind, kinds)
        return self._admitted[too_risky]

    def least_hours(self, job: Job, *, upper: bool = False) -> float:
        runtime = self._basis.runtime_upper if upper else self._basis.runtime
        return min((runtime(job, each) for each in self._types), default=0.0)

    def seats(self, room: Room) -> Ints:
        """How many replicas each node has room for."""
        if self.shares:
            seats = ((room.device_free + SHARE_TOLERANCE) // np.maximum(self._take, 1e-3)[:, None]).sum(axis=1)
        elif self.shape.uses_gpus:
            seats = room.free_gpus // np.maximum(self._take, 1)
        else:
            seats = np.full(len(room.free_gpus), _MANY)
        for column, amount in self._demand:
            seats = np.minimum(seats, np.floor(np.maximum(room.free[:, column], 0) / amount + _SLACK))
        whole: Ints = seats.astype(np.int64)
        return whole

    def gangs(self, seats: Ints) -> int:
        """The most jobs that these seats could hold, each on one GPU type."""
        if self.replicas == 1:
            return int(seats.sum())
        return int((np.bincount(self._type, seats) // self.replicas).sum())


def _label_keys(job: Job) -> Iterator[str]:
    yield from job.node_selector
    yield from (expression.key for term in job.node_affinity for expression in term)
    if job.within:
        yield job.within
