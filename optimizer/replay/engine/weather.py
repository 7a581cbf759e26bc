"""When nodes are interrupted."""

import math
from random import Random

_PER_BLOCK = 8  # interruptions expected in each stretch that is drawn as one


def next_interruption(seed: int, node: str, per_hour: float, after: float) -> float:
    """The first point past `after` of a Poisson process that depends on the seed, the node's name and its rate alone.

    So every scheduler meets the same weather, whenever it has the node up, and adding a node changes it for no other.
    """
    rate = per_hour / 3600
    length = _PER_BLOCK / rate if rate else math.inf
    if length == math.inf:
        return math.inf
    block = math.floor(after / length)
    while True:
        draws, time = Random(f"{seed} {block} {node}"), block * length
        block += 1
        while (time := time + draws.expovariate(rate)) < block * length:
            if round(time, 6) > after:
                return time
