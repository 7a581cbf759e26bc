"""CSV as people and spreadsheets save it: any common delimiter, a title above the header, blank rows, padded cells."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import Any

from instances.decoding import to_text
from instances.errors import MAX_FLAWS, Flaw, InputError, quote, suggestion
from instances.limits import MAX_JOBS

_SUMMARIES = ("total", "totals", "subtotal", "grand total", "sum")
_DELIMITERS = ",;\t|"
_MAX_LINES_ABOVE_HEADER = 20
_WHOLE = re.compile(r"\+?(\d{1,18})(?:[.,](?:0{0,2}|0{4,}))?", re.ASCII)  # 12.000 may be twelve, or twelve thousand
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:(?:[ '’_\xa0\u202f][0-9]{3}){1,5}|(?:,[0-9]{3}){2,5}|(?:\.[0-9]{3}){2,5})")
_SCIENTIFIC = re.compile(r"\d(?:\.\d{1,18})?[eE]\+?\d{1,2}", re.ASCII)
_AMBIGUOUS = re.compile(r"\d{1,3}[.,]\d{3}", re.ASCII)
_DECIMAL = re.compile(r"\+?(?:\d{1,18}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d{1,2})?", re.ASCII)
_GROUPED_DECIMAL = re.compile(
    r"([1-9][0-9]{0,2}([ '’_,.\xa0\u202f])[0-9]{3}(?:\2[0-9]{3}){0,4})(?:(?!\2)[.,]([0-9]+))?"
)
_COMMA_OF_EITHER_KIND = re.compile(r"[1-9]\d{0,2},\d{3}", re.ASCII)
_NO_VALUE = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "\\n")  # an empty cell, as data tools write it


@dataclass(frozen=True)
class Row:
    line: int
    cells: Mapping[str, Any]


def read_table(
    data: bytes,
    columns: Mapping[str, Callable[[str], Any]],
    optional: Sequence[str] = (),
    on_row: Callable[[Row], None] = lambda row: None,
) -> list[Row]:
    """Each of `columns` converts its cells, or raises ValueError. An absent optional column is empty.

    `on_row` gets each row whose cells are sound, and may raise ValueError too: so all faults are told at once.
    """
    text = to_text(data)
    delimiter, header_line, header = _find_header(text, [name for name in columns if name not in optional])
    _check_header(header_line, header, list(columns))
    places = {name: header.index(name) if name in header else None for name in columns}
    body = (record for record in _records(text, delimiter) if record[0] > header_line and _holds_data(record[1]))
    records = list(islice(body, MAX_JOBS + 1))
    if len(records) > MAX_JOBS:
        raise InputError(f"has more than the limit of {MAX_JOBS:,} rows")
    width = max(len(header), min((len(cells) for _, cells in records), default=0))  # every row may end in a delimiter
    rows: list[Row] = []
    flaws: list[Flaw] = []
    for line, cells in records:
        if len(flaws) >= MAX_FLAWS:
            break
        if cells[0].casefold().rstrip(":") in _SUMMARIES:
            flaws.append(Flaw(f"line {line}", f"{quote(cells[0])} looks like a row of totals; remove it"))
            continue
        if len(cells) > width or any(cells[len(header) :]):
            flaws.append(Flaw(f"line {line}", f"has {len(cells)} cells, but the header has {len(header)}"))
            continue
        converted = {}
        for name, place in places.items():
            try:
                cell = cells[place] if place is not None and place < len(cells) else ""
                converted[name] = _beside_semicolons(cell, columns[name]) if delimiter == ";" else columns[name](cell)
            except ValueError as error:
                flaws.append(Flaw(f"line {line}: {name}", str(error)))
        rows.append(row := Row(line, converted))
        try:
            if len(converted) == len(places):
                on_row(row)
        except ValueError as error:
            flaws.append(Flaw(f"line {line}", str(error)))
    if flaws:
        raise InputError(flaws)
    return rows


def whole_number(cell: str) -> int:
    if match := _WHOLE.fullmatch(cell):
        return int(match[1])
    if _GROUPED.fullmatch(cell):
        return int(re.sub(r"\D", "", cell))
    if _SCIENTIFIC.fullmatch(cell) and (exact := Fraction(cell)).denominator == 1:
        return exact.numerator
    if _AMBIGUOUS.fullmatch(cell):
        raise ValueError(f"{quote(cell)} is ambiguous; write a whole number with no separator")
    raise ValueError(f"must be a whole number, 0 or more, not {quote(cell)}" if cell else "is empty")


def number(cell: str) -> float:
    """0 or more, with a decimal point or a decimal comma."""
    if _COMMA_OF_EITHER_KIND.fullmatch(cell):
        raise ValueError(f"{quote(cell)} is ambiguous; write a decimal point, and no separator of thousands")
    if _DECIMAL.fullmatch(cell):
        return float(cell.replace(",", "."))
    if match := _GROUPED_DECIMAL.fullmatch(cell):
        return float(f"{match[1].replace(match[2], '')}.{match[3] or 0}")
    raise ValueError(f"must be a number, 0 or more, not {quote(cell)}" if cell else "is empty")


def filled(cell: str) -> str:
    if not cell:
        raise ValueError("is empty")
    return cell


def text_or_nothing(cell: str) -> str:
    return "" if cell.casefold() in _NO_VALUE else cell


def or_none(convert: Callable[[str], Any]) -> Callable[[str], Any]:
    """For a column whose cells may be empty."""
    return lambda cell: convert(cell) if text_or_nothing(cell) else None


def headings(text: str, known: Collection[str]) -> list[str]:
    """The names in the row that has most of the `known` ones, spelled as `read_table` expects them."""
    return _likeliest_header(text, known)[2]


def _beside_semicolons(cell: str, convert: Callable[[str], Any]) -> Any:
    """Where spreadsheets write semicolons, they write 1.250 for 1250."""
    if isinstance(value := convert(cell), float) and _AMBIGUOUS.fullmatch(cell) and cell[0] != "0":
        raise ValueError(f"{quote(cell)} is ambiguous; write {cell.replace('.', '')} or {cell}0")
    return value


def _holds_data(cells: Sequence[str]) -> bool:
    return any(cells[1:]) or (any(cells) and not cells[0].startswith(("#", "```")))


def _records(text: str, delimiter: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    unbalanced = strict and text.count('"') % 2
    try:
        for cells in reader:
            if unbalanced and reader.line_num > line:
                raise InputError([Flaw(f"line {line}", "a quotation mark is never closed")])
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError([Flaw(f"line {line}", f"not valid CSV: {error}")]) from error


def _likeliest_header(text: str, known: Collection[str]) -> tuple[str, int, list[str]]:
    """The delimiter and the line with which most of the known columns appear."""
    top = text[: csv.field_size_limit() - 1]
    candidates = [
        (delimiter, line, [re.sub(r"[\s-]+", "_", cell.casefold()) for cell in cells])
        for delimiter in _DELIMITERS
        for line, cells in islice(_records(top, delimiter, strict=False), _MAX_LINES_ABOVE_HEADER)
    ]
    return max(candidates, key=lambda each: len({*each[2]} & {*known}), default=(",", 1, []))


def _find_header(text: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    delimiter, line, header = _likeliest_header(text, required)
    missing = [name for name in required if name not in header]
    if len(missing) == len(required):
        raise InputError(f"has no header with the columns {', '.join(required)}")
    if missing:
        raise InputError([Flaw(f"line {line}", f"the header lacks {', '.join(missing)}; is this the right file?")])
    return delimiter, line, header


def _check_header(line: int, header: Sequence[str], known: Sequence[str]) -> None:
    """A misspelt optional column would otherwise be dropped in silence."""
    for name in known:
        if header.count(name) > 1:
            raise InputError([Flaw(f"line {line}", f"the column {name} appears twice")])
    absent = [name for name in known if name not in header]
    for name in header[:100]:
        if name not in known and (nearest := suggestion(name, absent, cutoff=0.8)):
            raise InputError([Flaw(f"line {line}", f"unknown column {quote(name)}{nearest}")])
