"""Dates with a time of day, in the usual spellings. What could mean two moments is refused."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from instances.errors import quote

_EXAMPLE = "2031-05-01T18:00:00Z"
_HAS_A_DATE = re.compile(r"\d[-/.]\d\d?[-/.]\d|^\d{8}T|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
_YEAR = re.compile(r"(?<![\d+])(?:19|2\d)\d\d")
_YEAR_FIRST = re.compile(r"\D*\d{4}")
_BEFORE_AN_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[-+]\d)")  # dateutil would flip its sign, as POSIX does
_UNLIKE_DEFAULTS = datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1)  # what a text leaves out differs between them
_MAX_LENGTH = 64


def is_timestamp(text: str) -> bool:
    """It is meant as one, and not as a duration. `timestamp` may still refuse it."""
    return len(text) <= _MAX_LENGTH and bool(_HAS_A_DATE.search(text))


@lru_cache(maxsize=1 << 14)
def timestamp(text: str, zone: tzinfo | None = None) -> datetime:
    """`zone` is for a text that names none, and with it a date alone is its first moment."""
    try:
        moment, has_time = _parsed(_BEFORE_AN_OFFSET.sub("", " ".join(text.split())))
    except _UnclearError as error:
        raise ValueError(f"{quote(text)} {error}; write a time such as {_EXAMPLE}") from None
    except (ValueError, ArithmeticError):
        raise ValueError(f"{quote(text)} is not a time such as {_EXAMPLE}") from None
    if moment.tzinfo is None and zone is None:
        if not has_time:
            raise ValueError(f"{quote(text)} has no time of day or time zone; write {moment.date()}T18:00:00Z or so")
        raise ValueError(f"{quote(text)} has no time zone; add Z for UTC, or an offset such as +02:00")
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


class _UnclearError(ValueError):
    pass


def _parsed(text: str) -> tuple[datetime, bool]:
    """And whether it gives a time of day."""
    from dateutil.parser import parse

    if not is_timestamp(text):
        raise ValueError(text)
    first, second = (parse(text, default=default, tzinfos=_zone) for default in _UNLIKE_DEFAULTS)
    if first.date() != second.date() or str(first.year) not in _YEAR.findall(text):
        raise _UnclearError("lacks a day, a month or a year of four digits")
    if not _YEAR_FIRST.match(text):
        other = parse(text, default=_UNLIKE_DEFAULTS[0], tzinfos=_zone, dayfirst=True)
        if other.date() != first.date():
            raise _UnclearError(f"is ambiguous: it may be {other.day} {other:%B} or {first.day} {first:%B}")
    return first, first.hour == second.hour


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    """Never the machine's own, and no abbreviation: CST and IST each name three zones."""
    if offset is not None:
        if not -12 * 3600 <= offset <= 14 * 3600:  # such as the end of 09:00-17:00
            raise _UnclearError("ends in an offset that no time zone has")
        return timezone(timedelta(seconds=offset)) if offset else UTC
    if name:
        raise _UnclearError(f"names its zone as {name}, and not as UTC or an offset such as +02:00")
    return None
