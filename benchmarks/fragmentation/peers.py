"""Random, best fit and fragmentation gradient descent (FGD), by the rules of the paper's simulator.

Scores are cut to whole numbers from 0 to 100, as kube-scheduler's are, and a tie goes to the earlier node in one
shuffled order. Memory decides where a pod fits, but is no part of any score.
"""

from math import exp
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from benchmarks.fragmentation.workload import REFUSED, WHOLE, Integers, Nodes, Placements, Pods, Workload

_RANDOM, _BEST_FIT, _FGD = range(3)
_TOP_SCORE = 100
_LARGEST_CPU, _LARGEST_GPU = 128 * WHOLE, 8 * WHOLE  # best fit's yardsticks
_NO_ROOM = -1.0


class _Mix(NamedTuple):
    shapes: Pods
    weights: NDArray[np.float64]  # which sum to 1


def at_random(workload: Workload, offers: Integers) -> Placements:
    """Any node that has room, and any of its devices that has."""
    return _place(_RANDOM, workload, offers)


def best_fit(workload: Workload, offers: Integers) -> Placements:
    """The node left with the least CPU and GPU, and its fullest device that has room."""
    return _place(_BEST_FIT, workload, offers)


def fgd(workload: Workload, offers: Integers) -> Placements:
    """The node and device where the free GPU that the common shapes could not use grows least."""
    return _place(_FGD, workload, offers)


def _place(rule: int, workload: Workload, offers: Integers) -> Placements:
    random = np.random.default_rng(offers[:100])  # so that each seed has its own ties, however soon it is cut short
    nodes, pods = workload.nodes, workload.pods
    counts = np.array([shape.count for shape in workload.expected])
    mix = _Mix(workload.as_pods(workload.expected), counts / counts.sum())
    _, shape_of = np.unique(np.column_stack([pods.cpu, pods.gpus, pods.share]), axis=0, return_inverse=True)
    ties = random.permutation(len(nodes.cpu))
    return Placements(*_offer_all(rule, nodes, pods, shape_of.ravel(), offers, mix, ties, random.integers(2**31)))


@njit(cache=True)
def _offer_all(
    rule: int, nodes: Nodes, pods: Pods, shape_of: Integers, offers: Integers, mix: _Mix, ties: Integers, seed: int
) -> tuple[Integers, Integers]:
    np.random.seed(seed)  # numba's own generator
    cpu, memory = nodes.cpu.copy(), nodes.memory.copy()
    free = np.zeros((len(cpu), nodes.gpus.max()), np.int64)
    for node in ties:
        free[node, : nodes.gpus[node]] = WHOLE
    # A node's bid for a shape stands until the node changes.
    scores = np.full((shape_of.max() + 1, len(cpu)), np.nan)
    choices = np.zeros(scores.shape, np.int64)
    chosen, devices = np.full(len(offers), REFUSED), np.zeros(len(offers), np.int64)
    for turn, pod in enumerate(offers):
        shape, gpus, share, best = shape_of[pod], pods.gpus[pod], pods.share[pod], _NO_ROOM
        for node in ties:
            if pods.cpu[pod] > cpu[node] or pods.memory[pod] > memory[node] or not pods.accepts[pod, nodes.kind[node]]:
                continue
            if np.isnan(scores[shape, node]):
                scores[shape, node], choices[shape, node] = _bid(
                    rule, cpu[node], free[node], nodes.kind[node], pods.cpu[pod], gpus, share, mix
                )
            score = scores[shape, node]
            if rule == _RANDOM and score != _NO_ROOM:
                score = np.random.random()
            if score > best:
                best, chosen[turn], devices[turn] = score, node, choices[shape, node]
        node = chosen[turn]
        if node != REFUSED:
            cpu[node] -= pods.cpu[pod]
            memory[node] -= pods.memory[pod]
            _take(free[node], devices[turn], share)
            scores[:, node] = np.nan
    return chosen, devices


@njit(cache=True)
def _bid(
    rule: int, cpu: int, free: Integers, kind: int, cpu_asked: int, gpus: int, share: int, mix: _Mix
) -> tuple[float, int]:
    """A node's score for a pod, and the devices that it would give."""
    if gpus and _having(free, share) < gpus:
        return _NO_ROOM, 0
    if rule == _FGD:
        return _descent(cpu, free, kind, cpu_asked, gpus, share, mix)
    left = (cpu - cpu_asked) / _LARGEST_CPU / 2 + (free.sum() - gpus * share) / _LARGEST_GPU / 2
    score = np.floor(max(1 - left, 0) * _TOP_SCORE)
    if not 0 < share < WHOLE:
        return score, _first_idle(free, gpus)
    device, least = 0, np.inf
    for each, room in enumerate(free):
        key = np.random.random() if rule == _RANDOM else room
        if room >= share and key < least:
            device, least = each, key
    return score, 1 << device


@njit(cache=True)
def _descent(
    cpu: int, free: Integers, kind: int, cpu_asked: int, gpus: int, share: int, mix: _Mix
) -> tuple[float, int]:
    before, best, choice = _fragments(cpu, free, kind, mix), _NO_ROOM, 0
    shared = 0 < share < WHOLE
    for device in range(len(free) if shared else 1):
        if shared and (free[device] < share or (device > 0 and free[device] == free[device - 1])):
            continue
        devices = 1 << device if shared else _first_idle(free, gpus)
        _take(free, devices, share)
        growth = _fragments(cpu - cpu_asked, free, kind, mix) - before
        _take(free, devices, -share)
        score = np.floor(_TOP_SCORE / (1 + exp(growth / WHOLE)))
        if score > best:
            best, choice = score, devices
    return best, choice


@njit(cache=True)
def _fragments(cpu: int, free: Integers, kind: int, mix: _Mix) -> float:
    """The free GPU that a pod drawn from the mix could not use: all of it, if it does not fit or asks for none."""
    shapes, total, expected = mix.shapes, free.sum(), 0.0
    for shape, weight in enumerate(mix.weights):
        usable = devices = 0
        if shapes.gpus[shape] and shapes.cpu[shape] <= cpu and shapes.accepts[shape, kind]:
            for room in free:
                if room >= shapes.share[shape]:
                    usable, devices = usable + room, devices + 1
        expected += weight * (total - usable if devices >= shapes.gpus[shape] else total)
    return expected


@njit(cache=True)
def _having(free: Integers, share: int) -> int:
    count = 0
    for room in free:
        count += room >= share
    return count


@njit(cache=True)
def _first_idle(free: Integers, count: int) -> int:
    devices = 0
    for device, room in enumerate(free):
        if count and room == WHOLE:
            devices, count = devices | 1 << device, count - 1
    return devices


@njit(cache=True)
def _take(free: Integers, devices: int, share: int) -> None:
    for device in range(len(free)):
        if devices >> device & 1:
            free[device] -= share
