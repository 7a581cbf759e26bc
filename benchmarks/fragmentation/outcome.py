"""What a contender's placements come to, and whether they are allowed. Nothing here is shared with a contender."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.fragmentation.workload import REFUSED, WHOLE, Integers, Placements, Workload

SIZES = ("no GPU", "a share", "1 GPU", "2 GPUs", "4 GPUs", "8 GPUs")
_LARGEST_OF_SIZE = (0, WHOLE - 1, WHOLE, 2 * WHOLE, 4 * WHOLE)  # the last size takes the rest
_ROUNDING = 0.005


class InvalidPlacementError(Exception):
    pass


class Outcome(NamedTuple):
    """When demand reaches 100%. The counts are of pods, by `SIZES`."""

    allocated: float  # in percent of the GPUs
    refused: tuple[int, ...]
    offered: tuple[int, ...]


def decisive(workload: Workload, offers: Integers) -> Integers:
    """The offers that the outcome depends on. A contender may be spared the rest."""
    return offers[: np.searchsorted(_demand(workload, offers), 1 + _ROUNDING, side="right") + 1]


def outcome(workload: Workload, offers: Integers, placed: NDArray[np.bool_]) -> Outcome:
    """As in the paper, `allocated` is the mean over the offers after which demand rounds to 100%."""
    asked, demand = workload.pods.demand[offers], _demand(workload, offers)
    if not len(offers) or demand[-1] < 1:
        raise ValueError("the offers end before demand reaches 100%")
    reached = int(np.searchsorted(demand, 1))
    read = np.abs(demand - 1) <= _ROUNDING
    allocated = np.cumsum(asked * placed)[read if read.any() else reached].mean() / workload.capacity
    sizes = np.searchsorted(_LARGEST_OF_SIZE, asked[: reached + 1])
    return Outcome(100 * float(allocated), _tally(sizes[~placed[: reached + 1]]), _tally(sizes))


def check(workload: Workload, offers: Integers, placements: Placements) -> None:
    """Nothing ends, so what fits at the end has fitted all along."""
    nodes, pods = workload.nodes, workload.pods
    if not len(offers) == len(placements.node) == len(placements.devices):
        raise InvalidPlacementError(f"there are {len(offers)} offers, and not as many placements")
    _none("offer", (placements.node < REFUSED) | (placements.node >= len(nodes.cpu)), "is on no known node")
    placed, node = placements.placed, placements.node
    given = placements.devices[:, None] >> np.arange(nodes.gpus.max()) & 1
    _none("offer", placed & (placements.devices >> nodes.gpus[node] != 0), "has a device that its node lacks")
    _none("offer", placed & (given.sum(axis=1) != pods.gpus[offers]), "has the wrong number of devices")
    _none("offer", placed & ~pods.accepts[offers, nodes.kind[node]], "is on a GPU type that it does not accept")
    for name, asked, room in (
        ("CPU", pods.cpu[offers, None], nodes.cpu[:, None]),
        ("memory", pods.memory[offers, None], nodes.memory[:, None]),
        ("a device", pods.share[offers, None] * given, WHOLE),
    ):
        used = np.zeros((len(nodes.cpu), asked.shape[1]), np.int64)
        np.add.at(used, node[placed], asked[placed])
        _none("node", np.count_nonzero(used > room, axis=1) > 0, f"has {name} overfilled")


def _none(subject: str, faulty: NDArray[np.bool_], fault: str) -> None:
    if faulty.any():
        raise InvalidPlacementError(f"{subject} {faulty.argmax()} {fault}")


def _demand(workload: Workload, offers: Integers) -> NDArray[np.float64]:
    return np.cumsum(workload.pods.demand[offers]) / workload.capacity


def _tally(sizes: Integers) -> tuple[int, ...]:
    return tuple(np.bincount(sizes, minlength=len(SIZES)).tolist())
