"""CSV that a spreadsheet opens without running anything."""

import csv
import io
import math
import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from pathlib import Path

from instances.writing import write_atomically

Sheet = tuple[Sequence[str], list[list[object]]]  # the header, and the rows

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_atomically(path, to_csv(header, rows))


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Numbers stay numbers and None is an empty cell. Text that looks like a formula gets a `'` in front."""
    sheet = io.StringIO()
    writer = csv.writer(sheet)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    return sheet.getvalue().encode(errors="replace")


def _cell(value: object) -> object:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return f"{float(value) + 0.0:.15g}" if math.isfinite(value) else ""  # `-inf` would be read as a formula
    return _inert(str(value))


def _inert(text: str) -> str:
    """Where the list separator is `;`, a spreadsheet starts a new cell after one, and after a tab or a new line."""
    for separator in ";\t\r\n":
        first, *others = text.split(separator)
        text = separator.join([first, *(f"'{part}" if _is_formula(part) else part for part in others)])
    return f"'{text}" if _is_formula(text) or text.startswith(("\t", "\r", "\n")) else text


def _is_formula(text: str) -> bool:
    start = next((letter for letter in text if letter.isprintable() and letter not in ' "'), "")
    return unicodedata.normalize("NFKC", start).startswith(_FORMULA_STARTS)  # full-width signs count too
