"""A cell such as `1,250` or `01/02/2031` has two readings. The rest of its table may show which one is meant."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from instances.errors import quote

_TWO_READINGS = re.compile(r"\D{0,4}[1-9]\d{0,2}([.,])\d{3}\D*", re.ASCII)
_OTHER = {".": ",", ",": "."}
_SHOWS_MARK = {
    mark: re.compile(rf"\D{{0,4}}(?:\d+(?:[{other}]\d{{3}})*[{mark}]\d+|\d+(?:[{other}]\d{{3}}){{2,}})\D*", re.ASCII)
    for mark, other in _OTHER.items()
}
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})\b,?(.*)", re.ASCII)
_MONTHS = 12


class Conventions:
    """A decimal mark is learned from the cell's own column, since another may hold versions or lists."""

    def __init__(self, rows: Sequence[Sequence[str]], delimiter: str, places_read: Collection[int]) -> None:
        self._rows, self._delimiter, self._places_read = rows, delimiter, places_read
        self._marks = cache(self._decimal_marks)

    def read(self, cell: str, place: int, convert: Callable[[str], Any]) -> Any:
        try:
            value = convert(cell)
        except ValueError:
            if (plainer := self._respelled(cell, place)) != cell:
                with suppress(ValueError):
                    return convert(plainer)
            raise
        if "." in cell and isinstance(value, int | float) and (match := _TWO_READINGS.fullmatch(cell)):
            if (marks := self._marks(place)) == ",":
                return convert(cell.replace(".", ""))
            if marks != "." and (marks or self._may_group_with_points):
                raise ValueError(f"{quote(cell)} is ambiguous; write {cell.replace('.', '')} or {_as_decimal(match)}")
        return value

    def _respelled(self, cell: str, place: int) -> str:
        if (number := _TWO_READINGS.fullmatch(cell)) and (marks := self._marks(place)) in _OTHER:
            return _as_decimal(number) if marks == number[1] else cell.replace(number[1], "")
        if (date := _YEAR_LAST.fullmatch(cell)) and len(self._day_first) == 1:
            day, month = date.group(1, 3) if True in self._day_first else date.group(3, 1)
            return f"{date[4]}-{month}-{day}{date[5]}"
        return unicodedata.normalize("NFKC", cell) if _has_wide_digits(cell) else cell

    def _decimal_marks(self, place: int) -> str:
        """Those that the column's clear cells use: none, one, or both."""
        cells = {row[place] for row in self._rows if place < len(row)}
        clear = [cell for cell in cells if not _TWO_READINGS.fullmatch(cell)]
        return "".join(mark for mark, shown in _SHOWS_MARK.items() if any(map(shown.fullmatch, clear)))

    @cached_property
    def _may_group_with_points(self) -> bool:
        """Where spreadsheets write semicolons or decimal commas, they write 1.250 for 1250."""
        return self._delimiter == ";" or "," in map(self._marks, self._places_read)

    @cached_property
    def _day_first(self) -> set[bool]:
        """What the table's dates show. With points between its parts, a date starts with the day."""
        dates = [date for row in self._rows for cell in row if (date := _YEAR_LAST.fullmatch(cell))]
        shown = {True for date in dates if int(date[1]) > _MONTHS or date[2] == "."}
        return shown | {False for date in dates if int(date[3]) > _MONTHS}


def _as_decimal(number: re.Match[str]) -> str:
    """With a fourth decimal, which no group of thousands has."""
    cell, mark = number[0], number.start(1)
    return f"{cell[:mark]}.{cell[mark + 1 : mark + 4]}0{cell[mark + 4 :]}"


def _has_wide_digits(cell: str) -> bool:
    return any("０" <= character <= "９" for character in cell)
