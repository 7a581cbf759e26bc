"""What a job needs of a node, and how long it should take and what it should cost on each."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulations.standing import Role, Standing, standing
from formulations.standing.shapes import shape_key
from formulations.standing.times import HOUR, MAX_STRETCH, expected_run, finishes
from instances.errors import InputError, quote
from instances.jobs import Job
from optimizer.replay.scene import JobState, Scene

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

_RULES = ("near", "apart", "spread")


@dataclass(frozen=True, eq=False)
class Part:
    """Like replicas of a job. Arrays are by node, but for `amounts`, which has the columns of the scene's room."""

    role: Role
    profile: str | None
    amounts: Floats
    take: Floats  # devices
    share: Floats  # the largest fraction of the node that one replica takes
    admitted: Mask


@dataclass(frozen=True, eq=False)
class Need:
    """What like jobs have in common. A gang stays in one of `groups`: a GPU type, and a domain if it has `within`."""

    basis: Standing
    parts: tuple[Part, ...]
    groups: Indices
    kinds: frozenset[int]  # of node, that admit some part


class Request(NamedTuple):
    """A pending job. `runs` is its expected seconds on each kind of node: infinite where it could not finish.

    `uppers` are the same by its upper run time.
    """

    state: JobState
    need: Need
    runs: Floats
    shortest: float
    uppers: Floats
    shortest_upper: float

    def run_on(self, nodes: Indices, *, upper: bool = False) -> Floats:
        return (self.uppers if upper else self.runs)[self.need.basis.cluster.kind_index[nodes]]


class Needs:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._known: dict[Hashable, Need] = {}

    def of(self, job: Job) -> Need:
        key = shape_key(job), job.profile, job.queue
        if key not in self._known:
            self._known[key] = self._need(job)
        return self._known[key]

    def request(self, state: JobState) -> Request:
        scene = self._scene
        job, need, left = state.job, self.of(state.job), state.left(scene.now)
        basis, runs, uppers = need.basis, [], []
        for kind in basis.cluster.kinds:
            gpu_type = kind.node.gpu_type if job.uses_gpus else None
            hours = left * basis.runtime(job, gpu_type)
            if not (job.uses_gpus or job.never_ends):
                hours /= kind.node.cpu_speed
            rate = kind.node.interruptions_per_hour * job.replicas
            suits = kind.index in need.kinds and finishes(job, hours, rate)
            runs.append(HOUR * expected_run(job, hours, rate) if suits else np.inf)
            uppers.append(runs[-1])
            if suits and (caution := scene.caution(job, gpu_type)) > 1:
                hours *= state.left_upper(scene.now, caution) / left
                uppers[-1] = HOUR * min(expected_run(job, hours, rate), MAX_STRETCH * hours)
        shortest, shortest_upper = min(runs, default=np.inf), min(uppers, default=np.inf)
        return Request(state, need, np.array(runs), shortest, np.array(uppers), shortest_upper)

    def _need(self, job: Job) -> Need:
        basis = standing(self._scene.instance.model_copy(update={"jobs": (job,)}))
        parts = [self._part(basis, role, job.profile) for role in basis.shapes[job.name].roles]
        domains = basis.cluster.domains(job.within) if job.within else {}
        numbers: dict[Hashable, int] = {}
        groups = [
            numbers.setdefault((node.gpu_type if job.uses_gpus else None, domains.get(node.name)), len(numbers))
            for node in self._scene.instance.nodes
        ]
        kinds = frozenset(kind for part in parts for kind in basis.cluster.kind_index[part.admitted].tolist())
        return Need(basis, tuple(parts), np.array(groups, np.intp), kinds)

    def _part(self, basis: Standing, role: Role, profile: str | None) -> Part:
        kinds, kind_of, capacity = basis.cluster.kinds, basis.cluster.kind_index, self._scene.capacity
        amounts = np.array([role.demand.get(name, 0) / 1000 for name in self._scene.resources])
        take = np.array([role.take[kind.node.gpu_type] for kind in kinds], float)[kind_of]
        of_gpus = take / np.array([kind.node.gpus or 1 for kind in kinds], float)[kind_of]
        of_others = np.divide(amounts, capacity, out=np.zeros_like(capacity), where=capacity > 0).max(axis=1)
        admitted = np.array([not basis.admission.refusal(role, kind) for kind in kinds], bool)[kind_of]
        return Part(role, profile, amounts, take, np.maximum(of_gpus, of_others), admitted)


def require_plain(job: Job, baseline: str) -> None:
    """Refuses a job with a hard rule that the baselines can't keep."""
    if not (job.near or job.apart or job.spread or job.roles):
        return
    rules = {
        **{f"a hard `{field}` rule": any(rule.weight is None for rule in getattr(job, field)) for field in _RULES},
        "a role with its own `within`": any(role.within for role in job.roles),
        "roles both with and without GPUs": len({role.uses_gpus for role in job.roles}) > 1,
    }
    for rule, present in rules.items():
        if present:
            raise InputError(f"job {quote(job.name)} has {rule}, which {baseline} cannot keep; only berth can")
