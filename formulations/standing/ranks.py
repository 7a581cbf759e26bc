"""Who comes before whom, and the tiers in which plans are compared."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple


class Rank(NamedTuple):
    """Greater ranks come first."""

    guaranteed: bool
    priority: int


class Tier(NamedTuple):
    """One objective, summed over the jobs of one rank."""

    rank: Rank
    objective: str
    age: int | None = None  # for pending jobs, their age level; None for evictions and for damaged gangs


def tier_list(ranks: Iterable[Rank], waiters: Iterable[tuple[Rank, int | None]]) -> list[Tier]:
    """`waiters` gives the rank and age level of each job that may be left waiting; a damaged gang's level is None."""
    levels: dict[Rank, set[int | None]] = defaultdict(set)
    for rank, level in waiters:
        levels[rank].add(level)
    tiers = []
    for rank in sorted(set(ranks), reverse=True):
        tiers.append(Tier(rank, "disruption"))
        if None in levels[rank]:
            tiers.append(Tier(rank, "waiting"))
        for age in sorted([level for level in levels[rank] if level is not None] or [0], reverse=True):
            tiers += (Tier(rank, "missed", age), Tier(rank, "waiting", age))
    return tiers
