"""What a genome says. Every string of bytes of the right length is one, and stands for a valid plan.

The first byte picks an *anchor*: a valid plan that settles who runs, who waits and who goes. Each job then has a byte.
Most bytes name a *taste*, a weighting of the objectives such as a price of time, which ranks the job's places.

| byte | the job |
|---|---|
| from `STAY` | stays where the anchor has it |
| from `IMPROVE` | takes the first place on its list that has room, and is better by its taste than where it is |
| from `TRADE` | changes seats with the one of a few like jobs with which that gains most by its taste |
| from `INSIST` | takes the first, second or third place on its list if that has room, even if it is worse |
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from formulations.problem import NONE, Ints

Genomes = NDArray[np.uint8]  # [individual, 1 + job]

STAY, IMPROVE, TRADE, INSIST, BYTES = 0, 64, 160, 192, 256
IMPROVING, TRADING = NONE, -2  # in place of a rank
_RANKS = 3


def meanings(tastes: int) -> tuple[Ints, Ints]:
    """For each byte: its taste, or NONE if it stays; and the rank of the place that it insists on."""
    taste, rank = np.full(BYTES, NONE), np.full(BYTES, IMPROVING)
    for first, end in pairwise((IMPROVE, TRADE, INSIST, BYTES)):
        taste[first:end] = np.linspace(0, tastes - 1, end - first).round()
    rank[TRADE:INSIST], rank[INSIST:] = TRADING, np.arange(BYTES - INSIST) % _RANKS
    return taste, rank


def plain(anchors: int, jobs: int) -> Genomes:
    """One genome for each anchor, that changes nothing."""
    genomes = np.full((anchors, 1 + jobs), STAY, np.uint8)
    genomes[:, 0] = np.arange(anchors)
    return genomes


def to_reals(genomes: Genomes) -> NDArray[np.float32]:
    return (genomes + np.float32(0.5)) / BYTES


def from_reals(positions: NDArray[np.floating]) -> Genomes:
    """For algorithms that move in the unit cube."""
    return np.clip(positions * BYTES, 0, BYTES - 1).astype(np.uint8)
