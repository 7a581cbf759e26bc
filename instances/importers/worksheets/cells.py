"""What a planner types in a cell, as the plain data of an instance."""

import re
from collections.abc import Callable
from typing import Any

from instances.decoding import decode
from instances.errors import InputError, quote
from instances.importers.measures import Reader, is_bare, items, seconds_in
from instances.importers.prices import HOURS_A_MONTH
from instances.importers.tables import number
from instances.importers.traces.cells import name
from instances.quantities import Money, money

InUnit = Callable[[str], Reader]  # from the unit in a header; raises ValueError for one that doesn't suit

_PAIR = re.compile(r"([^=:]+?)\s*[=:]\s*(.*)", re.DOTALL)
_TAINT = re.compile(r"([^=:\s]+)\s*(?:=\s*([^:\s]*))?\s*(?::\s*(\w+))?")
_RANGE = re.compile(r"\w\[\d+[-,]\d[\d,-]*\]")  # as in Slurm's node[01-04]
_EFFECTS = {effect.lower(): effect for effect in ("NoSchedule", "PreferNoSchedule", "NoExecute")}
_PERIOD = re.compile(r"(.*?)(h|hr|hour|hourly|day|daily|mo|month|monthly|yr|year|yearly|)", re.IGNORECASE)
_HOURS_IN = {"": 1, "h": 1, "d": 24, "m": HOURS_A_MONTH, "y": 12 * HOURS_A_MONTH}
_WATTS_IN = {"": 1, "w": 1, "watts": 1, "kw": 1000}


def unitless(read: Reader, *harmless: str) -> InUnit:
    """`harmless` are words that may follow the column's name without changing its meaning."""

    def in_unit(unit: str) -> Reader:
        if unit.lower() not in ("", *harmless):
            raise ValueError("takes no unit")
        return read

    return in_unit


def entry_name(cell: str) -> str:
    if cell.startswith("#") and not cell[1:].isdigit():
        raise ValueError(f"{quote(cell)} looks commented out; remove the row, or the #")
    if _RANGE.search(cell):
        raise ValueError(f"{quote(cell)} looks like a range of names; give one name, and a column for count")
    return name(cell)


def names(cell: str) -> list[str]:
    return [name(item.strip("'\"")) for item in items(cell.removeprefix("[").removesuffix("]"))]


def gpus(cell: str) -> float:
    return round(number(cell[:-1].strip()) / 100, 9) if cell.endswith("%") else number(cell)


def price_in(unit: str) -> Reader:
    """For an hour, whatever the header's period."""
    sign, period = _PERIOD.fullmatch(unit).groups()  # type: ignore[union-attr]
    try:
        stated = money(f"1 {sign}" if not sign[:1].isdigit() else "").currency
    except ValueError:
        raise ValueError(f"{quote(unit)} is not a unit of price for a whole node, such as $/h or EUR/month") from None
    hours = _HOURS_IN[period[:1].lower()]

    def read(cell: str) -> Money:
        price, currency = money(cell)
        if currency and stated and currency != stated:
            raise ValueError(f"{quote(cell)} is in {currency}, but the header says {stated}")
        has_own_period = re.search(r"(?i)/|per ", cell)
        return Money(price if has_own_period else price / hours, currency or stated)

    return read


def watts_in(unit: str) -> Reader:
    if unit.lower() not in _WATTS_IN:
        raise ValueError(f"{quote(unit)} is not a unit of power, such as W or kW")

    def read(cell: str) -> float:
        own = re.fullmatch(r"(.*?)\s*(k?w)", cell, re.IGNORECASE)
        return number(own[1] if own else cell) * _WATTS_IN[(own[2] if own else unit).lower()]

    return read


def runtime_in(unit: str) -> Reader:
    """One duration, `forever`, or one for each GPU type: `A100=20m; T4=70m`."""
    duration = seconds_in(unit)
    per_type = pairs(duration)

    def read(cell: str) -> Any:
        if cell.casefold() == "forever":
            return "forever"
        return per_type(cell) if re.match(r"\{|[^=:]*=|[A-Za-z][\w.-]*:", cell) else duration(cell)

    return read


def pairs(read: Reader) -> Reader:
    """`zone=a; rack=r1`. Where a semicolon, bar or line break parts them, a comma may be a decimal one."""

    def read_all(cell: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        inner = cell[1:-1] if cell.startswith("{") and cell.endswith("}") else cell
        for part in filter(None, map(str.strip, re.split(r"[|;\n]|,(?=[^,|;\n]*[=:])", inner))):
            if (pair := _PAIR.fullmatch(part)) is None or "=" in pair[2]:
                raise ValueError(f"{quote(part)} is not one key and its value; write a=1; b=2")
            if (key := pair[1].strip("'\"")) in found:
                raise ValueError(f"gives {quote(key)} twice")
            found[key] = read(pair[2].strip("'\""))
        return found

    return read_all


def taints(cell: str) -> Any:
    """As `kubectl taint` takes them: `key=value:Effect`. The effect defaults to NoSchedule."""
    return nested(cell) if cell.startswith("[") else [{"effect": "NoSchedule", **_taint(item)} for item in items(cell)]


def tolerations(cell: str) -> Any:
    """Written as the taints that they tolerate. With no value or no effect, any will do."""
    if cell.startswith("["):
        return nested(cell)
    return [each if "value" in each else each | {"operator": "Exists"} for each in map(_taint, items(cell))]


def hosts(cell: str) -> list[dict[str, str]]:
    return [{"node": node} for node in names(cell)]


def nested(cell: str) -> Any:
    """A field with a structure of its own is written as in an instance file."""
    try:
        return decode(cell.encode())
    except InputError as error:
        raise ValueError(error.flaws[0].cause) from None


def is_bare_and_not_zero(cell: str) -> bool:
    return is_bare(cell) and bool(re.search("[1-9]", cell))


def _taint(item: str) -> dict[str, str]:
    if (match := _TAINT.fullmatch(item)) is None:
        raise ValueError(f"{quote(item)} is not in the form key=value:NoSchedule")
    key, value, effect = match.groups()
    parts = {"key": key, "value": value, "effect": effect and _EFFECTS.get(effect.lower(), effect)}
    return {part: text for part, text in parts.items() if text is not None}
