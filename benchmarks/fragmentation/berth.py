"""Berth as a contender, under the default policy and with the common shapes as `expected`."""

import math
from collections.abc import Sequence

import numpy as np

from benchmarks.fragmentation.workload import REFUSED, Integers, Placements, Workload
from formulations.checker import evaluate
from formulations.lowering import lower
from instances.bulk import revised
from instances.instance import Instance
from instances.jobs import HeldReplica, Job, Running
from instances.plan import Decisions, Placement
from optimizer import solve
from solvers.greedy import first_taste
from solvers.search.layout import lay_out
from solvers.search.menu import make_menu
from solvers.search.walker import Walker

BATCH, WORK = 100, 0.2
AUDITED = 1000  # every so many epochs of one pod


class AuditError(Exception):
    pass


def in_batches(workload: Workload, offers: Integers) -> Placements:
    """Each epoch is a whole instance, with the pods placed so far running, and goes through `solve`."""
    pods, running, placed = _pods(workload, offers), list[Job](), list[Placement]()
    for first in range(0, len(pods), BATCH):
        plan = solve(_epoch(workload, [*running, *pods[first : first + BATCH]]), work_limit=WORK)
        placed += plan.placements
        running += (_running(pods, each) for each in plan.placements)
    return _as_arrays(workload, len(pods), placed)


def one_by_one(workload: Workload, offers: Integers) -> Placements:
    """To read the cluster for each pod would take hours, so it is lowered once and the solver's first pass is stepped.

    For one pod that pass tries every place. Some epochs go through `solve` too, and must come to the same score.
    """
    pods = _pods(workload, offers)
    lowered = lower(_epoch(workload, pods))
    walker = Walker(lowered.problem, lay_out(lowered.problem), seed=0)
    menu, job_of = make_menu(walker.state, first_taste(walker)), {name: at for at, name in enumerate(lowered.jobs)}
    for pod in pods:
        if pod.name in job_of:
            walker.build(menu, np.array([job_of[pod.name]]))
    placed = lowered.decisions(walker.assignment()).placements
    for turn in range(len(pods) - 1, -1, -AUDITED):
        _audit(workload, pods, placed, turn)
    return _as_arrays(workload, len(pods), placed)


def _audit(workload: Workload, pods: Sequence[Job], placed: Sequence[Placement], turn: int) -> None:
    epoch = _epoch(workload, [*(_running(pods, each) for each in placed if int(each.job) < turn), pods[turn]])
    stepped = evaluate(epoch, Decisions(placements=tuple(each for each in placed if int(each.job) == turn))).score
    solved = solve(epoch, work_limit=WORK / 10).score
    if not math.isclose(stepped, solved, rel_tol=1e-9):
        raise AuditError(f"pod {turn} scores {stepped} when stepped, and {solved} when its epoch is solved")


def _pods(workload: Workload, offers: Integers) -> list[Job]:
    """Each is named by its turn."""
    return [revised(workload.instance.jobs[pod], name=str(turn)) for turn, pod in enumerate(offers.tolist())]


def _epoch(workload: Workload, jobs: Sequence[Job]) -> Instance:
    return workload.instance.model_copy(update={"jobs": tuple(jobs), "expected": workload.expected})


def _running(pods: Sequence[Job], placement: Placement) -> Job:
    replicas = tuple(HeldReplica(node=each.node, gpus=each.gpus) for each in placement.replicas)
    return revised(pods[int(placement.job)], running=Running(replicas=replicas))


def _as_arrays(workload: Workload, count: int, placed: Sequence[Placement]) -> Placements:
    index = {node.name: at for at, node in enumerate(workload.instance.nodes)}
    node, devices = np.full(count, REFUSED), np.zeros(count, np.int64)
    for each in placed:
        (replica,) = each.replicas
        node[int(each.job)], devices[int(each.job)] = index[replica.node], sum(1 << gpu for gpu in replica.gpus)
    return Placements(node, devices)
