"""Changes with choices in braces, such as `add {0,4,8} big`, spelled out in every combination."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import product
from pathlib import Path
from typing import NamedTuple

from instances.errors import InputError, from_source, quote
from instances.scenarios import Scenario, parse_scenario
from instances.scenarios.phrases import phrases_in

MAX_POINTS = 10_000
_CHOICES = re.compile(r"\{([^{}]*)\}")
_NUMBER = r"\s*([+-]?[0-9]{1,12}(?:\.[0-9]{1,9})?)\s*"
_RANGE = re.compile(rf"{_NUMBER}\.\.{_NUMBER}(?:\.\.{_NUMBER})?")


class Grid(NamedTuple):
    axes: list[str]  # one for each pair of braces
    points: list[tuple[tuple[str, ...], Scenario | None]]  # None where nothing changes


def grid(changes: Sequence[str], folder: str | Path | None = None) -> Grid:
    """The last axis varies fastest. A change without braces is made at every point."""
    axes, choices = [], []
    for change in changes:
        if {*"{}"} & {*_CHOICES.sub("", change)}:
            raise InputError(f"the braces in {quote(change)} don't pair up")
        for match in _CHOICES.finditer(change):
            choices.append(_choices(match[1]))
            if (size := math.prod(map(len, choices))) > MAX_POINTS:
                raise InputError(f"the grid has at least {size:,} points, and the most is {MAX_POINTS:,}")
            before, after = (_CHOICES.sub("…", part) for part in (change[: match.start()], change[match.end() :]))
            axes.append(f"{before}{{}}{after}".strip() if before or after else "change")
    if not axes:
        raise InputError("a sweep needs choices in braces, as in 'add {0,4,8} big' or 'demand x{1..2..0.25}'")
    return Grid(axes, [(values, _scenario("; ".join(changes), values, folder)) for values in product(*choices)])


def _choices(text: str) -> list[str]:
    values: dict[str, None] = {}
    for part in dict.fromkeys(text.split(",")):
        values |= dict.fromkeys(_range(part))
        if len(values) > MAX_POINTS:
            break
    if not any(values):
        raise InputError(f"there are no choices in {quote(f'{{{text}}}')}")
    return list(values)


def _range(text: str) -> list[str]:
    """`FIRST..LAST` or `FIRST..LAST..STEP`, as in a shell but with decimals; anything else stands for itself."""
    if not (match := _RANGE.fullmatch(text)):
        return [text.strip()]
    first, last, step = (Decimal(each or 1) for each in match.groups())
    if step <= 0 or last < first:
        raise InputError(f"the range {quote(text)} must rise, in steps above 0")
    if (count := int((last - first) / step) + 1) > MAX_POINTS:
        raise InputError(f"the range {quote(text)} has {count:,} values, and the most is {MAX_POINTS:,}")
    return [f"{(first + index * step).normalize():f}" for index in range(count)]


def _scenario(pattern: str, values: Sequence[str], folder: str | Path | None) -> Scenario | None:
    left = iter(values)
    text = "; ".join(phrases_in(_CHOICES.sub(lambda _: next(left), pattern)))
    if not text:
        return None
    with from_source(quote(text)):
        return parse_scenario(text, folder=folder)
