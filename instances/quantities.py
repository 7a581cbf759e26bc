"""Numbers, sizes, money and durations, as Kubernetes and people write them. What has two readings is refused.

A cluster repeats a few values thousands of times, so each is parsed once.
"""

import math
import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from instances.errors import quote
from instances.limits import MAX_AMOUNT, MAX_SECONDS

_PLAIN_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)
_COMMA_OF_EITHER_KIND = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(?:[eE][-+]?\d{1,3})?", re.ASCII)
_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([ '’_,.])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", re.ASCII)
_QUANTITY = re.compile(r"(.*?[\d.]) ?([a-zA-Z]*)", re.ASCII)
_MULTIPLIERS: dict[str, int | Fraction] = {
    "n": Fraction(1, 10**9),
    "u": Fraction(1, 10**6),
    "m": Fraction(1, 10**3),
    "": 1,
    **{suffix: 1000**power for power, suffix in enumerate("kMGTPE", 1)},
    **{suffix + "i": 1024**power for power, suffix in enumerate("KMGTPE", 1)},
}
_BYTE_UNITS = {  # in any letter case
    **dict.fromkeys(["b", "byte", "bytes"], 1),
    **{letter + "b": 1000**power for power, letter in enumerate("kmgtpe", 1)},
    **{letter + end: 1024**power for power, letter in enumerate("kmgtpe", 1) for end in ("i", "ib")},
}

_CURRENCIES = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP"}
_CURRENCY = r"US\$|[$€£¥₹]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN"
_MONEY = re.compile(rf"({_CURRENCY})? ?(.*?) ?({_CURRENCY})?(?: ?(?:/ ?|per )([a-z]+))?", re.IGNORECASE)

_SECONDS: dict[str, int | Fraction] = {
    **dict.fromkeys(["ms", "msec", "millisecond", "milliseconds"], Fraction(1, 1000)),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
    **dict.fromkeys(["w", "wk", "week", "weeks"], 7 * 86400),
    **dict.fromkeys(["y", "yr", "year", "years"], 365 * 86400),
}
_DURATION_PART = re.compile(r"(\d+(?:,\d+|\.\d*)?|\.\d+) ?([a-z]+)(?:,? and |, | )?", re.ASCII)
_DURATION = re.compile(rf"(?:{_DURATION_PART.pattern})+", re.ASCII)
_ISO_DURATION = re.compile(r"p((?:[\d.,]+[wd])*)(?:t((?:[\d.,]+[hms])+))?", re.ASCII)
_CLOCK = re.compile(r"(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)", re.ASCII)
_HALF_A_CLOCK = re.compile(r"(\d+):(\d\d)", re.ASCII)
TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):[0-5]\d:[0-5]\d", re.ASCII)
_MONTHS = re.compile(r"[\d.,]+ ?(?:M|(?i:mo|months?|y(?:ea)?r?s? ?[\d.,]+ ?m))", re.ASCII)
_MAX_LENGTH = 64


class Money(NamedTuple):
    amount: float
    currency: str  # such as USD; empty if none is given


@lru_cache(maxsize=1 << 16)
def milli(quantity: float | str) -> int:
    """A number or a Kubernetes quantity in thousandths, rounded up: `milli("1.5") == milli("1500m") == 1500`."""
    return math.ceil(_exact(quantity) * 1000)


@lru_cache(maxsize=1 << 16)
def amount(quantity: float | str) -> float:
    """0 or more, such as `500m`, `64GB` or `64 GiB`, rounded up to a thousandth; an `int` if it is whole."""
    exact = _exact(quantity)
    if exact < 0:
        raise ValueError(f"must be 0 or more, not {quote(quantity)}")
    if exact > MAX_AMOUNT:
        raise ValueError(f"{quote(quantity)} is too large: the most is 2^63 - 1")
    thousandths = math.ceil(exact * 1000)
    # Above 10^12 a float no longer holds the thousandths.
    return thousandths / 1000 if thousandths % 1000 and exact < 10**12 else math.ceil(Fraction(thousandths, 1000))


def seconds(duration: float | str) -> float:
    """A number of seconds, or a string such as `1h30m`, `-2d`, `1.5 hours`, `01:30:00` or `PT90M`, in seconds."""
    value: float = _parse_duration(_tidy(duration)) if isinstance(duration, str) else duration
    if not abs(value) <= MAX_SECONDS:
        raise ValueError(f"{quote(duration)} is not a duration of at most 1,000 years")
    return float(value) + 0.0  # no negative zero


def seconds_until(deadline: float | str) -> float:
    if isinstance(deadline, str) and ":" in deadline and TIME_OF_DAY.fullmatch(text := deadline.strip()):
        length = "{}h{}m{}s".format(*map(int, text.split(":"))).replace("m0s", "m").replace("h0m", "h")
        raise ValueError(f"{quote(text)} is ambiguous: write {length} for that long from now, or add a date and a zone")
    return seconds(deadline)


def number(text: str) -> float:
    """With a decimal point or comma, and perhaps separators of thousands."""
    if (plain := _plain(_tidy(text))) is None:
        raise ValueError(f"must be a number, not {quote(text)}")
    return float(plain)


def money(text: str) -> Money:
    """Such as `2.48`, `$2.48`, `2,48 €` or `USD 2.48/h`."""
    match = _MONEY.fullmatch(_tidy(text)) if len(text) <= _MAX_LENGTH else None
    if match is None or (plain := _plain(match[2])) is None:
        raise ValueError(f"must be a number or a price such as $2.48, not {quote(text)}")
    if match[4] and _SECONDS.get(match[4].lower()) != 3600:
        raise ValueError(f"{quote(text)} is not for an hour; give the price of one hour")
    currency, *others = {_CURRENCIES.get(sign.upper(), sign.upper()) for sign in match.group(1, 3) if sign} or {""}
    if others:
        raise ValueError(f"{quote(text)} names two currencies; keep one")
    if currency == "EUR" and _COMMA_OF_EITHER_KIND.fullmatch(match[2].replace(".", ",")):
        raise ValueError(f"{quote(text)} is ambiguous; write {match[2].replace('.', '')} or {match[2]}0")
    return Money(float(plain), currency)


def _tidy(text: str) -> str:
    """With ordinary spaces and minus signs, in place of a word processor's."""
    return " ".join(text.split()).replace("−", "-")


def _plain(text: str) -> str | None:
    """A number as Python writes it. None if it is no number."""
    if len(text) > _MAX_LENGTH:
        return None
    if _PLAIN_NUMBER.fullmatch(text):
        return text
    if _COMMA_OF_EITHER_KIND.fullmatch(text):
        readings = f"{text.replace(',', '')} or {text.replace(',', '.')}"
        raise ValueError(f"{quote(text)} is ambiguous: the comma may mark thousands or decimals; write {readings}")
    if _DECIMAL_COMMA.fullmatch(text):
        return text.replace(",", ".")
    match = _GROUPED.fullmatch(text)
    return f"{match[1].replace(match[2], '')}.{match[3] or 0}" if match else None


def _exact(quantity: float | str) -> Fraction:
    if isinstance(quantity, int):
        return Fraction(quantity)
    text = _tidy(str(quantity))
    match = _QUANTITY.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    if match is None or (plain := _plain(match[1])) is None:
        raise ValueError(f"{quote(quantity)} is not a quantity; write a number such as 4, 0.5, 500m or 16Gi")
    if (multiplier := _MULTIPLIERS.get(match[2]) or _BYTE_UNITS.get(match[2].lower())) is None:
        raise ValueError(f"{quote(quantity)} has an unknown unit; {_unit_advice(*match.groups())}")
    return Fraction(plain) * multiplier


def _unit_advice(digits: str, suffix: str) -> str:
    if (letter := suffix.upper()) in list("KMGTPE"):
        return f"write {digits}{letter}i (powers of 1024) or {digits}{letter.replace('K', 'k')} (powers of 1000)"
    return "the units are m, k, M, G, T, P, E and Ki, Mi, Gi, Ti, Pi, Ei"


def _parse_duration(text: str) -> float:
    if (plain := _plain(text)) is not None:
        return float(plain)
    unsigned = text[1:] if text.startswith(("-", "+")) else text
    if len(text) <= _MAX_LENGTH:
        if half := _HALF_A_CLOCK.fullmatch(unsigned):
            readings = f"{int(half[1])}h{int(half[2])}m or {int(half[1])}m{int(half[2])}s"
            raise ValueError(f"{quote(text)} is ambiguous: hours and minutes, or minutes and seconds? Write {readings}")
        if _MONTHS.fullmatch(unsigned):
            raise ValueError(f"{quote(text)} is not a clear duration: months differ; write days (30d) or minutes (30m)")
        if (total := _length(unsigned.lower())) is not None:
            return float(-total if text.startswith("-") else total)
    raise ValueError(f"{quote(text)} is not a duration; write seconds, or a form such as 90s, 20m, 1h30m or 2d")


def _length(text: str) -> Fraction | int | None:
    if clock := _CLOCK.fullmatch(text):
        text = "{}d{}h{}m{}s".format(*clock.groups("0"))
    elif iso := _ISO_DURATION.fullmatch(text):
        text = "".join(iso.groups(""))
    parts = _DURATION_PART.findall(text) if _DURATION.fullmatch(text) else []
    if not parts or any(unit not in _SECONDS for _, unit in parts):
        return None
    return sum(Fraction(_plain(digits) or digits) * _SECONDS[unit] for digits, unit in parts)
