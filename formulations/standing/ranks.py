"""Who comes before whom, and the tiers in which plans are compared."""

from collections.abc import Iterable, Sequence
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


def tier_list(ranks: Iterable[Rank], ranking: Sequence[str]) -> tuple[Tier, ...]:
    return tuple(
        Tier(rank, step, None if step == "disruption" else 0)
        for rank in sorted(set(ranks), reverse=True)
        for step in ranking
    )
