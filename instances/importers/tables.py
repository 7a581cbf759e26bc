"""CSV as people and spreadsheets save it: any common delimiter, a title above the header, blank rows, padded cells."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

from instances import quantities
from instances.decoding import to_text
from instances.errors import MAX_FLAWS, Flaw, InputError, quote, suggestion
from instances.importers.conventions import Conventions
from instances.limits import MAX_CELLS, MAX_JOBS, MAX_LINES

_SUMMARY = re.compile(
    r"(?:(?:sub-?|grand )?totals?|totale|totaal|sum|suma|somme|summe|gesamt(?:summe|ergebnis)?|insgesamt)"
    r"(?: général| general| nodes| jobs| gpus)? ?(?:\(.*\))? ?:?",
    re.IGNORECASE,
)
_FILLED_LINE = re.compile(r"\w[^\r\n]*")
_LINE_END = re.compile(r"\r\n?|\n")
_CHUNK = 2**20
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods, and .xls, begin
_DELIMITERS = ",;\t|"
_MAX_LINES_ABOVE_HEADER = 20
_WHOLE = re.compile(r"\+?(\d{1,18})(?:[.,](?:0{0,2}|0{4,}))?", re.ASCII)  # 12.000 may be twelve, or twelve thousand
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:(?:[ '’_\xa0\u202f][0-9]{3}){1,5}|(?:,[0-9]{3}){2,5}|(?:\.[0-9]{3}){2,5})")
_SCIENTIFIC = re.compile(r"\d(?:\.\d{1,18})?[eE]\+?\d{1,2}", re.ASCII)
_AMBIGUOUS = re.compile(r"\d{1,3}[.,]\d{3}", re.ASCII)
_NO_VALUE = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "\\n")  # an empty cell, as data tools write it


@dataclass(frozen=True)
class Row:
    line: int
    cells: Mapping[str, Any]


class Header(NamedTuple):
    delimiter: str
    line: int
    cells: list[str]


Record = tuple[int, list[str]]  # a line's number and its cells
Readers = Mapping[str, tuple[int | None, Callable[[str], Any]]]  # by a column's name: its place, and what converts it


def read_table(
    text: str,
    columns: Mapping[str, Callable[[str], Any]],
    optional: Sequence[str] = (),
    on_row: Callable[[Row], None] = lambda row: None,
) -> list[Row]:
    """Each of `columns` converts its cells, or raises ValueError. An absent optional column is empty.

    `on_row` gets each row whose cells are sound, and may raise ValueError too: so all faults are told at once.
    """
    header = _required_header(text, [name for name in columns if name not in optional])
    names = _names(header.cells, columns)
    _check_header(header.line, names, list(columns))
    readers = {name: (names.index(name) if name in names else None, convert) for name, convert in columns.items()}
    rows, flaws = read_rows(header, records_below(text, header), readers, on_row)
    if flaws:
        raise InputError(flaws)
    return rows


def table_text(data: bytes) -> str:
    if data.startswith(_WORKBOOKS):
        raise InputError("is a workbook or an archive, not text; save the sheet as CSV")
    return to_text(data)


def find_header(text: str, known_in: Callable[[list[str]], int]) -> Header:
    """The delimiter and the line with which the most columns are known."""
    top = text[: csv.field_size_limit() - 1]
    candidates = [
        Header(delimiter, line, cells)
        for delimiter in _DELIMITERS
        for line, cells in islice(_records(top, delimiter, strict=False), _MAX_LINES_ABOVE_HEADER)
    ]
    return max(candidates, key=lambda header: known_in(header.cells), default=Header(",", 1, []))


def check_size(text: str, delimiter: str) -> None:
    """Before the text is split, which takes many times its own memory."""
    if (lines := max(text.count("\n"), text.count("\r"))) > MAX_LINES:
        raise InputError(f"has more than the limit of {MAX_LINES:,} lines")
    if text.count(delimiter) > MAX_CELLS:
        raise InputError(f"has more than the limit of {MAX_CELLS:,} cells")
    if lines > MAX_JOBS and any(islice(_FILLED_LINE.finditer(text), MAX_JOBS + _MAX_LINES_ABOVE_HEADER, None)):
        raise _too_many_rows()


def records_below(text: str, header: Header) -> list[Record]:
    check_size(text, header.delimiter)
    body = (each for each in _records(text, header.delimiter) if each[0] > header.line and _holds_data(each[1]))
    if len(records := list(islice(body, MAX_JOBS + 1))) > MAX_JOBS:
        raise _too_many_rows()
    return records


def read_rows(
    header: Header, records: Sequence[Record], readers: Readers, on_row: Callable[[Row], None] = lambda row: None
) -> tuple[list[Row], list[Flaw]]:
    """A row lacks the cells that are faulty."""
    places = [place for place, _ in readers.values() if place is not None]
    conventions = Conventions([cells for _, cells in records], header.delimiter, places)
    columns = len(header.cells)
    width = max(columns, min((len(cells) for _, cells in records), default=0))  # every row may end in a delimiter
    rows: list[Row] = []
    flaws: list[Flaw] = []
    for line, cells in records:
        if len(flaws) >= MAX_FLAWS:
            break
        if _SUMMARY.fullmatch(first := cells[0] or next(filter(None, cells))):
            flaws.append(Flaw(f"line {line}", f"{quote(first)} looks like a row of totals; remove it"))
        elif len(cells) > width or any(cells[columns:]):
            flaws.append(Flaw(f"line {line}", f"has {len(cells)} cells, but the header has {columns}"))
        else:
            row, faults = _converted(line, cells, readers, conventions, on_row)
            if faults and line == records[0][0] and _may_be_units(cells):
                faults = [Flaw(f"line {line}", "looks like a row of units; remove it, or move them into the header")]
            rows.append(row)
            flaws += faults
    return rows, flaws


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
    if not 0 <= (value := quantities.number(f"0{cell}" if cell.startswith(",") else filled(cell))) < math.inf:
        raise ValueError(f"must be a number, 0 or more, not {quote(cell)}")
    return value


def integer(cell: str) -> int:
    return -whole_number(cell[1:]) if cell.startswith(("-", "−")) else whole_number(cell)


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
    return _names(_likeliest_header(text, known).cells, known)


def _too_many_rows() -> InputError:
    return InputError(f"has more than the limit of {MAX_JOBS:,} rows")


def _converted(
    line: int, cells: Sequence[str], readers: Readers, conventions: Conventions, on_row: Callable[[Row], None]
) -> tuple[Row, list[Flaw]]:
    converted, flaws = {}, []
    for name, (place, convert) in readers.items():
        try:
            converted[name] = (
                convert("") if place is None or place >= len(cells) else conventions.read(cells[place], place, convert)
            )
        except ValueError as error:
            flaws.append(Flaw(f"line {line}: {name}", str(error)))
    row = Row(line, converted)
    try:
        if not flaws:
            on_row(row)
    except ValueError as error:
        flaws.append(Flaw(f"line {line}", str(error)))
    return row, flaws


def _may_be_units(cells: Sequence[str]) -> bool:
    return cells[0] in ("", "-") and not re.search(r"\d", "".join(cells))


def _holds_data(cells: Sequence[str]) -> bool:
    if not "".join(cells).strip("-:"):
        return False
    return any(cells[1:]) or not cells[0].startswith(("#", "```"))


def _records(text: str, delimiter: str, strict: bool = True) -> Iterator[Record]:
    reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    unbalanced = text.count('"') % 2
    try:
        for cells in reader:
            if strict and reader.line_num > line and (unbalanced or _swallows_rows(cells, delimiter)):
                raise InputError([Flaw(f"line {line}", "a quotation mark is never closed")])
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError([Flaw(f"line {line}", f"not valid CSV: {error}")]) from error


def _lines(text: str) -> Iterator[str]:
    """A piece at a time, since a `StringIO` takes four bytes for each character."""
    start = 0
    while start < len(text):
        end = found.end() if (found := _LINE_END.search(text, start + _CHUNK)) else len(text)
        yield from io.StringIO(text[start:end], newline="")
        start = end


def _swallows_rows(cells: Sequence[str], delimiter: str) -> bool:
    """Each line of the record is a whole row, so its quotation marks are two stray ones, and no pair."""
    counts = {line.count(delimiter) for line in _LINE_END.split(delimiter.join(cells)) if line}
    return len(cells) > 1 and counts == {len(cells) - 1} and any(delimiter in cell for cell in cells)


def _names(cells: Sequence[str], known: Collection[str]) -> list[str]:
    """In lower case with underscores. `Instance Type` and `SubmitTime` are spelled as the known names are."""
    names = [_visible(re.sub(r"[\s-]+", "_", cell.casefold())) for cell in cells]
    absent = {name.replace("_", ""): name for name in sorted(known) if name not in names}
    return [
        name if name in known or name.startswith("_") else absent.get(name.replace("_", ""), name) for name in names
    ]


def _visible(heading: str) -> str:
    return heading if heading.isprintable() else "".join(filter(str.isprintable, heading))


def _likeliest_header(text: str, known: Collection[str]) -> Header:
    return find_header(text, lambda cells: len({*_names(cells, known)} & {*known}))


def _required_header(text: str, required: Sequence[str]) -> Header:
    header = _likeliest_header(text, required)
    missing = [name for name in required if name not in _names(header.cells, required)]
    if len(missing) == len(required):
        raise InputError(f"has no header with the columns {', '.join(required)}")
    if missing:
        cause = f"the header lacks {', '.join(missing)}; is this the right file?"
        raise InputError([Flaw(f"line {header.line}", cause)])
    return header


def _check_header(line: int, header: Sequence[str], known: Sequence[str]) -> None:
    """A misspelt optional column would otherwise be dropped in silence."""
    for name in known:
        if header.count(name) > 1:
            raise InputError([Flaw(f"line {line}", f"the column {name} appears twice")])
    absent = [name for name in known if name not in header]
    for name in header[:100]:
        if name not in known and (nearest := suggestion(name, absent, cutoff=0.8)):
            raise InputError([Flaw(f"line {line}", f"unknown column {quote(name)}{nearest}")])
