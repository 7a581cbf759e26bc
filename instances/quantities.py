"""Kubernetes quantities and durations. A cluster repeats a few values thousands of times, so each is parsed once."""

import math
import re
from fractions import Fraction
from functools import lru_cache

from instances.errors import quote
from instances.limits import MAX_AMOUNT, MAX_SECONDS

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
_QUANTITY = re.compile(rf"([-+]?{_NUMBER}) ?([a-zA-Z]*)", re.ASCII)
_MULTIPLIERS: dict[str, int | Fraction] = {
    "n": Fraction(1, 10**9),
    "u": Fraction(1, 10**6),
    "m": Fraction(1, 10**3),
    "": 1,
    **{suffix: 1000**power for power, suffix in enumerate("kMGTPE", 1)},
    **{suffix + "i": 1024**power for power, suffix in enumerate("KMGTPE", 1)},
}
_SECONDS: dict[str, int | Fraction] = {"ms": Fraction(1, 1000), "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(r"(\d+(?:\.\d*)?|\.\d+) ?(ms|[smhd]) ?", re.ASCII)
_DURATION = re.compile(rf"[-+]?(?:{_DURATION_PART.pattern})+", re.ASCII)
_PLAIN_NUMBER = re.compile(rf"[-+]?{_NUMBER}", re.ASCII)
_MAX_LENGTH = 64


@lru_cache(maxsize=1 << 16)
def milli(quantity: float | str) -> int:
    """A number or a Kubernetes quantity in thousandths, rounded up: `milli("1.5") == milli("1500m") == 1500`."""
    return math.ceil(_exact(quantity) * 1000)


@lru_cache(maxsize=1 << 16)
def amount(quantity: float | str) -> float:
    """A quantity of 0 or more in its natural unit, rounded up to a thousandth; an `int` if it is whole."""
    exact = _exact(quantity)
    if exact < 0:
        raise ValueError(f"must be 0 or more, not {quote(quantity)}")
    if exact > MAX_AMOUNT:
        raise ValueError(f"{quote(quantity)} is too large: the most is 2^63 - 1")
    thousandths = math.ceil(exact * 1000)
    # Above 10^12 a float no longer holds the thousandths.
    return thousandths / 1000 if thousandths % 1000 and exact < 10**12 else math.ceil(Fraction(thousandths, 1000))


def seconds(duration: float | str) -> float:
    """A number of seconds, or a string such as `90s`, `1h30m` or `-2d`, in seconds."""
    value: float = _parse_duration(duration.strip()) if isinstance(duration, str) else duration
    if not abs(value) <= MAX_SECONDS:
        raise ValueError(f"{quote(duration)} is not a duration of at most 1,000 years")
    return float(value) + 0.0  # no negative zero


def _exact(quantity: float | str) -> Fraction:
    if isinstance(quantity, int):
        return Fraction(quantity)
    text = str(quantity).strip()
    match = _QUANTITY.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    if match is None:
        raise ValueError(f"{quote(quantity)} is not a quantity; write a number such as 4, 0.5, 500m or 16Gi")
    number, suffix = match.groups()
    if suffix not in _MULTIPLIERS:
        raise ValueError(f"{quote(quantity)} has an unknown unit; {_unit_advice(number, suffix)}")
    return Fraction(number) * _MULTIPLIERS[suffix]


def _unit_advice(number: str, suffix: str) -> str:
    letter = suffix[0].upper()
    if letter in "KMGTPE" and suffix[1:].lower() in ("", "b", "i", "ib"):
        decimal = letter.replace("K", "k")
        return f"write {number}{letter}i (powers of 1024) or {number}{decimal} (powers of 1000)"
    return "the units are m, k, M, G, T, P, E and Ki, Mi, Gi, Ti, Pi, Ei"


def _parse_duration(text: str) -> float:
    if len(text) <= _MAX_LENGTH:
        if _PLAIN_NUMBER.fullmatch(text):
            return float(text)
        if _DURATION.fullmatch(text):
            total = sum(Fraction(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(text))
            return float(-total if text.startswith("-") else total)
    raise ValueError(f"{quote(text)} is not a duration; write seconds, or a form such as 90s, 20m, 1h30m or 2d")
