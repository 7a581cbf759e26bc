"""Times, lengths of time and names, as traces write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from instances.errors import quote
from instances.importers.tables import filled, text_or_nothing, whole_number
from instances.limits import MAX_COUNT
from instances.quantities import seconds
from instances.timestamps import timestamp

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]+(\d\d?)(:.*?)(?: ?(?:UTC|GMT))?)?", re.ASCII)
_LONGEST_NAME = 900


@lru_cache(maxsize=1 << 14)
def length(cell: str) -> float:
    if (time := seconds(filled(cell))) < 0:
        raise ValueError(f"must be 0 or more, not {quote(cell)}")
    return time


def moment(cell: str) -> float:
    """A date and time, in UTC unless it says otherwise, or a Unix time."""
    if date := _YEAR_FIRST.fullmatch(cell):  # the usual spelling, which a long trace can't afford to have guessed
        year, month, day, hour, rest = date.groups()
        with suppress(ValueError):
            when = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour or 0:0>2}{rest or ''}")
            return when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    if re.fullmatch(r"[0-9]{9,10}(\.[0-9]*)?", filled(cell)):
        return float(cell)
    if re.fullmatch(r"[45][0-9]{4}([.,][0-9]+)?", cell):
        raise ValueError(f"{quote(cell)} looks like a spreadsheet's day number; format the column as dates")
    return timestamp(cell, UTC).timestamp()


def name(cell: str) -> str:
    if len(filled(cell)) > _LONGEST_NAME or re.search(r"[\x00-\x1f\x7f-\x9f]", cell):
        raise ValueError(f"{quote(cell)} must have at most {_LONGEST_NAME} characters, and no control codes")
    return unicodedata.normalize("NFC", cell)


@lru_cache(maxsize=1 << 12)
def name_or_nothing(cell: str) -> str:
    return text_or_nothing(cell) and name(cell)


@lru_cache(maxsize=1 << 12)
def count(cell: str) -> int:
    if (value := whole_number(cell)) > MAX_COUNT:
        raise ValueError(f"must be at most {MAX_COUNT:,}, not {quote(cell)}")
    return value


def spread_over(nodes: int, gpus: int, cpu: float = 0, memory: float = 0) -> dict[str, float | None]:
    """A job's totals as like replicas: one for each node, or for each GPU if the nodes had unlike numbers."""
    replicas = max(nodes, 1) if not gpus % max(nodes, 1) else gpus
    shares = {"gpus": gpus // replicas, "cpu": cpu / replicas, "memory": memory // replicas}
    return {"replicas": replicas if replicas > 1 else None} | {key: share or None for key, share in shares.items()}
