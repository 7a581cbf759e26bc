"""Tables and an instance's own entries as one instance, with each fault told by its file, line and column."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from instances.collector import collector_paused
from instances.deadlines import NOW
from instances.decoding import is_table, read_file
from instances.documents import read_as
from instances.errors import MAX_FLAWS, Flaw, InputError, printable, quote
from instances.importers.worksheets.columns import OF_TYPE
from instances.importers.worksheets.sheet import SECTIONS, Entry, Setting, Sheet, Table, section_of
from instances.instance import Instance, with_notes
from instances.quantities import amount
from instances.reading import to_instance
from instances.timestamps import timestamp

_Origin = tuple[Sheet, Entry] | int  # a table's row, or an index in the instance's own list
_AN_ENTRY = re.compile(r"\b(nodes|jobs)\[(\d+)\](?= is also)")
_NEED_GPUS = ("gpu_types", "runtime", "runtime_upper", "true_runtime", "running")  # and so fail with the `gpus` cell


class _InTable(Flaw):
    """Its place starts with the table's name."""


def read_tables(
    nodes: str | Path | None = None,
    jobs: str | Path | None = None,
    *,
    into: str | Path | Instance | None = None,
    now: str | datetime | None = None,
) -> Instance:
    """An instance from CSV or TSV files, added to what `into` has. Deadlines that are times count from `now`.

    Its `warnings` name the columns that were left out.
    """
    paths = zip(SECTIONS, (nodes, jobs), strict=True)
    tables = [Table(section, str(path), read_file(path)) for section, path in paths if path is not None]
    if isinstance(into, str | Path):
        return joined_to_file(read_file(into), str(into), tables, now)
    return joined({} if into is None else into.to_document(), Path(), tables, now)


def joined_to_file(data: bytes, name: str, tables: Sequence[Table], now: str | datetime | None = None) -> Instance:
    """`data` and `name` are an instance file's, which need not be sound without the tables."""
    try:
        return read_as(partial(joined, folder=Path(name).parent, tables=tables, now=now), data)
    except InputError as error:
        named = (flaw if isinstance(flaw, _InTable) else Flaw(printable(name), str(flaw)) for flaw in error.flaws)
        raise InputError(named) from None


def joined(document: Any, folder: Path, tables: Sequence[Table] = (), now: str | datetime | None = None) -> Instance:
    """The tables that the document names are looked for in `folder`."""
    if not isinstance(document, dict):
        return to_instance(document)
    with collector_paused():
        joining = _Joining(document if now is None else document | {NOW: _moment(now).isoformat()}, folder)
        for section in SECTIONS:
            joining.gather(section, [table for table in tables if table.section == section])
        return joining.instance()


def advice_on_table(data: bytes, name: str) -> str | None:
    """For a table that was given in place of an instance."""
    with suppress(InputError):
        if section := section_of(data, name):
            files = {"nodes": "NODES.csv", "jobs": "JOBS.csv"} | {section: printable(name)}
            return (
                f"is a table of {section}, not an instance; make one with `berth import tables "
                f"{' '.join(files.values())} --output epoch.json`, "
                f"or name it in an instance file as `{section}: {printable(Path(name).name)}`"
            )
    return None


class _Joining:
    def __init__(self, document: dict[str, Any], folder: Path) -> None:
        self._document, self._folder = dict(document), folder
        self._types = dict(_part(document, "gpu_types", dict))
        self._setting = Setting([key for key in _part(document, "topology", list) if isinstance(key, str)])
        own_nodes = [node for node in _part(document, "nodes", list) if isinstance(node, dict)]
        for kind in (*self._types, *(node.get("gpu_type") for node in own_nodes)):
            if isinstance(kind, str):
                self._setting.gpu_type(kind)
        with suppress(KeyError, ValueError):  # a faulty one is reported with the instance's other faults
            self._setting.now = timestamp(str(document[NOW]))
        self._origins: dict[str, list[_Origin]] = {section: [] for section in SECTIONS}
        self._flaws: list[Flaw] = []
        self._notes: list[str] = []
        self._read: set[str] = set()
        self._lacks_a_table = False

    def gather(self, section: str, tables: Sequence[Table]) -> None:
        own = self._document.get(section) or []
        if not isinstance(own, str | list):
            return
        self._document[section] = []
        for index, entry in enumerate([own] if isinstance(own, str) else own):
            if is_table(entry):
                self._add(section, str(self._folder / entry))
            else:
                self._document[section].append(entry)
                self._origins[section].append(index)
        for table in tables:
            self._add(section, table.name, table.data)

    def instance(self) -> Instance:
        if self._types and isinstance(self._document.get("gpu_types") or {}, dict):
            self._document["gpu_types"] = self._types
        if not self._document.get("queues"):  # where some are declared, another name is a slip
            rows = (origin[1].fields for origin in self._origins["jobs"] if isinstance(origin, tuple))
            self._document["queues"] = {row["queue"]: {} for row in rows if "queue" in row}
        try:
            instance = to_instance(self._document)
        except InputError as error:
            self._flaws += (flaw for each in error.flaws for flaw in self._retold(each))
            raise InputError(self._flaws[:MAX_FLAWS] or error.flaws) from None
        if self._flaws:
            raise InputError(self._flaws[:MAX_FLAWS])
        return with_notes(instance, self._notes)

    def _add(self, section: str, name: str, data: bytes | None = None) -> None:
        try:
            if name in self._read:
                raise InputError("is given twice")
            self._read.add(name)
            sheet = Sheet(Table(section, name, read_file(name) if data is None else data), self._setting)
        except InputError as error:
            self._flaws += (_in_table(name, flaw.place, flaw.cause) for flaw in error.flaws)
            self._lacks_a_table = True
            return
        self._flaws += (_in_table(name, flaw.place, flaw.cause) for flaw in sheet.flaws)
        self._notes += (f"in {printable(name)}: {note}" for note in sheet.notes)
        if not sheet.entries:
            self._notes.append(f"in {printable(name)}: no row follows the header")
        for entry in sheet.entries:
            if section == "nodes":
                self._describe_type(sheet, entry)
            self._document[section].append(entry.fields)
            self._origins[section].append((sheet, entry))

    def _describe_type(self, sheet: Sheet, entry: Entry) -> None:
        """A row of nodes may give its GPUs' memory and speed, which belong to their type."""
        kind = entry.fields.get("gpu_type")
        for field, value in entry.fields.pop(OF_TYPE, {}).items():
            place, known = sheet.place_of(entry.line, (OF_TYPE, field)), self._types.get(kind) or {}
            if kind is None:
                if value and entry.sound:
                    self._flaws.append(_in_table(sheet.name, place, "needs a GPU type in the same row"))
            elif isinstance(known, dict) and field not in known:
                self._types[kind] = known | {field: value}
            elif isinstance(known, dict) and not _same(known[field], value):
                cause = f"{quote(kind)} has the {field} {quote(known[field])} elsewhere; unlike GPUs need two types"
                self._flaws.append(_in_table(sheet.name, place, cause))

    def _retold(self, flaw: Flaw) -> Iterator[Flaw]:
        """By its place in the user's files. Nothing, if it may only follow from a fault that is told already."""
        cause = _AN_ENTRY.sub(lambda match: self._called(match[1], int(match[2])), flaw.cause)
        match flaw.path:
            case ("nodes" | "jobs" as section, int(index), *within) if index < len(self._origins[section]):
                origin = self._origins[section][index]
                if self._lacks_a_table and within[:1] in (["running"], ["promised"]):
                    return
                if isinstance(origin, int):
                    fields = self._document[section][index]
                    name = fields.get("name") if isinstance(fields, dict) else None
                    yield Flaw.at((section, origin, *within), cause, name)
                elif origin[1].sound or (within and within[0] in origin[1].fields and within[0] not in _NEED_GPUS):
                    yield _in_table(origin[0].name, origin[0].place_of(origin[1].line, within), cause)
            case _:
                yield flaw

    def _called(self, section: str, index: int) -> str:
        origin = self._origins[section][index]
        return (
            f"{section}[{origin}]"
            if isinstance(origin, int)
            else f"line {origin[1].line} of {printable(origin[0].name)}"
        )


def _part(document: dict[str, Any], key: str, kind: type) -> Any:
    return document[key] if isinstance(document.get(key), kind) else kind()


def _moment(now: str | datetime) -> datetime:
    try:
        return timestamp(str(now))
    except ValueError as error:
        raise InputError([_InTable("now", str(error))]) from None


def _same(stated: Any, value: float) -> bool:
    try:
        return amount(stated) == amount(value)
    except (TypeError, ValueError):
        return True  # it is faulty, and reported as such


def _in_table(name: str, place: str, cause: str) -> Flaw:
    return _InTable(": ".join(filter(None, (printable(name), place))), cause)
