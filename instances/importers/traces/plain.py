"""A plain CSV: a row for each job, with columns named as a job's fields are."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from instances.errors import Flaw, InputError, printable, quote
from instances.importers.measures import Reader, bytes_in, cores_in, items, seconds_in, splits, truth
from instances.importers.tables import Row, headings, integer, number, or_none, read_table
from instances.importers.traces import cells
from instances.importers.traces.trace import Gathering, Trace
from instances.timestamps import is_timestamp

_EARLIEST_UNIX_TIME = 10**9  # 2001; no replay's own clock gets to 31 years
_DATE_AS_A_NUMBER = re.compile(r"(?:4\d|5[0-4])\d{3}(?:[.,]\d+)?|20\d\d[01]\d[0-3]\d")  # 47969.5, or 20310501


class _Column(NamedTuple):
    convert: Reader
    other_names: tuple[str, ...] = ()
    in_unit: Callable[[str], Reader] | None = None


def _time(cell: str) -> float:
    return cells.moment(cell) if is_timestamp(cell) else cells.length(cell)


def _length_in(unit: str) -> Reader:
    read = seconds_in(unit)
    return lambda cell: cells.length(cell) if cell.startswith(("-", "−")) else read(cell)


def _time_in(unit: str) -> Reader:
    return cells.moment if unit == "utc" else _length_in(unit)


def _gpus(cell: str) -> float:
    if (gpus := number(cell)) >= 1 and gpus % 1:
        raise ValueError(f"must be a whole number of devices or a share below 1, not {quote(cell)}")
    return gpus if gpus % 1 else cells.count(cell)


def _replicas(cell: str) -> int:
    if not (replicas := cells.count(cell)):
        raise ValueError("must be 1 or more")
    return replicas


def _types(cell: str) -> list[str]:
    return [cells.name(item) for item in items(cell)]


_COLUMNS: Mapping[str, _Column] = {
    "name": _Column(cells.name, ("job", "job_id", "jobid", "id")),
    "arrives": _Column(_time, ("arrival", "arrival_time", "submit", "submit_time", "submitted", "timestamp"), _time_in),
    "true_runtime": _Column(cells.length, ("duration",), _length_in),
    "runtime": _Column(cells.length, ("run_time", "time_limit", "estimate"), _length_in),
    "gpus": _Column(_gpus, ("gpu", "num_gpus")),
    "cpu": _Column(cores_in(""), ("cpus",), cores_in),
    "memory": _Column(bytes_in(""), (), bytes_in),
    "replicas": _Column(_replicas),
    "gpu_types": _Column(_types, ("gpu_type",)),
    "ran_on": _Column(cells.name),
    "gpu_memory": _Column(bytes_in(""), (), bytes_in),
    "user": _Column(cells.name),
    "queue": _Column(cells.name, ("tenant",)),
    "priority": _Column(integer),
    "weight": _Column(number),
    "deadline": _Column(_time, (), _time_in),
    "checkpoint_interval": _Column(cells.length, (), _length_in),
    "restart_time": _Column(cells.length, (), _length_in),
    "allow_spot": _Column(truth),
    "preemptible": _Column(truth),
}
NAMES = tuple(name for field, column in _COLUMNS.items() for name in (field, *column.other_names))
_NEEDED = (("arrives",), ("true_runtime", "runtime"), ("gpus", "cpu", "gpu_memory"))


def read_plain(text: str) -> Trace:
    header = headings(text, NAMES)
    names, columns = _columns_in(header)
    found = Gathering("csv")
    read_arrival, may_be_dates = columns[names["arrives"]], names["arrives"] in NAMES  # its heading has no unit

    def arrival(cell: str) -> object:
        nonlocal may_be_dates
        may_be_dates = may_be_dates and bool(_DATE_AS_A_NUMBER.fullmatch(cell))
        return read_arrival(cell)

    def take(row: Row) -> None:
        job = dict(zip(_COLUMNS, row.cells.values(), strict=True))
        for fields in _NEEDED:
            if all(job[field] is None for field in fields):
                raise ValueError(f"{' or '.join(names[field] for field in fields if names[field] in header)}: is empty")
        dated = job["arrives"] >= _EARLIEST_UNIX_TIME
        if found.jobs and dated != (found.jobs[0]["arrives"] >= _EARLIEST_UNIX_TIME):
            raise ValueError(f"{names['arrives']}: must be dates in every row, or else in none")
        if job["deadline"] is not None and dated != (job["deadline"] >= _EARLIEST_UNIX_TIME):
            raise ValueError(f"deadline: must be a date if {names['arrives']} is one, and otherwise not")
        ran = job["runtime"] if job["true_runtime"] is None else job["true_runtime"]
        ran_on = job.pop("ran_on")
        found.add(job | {"name": job["name"] or f"job-{len(found.jobs)}", "true_runtime": ran}, row.line, ran_on)

    absent = [name for name in columns if name not in header]
    if (rows := read_table(text, columns | {names["arrives"]: arrival}, absent, take)) and may_be_dates:
        cause = "holds what look like a spreadsheet's day numbers, or dates with no dashes; save them as 2031-05-01"
        raise InputError([Flaw(f"line {rows[0].line}: {names['arrives']}", f"{cause}, or write (s) after the heading")])
    unused = [name for name in header if name and name not in columns]
    notes = [f"Ignored these columns: {printable(', '.join(unused))}."] if unused else []
    return found.trace(*notes, origin=None if found.jobs and found.jobs[0]["arrives"] >= _EARLIEST_UNIX_TIME else 0)


def has_needed_columns(header: Sequence[str]) -> bool:
    return all(any(_column_for(field, header)[0] in header for field in fields) for fields in _NEEDED)


def _columns_in(header: Sequence[str]) -> tuple[dict[str, str], dict[str, Reader]]:
    """What this file calls each field, and what reads each of those columns."""
    found = {field: _column_for(field, header) for field in _COLUMNS}
    if lacking := [" or ".join(fields) for fields in _NEEDED if not any(found[field][0] in header for field in fields)]:
        raise InputError(f"the header lacks a column for {'; and for '.join(lacking)}")
    return {field: name for field, (name, _) in found.items()}, {name: or_none(read) for name, read in found.values()}


def _column_for(field: str, header: Sequence[str]) -> tuple[str, Reader]:
    convert, other_names, in_unit = _COLUMNS[field]
    if exact := next((name for name in (field, *other_names) if name in header), None):
        return exact, convert
    stems = {name.replace("_", "") for name in (field, *other_names)}
    for heading in header[:100]:
        for stem, unit, _ in splits(heading):
            if in_unit and stem in stems:
                with suppress(ValueError):
                    return heading, in_unit(unit)
    return field, convert
