"""Numbers, times and lists of names, rounded for a report. `explain.words` has exact ones, to put in an instance."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

_TIME_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))
_ROUNDING = 1e-6  # bounds are widened by less than this share, to allow for it


def number(value: float) -> str:
    """To two decimals at most, unless that would show something as nothing."""
    if 1e-9 < abs(value) < 0.01:
        return f"{value:.2g}"
    return f"{round(value, 2) + 0.0:,.2f}".rstrip("0").removesuffix(".")


def roughly(value: float) -> float:
    """Decimals only while they tell something."""
    return round(value) if abs(value) >= 100 else value


def money(value: float) -> str:
    return f"{value:,.2f}"


def rounded_down(bound: float) -> float:
    """To a hundredth, so that a lower bound is still one. Beyond six decimals, figures are noise."""
    return math.floor(round(bound * 100, 4)) / 100


def rounded_up(bound: float) -> float:
    return math.ceil(round(bound * 100, 4)) / 100


def percent(fraction: float) -> str:
    return f"{number(100 * fraction)}%"


def percent_up(fraction: float) -> str:
    """To the next hundredth of a percent, so that an upper bound is still one."""
    return percent(math.ceil(round(fraction * 1e4, 6)) / 1e4)


def proved_gap(score: float, bound: float) -> str:
    gap = score_gap(score, bound)
    return percent_up(gap if gap > _ROUNDING else 0)


def score_gap(score: float, bound: float) -> float:
    """As a fraction of the score."""
    return max(0.0, score - bound) / abs(score) if score else 0.0


def counted(count: float, noun: str) -> str:
    return f"{number(roughly(count))} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """In its two largest units, as an instance would spell it: `1h30m`."""
    if seconds >= 600:
        seconds = 60 * round(seconds / 60)
    for (large, size), (small, step) in pairwise(_TIME_UNITS):
        whole, rest = divmod(round(seconds / step), size // step)
        if whole:
            return f"{whole}{large}{rest}{small}" if rest else f"{whole}{large}"
    return f"{round(seconds)}s"


def size(amount: float) -> str:
    """Bytes, in the powers of 1024 that Kubernetes uses."""
    for power, suffix in ((4, "Ti"), (3, "Gi"), (2, "Mi"), (1, "Ki")):
        if amount >= 1024**power:
            return f"{number(round(amount / 1024**power, 1))}{suffix}"
    return counted(amount, "byte")


def some(names: Sequence[str], most: int = 3) -> str:
    """`a, b, c and 7 more`."""
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"


def tally(names: Iterable[str], most: int = 3) -> str:
    """Each name once, in order of appearance, with how often it comes: `big-0 ×2, big-1`."""
    return some([name if count == 1 else f"{name} ×{count:,}" for name, count in Counter(names).items()], most)
