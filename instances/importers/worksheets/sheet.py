"""One table, as entries of an instance that remember where they stood."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from instances.errors import Flaw, InputError, counted, from_source, quote
from instances.importers.measures import Reader
from instances.importers.tables import Header, Row, find_header, read_rows, records_below, table_text
from instances.importers.worksheets.cells import is_bare_and_not_zero
from instances.importers.worksheets.columns import Column, column_for, likely_mistake
from instances.quantities import TIME_OF_DAY, Money
from instances.timestamps import is_timestamp, timestamp

SECTIONS = ("nodes", "jobs")
_MAX_COLUMNS = 1000
_EMPTY = ("", "-", "–", "—")
_MISSING = ("n/a", "na", "nan", "none", "null")
_SPREADSHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!")
_NEEDS_NOW = "is a time, so say when the epoch is: with --now, or with `now:` in the instance"


class Table(NamedTuple):
    section: str
    name: str
    data: bytes


@dataclass
class Setting:
    """What the instance and the earlier tables have settled. `types` are GPU types, by their names in lower case."""

    topology: Sequence[str] = ()
    types: dict[str, str] = field(default_factory=dict)
    now: datetime | None = None
    currency: str = ""

    def gpu_type(self, name: str) -> str:
        return self.types.setdefault(name.casefold(), name)


class Entry(NamedTuple):
    """`fields` lacks those whose cells are faulty, and the entry is then not `sound`."""

    fields: dict[str, Any]
    line: int
    sound: bool


def section_of(data: bytes, name: str, least_lead: float = 0.5) -> str | None:
    """Each column that only nodes or only jobs have counts once, and the file's name a little more."""
    text = table_text(data)
    known = [_known(_header(text, section, Setting()).cells, section, Setting()) for section in SECTIONS]
    nodes, jobs = (
        len(paths) + 1.5 * (section[:-1] in Path(name).name.casefold())
        for section, paths in zip(SECTIONS, known, strict=True)
    )
    if abs(nodes - jobs) < least_lead or not any(("name",) in paths for paths in known):
        return None
    return "nodes" if nodes > jobs else "jobs"


def lone_table(name: str, data: bytes) -> Table:
    with from_source(name):
        if (section := section_of(data, name)) is None:
            raise InputError("has no header that shows whether it lists nodes or jobs; head its names Node or Job")
    return Table(section, name, data)


class Sheet:
    """Faults that leave no row readable are raised. The others are in `flaws`."""

    def __init__(self, table: Table, setting: Setting) -> None:
        self.name, self._section, self._setting = table.name, table.section, setting
        self.flaws: list[Flaw] = []
        self.notes: list[str] = []
        text = table_text(table.data)
        self._header = _header(text, table.section, setting)
        self._labels = [f"column {quote(cell) if cell else at}" for at, cell in enumerate(self._header.cells, 1)]
        self._records = records_below(text, self._header)
        self._columns = self._chosen_columns(table)
        readers = {self._labels[place]: (place, self._reader(column)) for place, column in self._columns.items()}
        rows, flaws = read_rows(self._header, self._records, readers)
        self.flaws += flaws
        self.entries = [self._entry(row) for row in rows]
        self.notes += [*self._doubts(), *self._doubtful_rows()]

    def place_of(self, line: int, path: Sequence[str | int] = ()) -> str:
        """The line, and the column that gave the value at `path` in its entry."""
        for size in (2, 1):
            for place, column in self._columns.items():
                if path and column.path[:size] == tuple(path[:size]):
                    return f"line {line}: {self._labels[place]}"
        return ": ".join([f"line {line}", *map(str, path[:1])])

    def _cells(self, place: int) -> Iterator[tuple[int, str]]:
        return ((line, cells[place]) for line, cells in self._records if place < len(cells))

    def _chosen_columns(self, table: Table) -> dict[int, Column]:
        if len(self._header.cells) > _MAX_COLUMNS:
            raise InputError(f"has more than the limit of {_MAX_COLUMNS:,} columns")
        found = {place: column for place in range(len(self._header.cells)) if (column := self._column_at(place))}
        self._require_own_kind(table, found)
        firsts: dict[tuple[str, ...], int] = {}
        for place, column in sorted(found.items(), key=lambda pair: pair[1].rank):
            first = firsts.setdefault(column.path, place)
            if first != place and (column.path != ("name",) or column.rank == found[first].rank):
                self._fault(place, f"gives the same field as {self._labels[first]}; keep one")
        chosen = {place: found[place] for place in sorted(firsts.values())}
        self._account_for([place for place in range(len(self._header.cells)) if place not in chosen], chosen)
        return chosen

    def _column_at(self, place: int) -> Column | None:
        heading = self._header.cells[place]
        words = (cell for _, cell in self._cells(place) if cell[:1].isalpha() and cell.casefold() not in _MISSING)
        if heading.casefold() == "gpu" and any(words):  # it holds types, not counts
            heading = "gpu type"
        return column_for(heading, self._section, self._setting.topology, self._setting.types)

    def _require_own_kind(self, table: Table, found: Mapping[int, Column]) -> None:
        if (seeming := section_of(table.data, table.name, least_lead=1.5)) not in (None, self._section):
            raise InputError(f"looks like a table of {seeming}, but is given for the {self._section}")
        if not found:
            raise InputError(f"has no header with the columns of {self._section}, such as name, gpus and memory")
        if all(column.path != ("name",) for column in found.values()):
            raise InputError([Flaw(f"line {self._header.line}", "the header lacks a column for name")])

    def _account_for(self, places: Sequence[int], chosen: Mapping[int, Column]) -> None:
        """No column with anything in it is left out in silence."""
        given = {".".join(column.path[:size]) for column in chosen.values() for size in (1, 2)}
        left_out = []
        for place in places:
            if any(cell for _, cell in self._cells(place)):
                if mistake := likely_mistake(self._header.cells[place], self._section, given):
                    self._fault(place, mistake)
                left_out.append(self._labels[place].removeprefix("column "))
        if left_out:
            listed = f"{counted(len(left_out), 'column')} that no field of {self._section} stands for"
            self.notes.append(f"left out {listed}: {', '.join(left_out[:20])}; a heading label:KEY makes one a label")

    def _fault(self, place: int, cause: str) -> None:
        self.flaws.append(Flaw(f"line {self._header.line}: {self._labels[place]}", cause))

    def _reader(self, column: Column) -> Reader:
        @cache
        def read(cell: str) -> Any:
            if cell.upper() in _SPREADSHEET_ERRORS:
                raise ValueError(f"{quote(cell)} is a spreadsheet's error; mend the formula, or empty the cell")
            if column.path != ("name",) and (cell in _EMPTY or _is_missing(cell, column)):
                return None
            if column.path == ("deadline",) and is_timestamp(cell):
                return self._from_now(cell)
            return self._in_one_currency(value) if isinstance(value := column.read(cell), Money) else value

        return read

    def _from_now(self, cell: str) -> float:
        if (now := self._setting.now) is None:
            raise ValueError(f"{quote(cell)} {_NEEDS_NOW}")
        return (timestamp(cell, now.tzinfo) - now).total_seconds()

    def _in_one_currency(self, price: Money) -> float:
        self._setting.currency = self._setting.currency or price.currency
        if price.currency not in ("", self._setting.currency):
            raise ValueError(f"is in {price.currency}, but an earlier price is in {self._setting.currency}")
        return price.amount

    def _entry(self, row: Row) -> Entry:
        fields: dict[str, Any] = {}
        sound = len(row.cells) == len(self._columns)
        for place, column in self._columns.items():
            if (value := row.cells.get(self._labels[place])) is not None:
                try:
                    _put(fields, column.path, value)
                except ValueError as error:
                    self.flaws.append(Flaw(f"line {row.line}: {self._labels[place]}", str(error)))
                    sound = False
        return Entry(_with_types(fields, self._section, self._setting.gpu_type), row.line, sound)

    def _doubts(self) -> Iterator[str]:
        for place, column in self._columns.items():
            bare = (each for each in self._cells(place) if is_bare_and_not_zero(each[1]))
            if column.assumes_seconds and (first := next(bare, None)):
                cause = "has no unit, and is read as seconds; write (h), (min) or (s) after the heading"
                yield f"line {first[0]}: {self._labels[place]}: {quote(first[1])} {cause}"
            if missing := next((each for each in self._cells(place) if _is_missing(each[1], column)), None):
                yield f"line {missing[0]}: {self._labels[place]}: {quote(missing[1])} is read as an empty cell"
            clocks = (each for each in self._cells(place) if TIME_OF_DAY.fullmatch(each[1]))
            if column.path == ("deadline",) and (first := next(clocks, None)):
                cause = "is read as that long from now; if it is a time of day, add its date"
                yield f"line {first[0]}: {self._labels[place]}: {quote(first[1])} {cause}"

    def _doubtful_rows(self) -> Iterator[str]:
        last = max(self._columns)
        named = [each.line for each in self.entries if len(self._columns) > 1 and each.fields.keys() == {"name"}]
        short = sorted({line for line, cells in self._records if len(cells) <= last}.difference(named))
        typed = [each.line for each in self.entries if "gpu_type" in each.fields and "gpus" not in each.fields]
        for lines, doubt in (
            (typed, "has a GPU type but no number of gpus, so it has none"),
            (
                named,
                f"has only a name, but counts among the {self._section}; if it is a heading or a remark, remove it",
            ),
            (short, "has fewer cells than the header, so its last columns are read as empty"),
        ):
            if lines:
                yield f"line {lines[0]}: {doubt}" + (f" (and {len(lines) - 1:,} more)" if lines[1:] else "")


def _header(text: str, section: str, setting: Setting) -> Header:
    return find_header(text, lambda cells: len(_known(cells, section, setting)))


def _known(headings: Sequence[str], section: str, setting: Setting) -> set[tuple[str, ...]]:
    columns = (column_for(heading, section, setting.topology, setting.types) for heading in headings[:_MAX_COLUMNS])
    return {column.path for column in columns if column}


def _is_missing(cell: str, column: Column) -> bool:
    """A name or a label may well be NA."""
    return cell.casefold() in _MISSING and column.read is not str and column.path != ("name",)


def _put(fields: dict[str, Any], path: tuple[str, ...], value: Any) -> None:
    """Maps from several columns are joined. Rows share their values, so none is changed in place."""
    key, *deeper = path
    value = {deeper[0]: value} if deeper else value
    if key not in fields:
        fields[key] = value
    elif isinstance(value, dict) and isinstance(fields[key], dict) and value.keys().isdisjoint(fields[key]):
        fields[key] = fields[key] | value
    else:
        raise ValueError(f"another column of this row gives {key} too; fill in only one")


def _with_types(fields: dict[str, Any], section: str, spelled: Callable[[str], str]) -> dict[str, Any]:
    """GPU types match whatever their case."""
    if "gpu_type" in fields:
        fields["gpu_type"] = spelled(fields["gpu_type"])
    if section == "jobs" and "gpu_types" in fields:
        fields["gpu_types"] = list(map(spelled, fields["gpu_types"]))
    for key in ("runtime", "runtime_upper", "true_runtime"):
        if isinstance(fields.get(key), dict):
            fields[key] = {spelled(kind): time for kind, time in sorted(fields[key].items())}
    return fields
