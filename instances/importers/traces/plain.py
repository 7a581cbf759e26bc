"""A plain CSV: a row for each job, with columns named as a job's fields are."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from instances.errors import InputError, printable, quote
from instances.importers.tables import Row, headings, number, or_none, read_table, whole_number
from instances.importers.traces import cells
from instances.importers.traces.trace import Gathering, Trace
from instances.quantities import amount

_EARLIEST_UNIX_TIME = 10**9  # 2001; no replay's own clock gets to 31 years
_SPREADSHEET_DAYS = range(40_000, 55_000)  # from 2009 to 2050
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class _Column(NamedTuple):
    convert: Callable[[str], Any]
    other_names: tuple[str, ...] = ()


def _time(cell: str) -> float:
    return cells.moment(cell) if cells.is_date(cell) else cells.length(cell)


def _gpus(cell: str) -> float:
    if (gpus := number(cell)) >= 1 and gpus % 1:
        raise ValueError(f"must be a whole number of devices or a share below 1, not {quote(cell)}")
    return gpus if gpus % 1 else cells.count(cell)


def _quantity(cell: str) -> float:
    return amount(cell if cell[-1].isalpha() else number(cell))


def _bytes(cell: str) -> float:
    if 0 < (size := _quantity(cell)) < 2**20 and not cell[-1].isalpha():
        raise ValueError(f"{quote(cell)} would be bytes; add a unit, as in 16Gi")
    return size


def _integer(cell: str) -> int:
    return -whole_number(cell[1:]) if cell[0] in "-−" else whole_number(cell)


def _replicas(cell: str) -> int:
    if not (replicas := cells.count(cell)):
        raise ValueError("must be 1 or more")
    return replicas


def _truth(cell: str) -> bool:
    if cell.casefold() not in _TRUTH:
        raise ValueError(f"must be true or false, not {quote(cell)}")
    return _TRUTH[cell.casefold()]


def _types(cell: str) -> list[str]:
    return [cells.name(part.strip()) for part in re.split(r"[|;,]", cell) if part.strip()]


_COLUMNS: Mapping[str, _Column] = {
    "name": _Column(cells.name, ("job", "job_id", "jobid", "id")),
    "arrives": _Column(_time, ("arrival", "arrival_time", "submit", "submit_time", "submitted", "timestamp")),
    "true_runtime": _Column(cells.length, ("duration",)),
    "runtime": _Column(cells.length, ("run_time", "time_limit", "estimate")),
    "gpus": _Column(_gpus, ("gpu", "num_gpus")),
    "cpu": _Column(_quantity, ("cpus",)),
    "memory": _Column(_bytes),
    "replicas": _Column(_replicas),
    "gpu_types": _Column(_types, ("gpu_type",)),
    "gpu_memory": _Column(_bytes),
    "user": _Column(cells.name),
    "queue": _Column(cells.name, ("tenant",)),
    "priority": _Column(_integer),
    "weight": _Column(number),
    "deadline": _Column(_time),
    "checkpoint_interval": _Column(cells.length),
    "restart_time": _Column(cells.length),
    "allow_spot": _Column(_truth),
    "preemptible": _Column(_truth),
}
NAMES = tuple(name for field, column in _COLUMNS.items() for name in (field, *column.other_names))
_NEEDED = (("arrives",), ("true_runtime", "runtime"), ("gpus", "cpu", "gpu_memory"))


def read_plain(text: str) -> Trace:
    header = headings(text, NAMES)
    names = _names_in(header)
    found = Gathering("csv")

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
        found.add(job | {"name": job["name"] or f"job-{len(found.jobs)}", "true_runtime": ran}, row.line)

    columns = {names[field]: or_none(column.convert) for field, column in _COLUMNS.items()}
    read_table(text.encode(), columns, [name for name in columns if name not in header], take)
    unused = [name for name in header if name and name not in columns]
    notes = [f"Ignored these columns: {printable(', '.join(unused))}."] if unused else []
    arrivals = [job["arrives"] for job in found.jobs]
    if all(int(time) in _SPREADSHEET_DAYS for time in arrivals) and any(time % 1 for time in arrivals):
        notes.append(
            f"Read {names['arrives']} as seconds. If it holds a spreadsheet's day numbers, save them as dates."
        )
    return found.trace(*notes, origin=None if found.jobs and found.jobs[0]["arrives"] >= _EARLIEST_UNIX_TIME else 0)


def _names_in(header: Sequence[str]) -> dict[str, str]:
    """What this file calls each field."""
    names = {
        field: next((name for name in (field, *column.other_names) if name in header), field)
        for field, column in _COLUMNS.items()
    }
    if lacking := [" or ".join(fields) for fields in _NEEDED if not any(names[field] in header for field in fields)]:
        raise InputError(f"the header lacks a column for {'; and for '.join(lacking)}")
    return names
