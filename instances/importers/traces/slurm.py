"""What Slurm's `sacct` prints: with `--parsable`, with `--parsable2`, or in columns of fixed width."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from instances.errors import Flaw, InputError, quote
from instances.importers.tables import Row, check_size, headings, read_table
from instances.importers.traces import cells
from instances.importers.traces.trace import Gathering, Trace

COMMAND = (
    "sacct --allusers --allocations --parsable2 --starttime DATE "
    "--format JobID,User,Account,Submit,Eligible,Start,End,Elapsed,Timelimit,ReqTRES,AllocTRES"
)
_HEADER = re.compile(r"^(?!#)(?:.*\bJobID(?:Raw)?|(?=.*TRES\b).*\bJob[ _]ID)\b.*$", re.IGNORECASE | re.MULTILINE)
_RULE = re.compile(r" *-+(?: +-+)* *")
_UNSET = ("", "unknown", "none", "n/a", "unlimited", "partition_limit", "invalid")
_MINUTES_AND_SECONDS = re.compile(r"\d\d:\d\d(?:\.\d+)?", re.ASCII)
_RESOURCE = re.compile(r"([\w/:.-]+)=(\d{1,18}(?:\.\d+)?)([KMGTP]?)", re.ASCII)
_UNITS = "KMGTP"
_NEEDED = {
    "JobID": [{"jobid"}, {"jobidraw"}],
    "Submit": [{"submit"}, {"eligible"}],
    "Elapsed": [{"elapsed"}, {"elapsedraw"}, {"start", "end"}],
    "AllocTRES": [{"alloctres"}, {"reqtres"}],
}


class _Resources(NamedTuple):
    """Of the whole job."""

    nodes: int
    gpus: int
    cpu: float
    memory: float
    gpu_types: list[str]


def is_sacct(text: str) -> bool:
    header = _HEADER.search(text[:10_000].replace("\r", "\n"))
    words = re.split(r"[\s|,;\"]+", header[0].casefold()) if header else []
    return len({*words} & {*_COLUMNS, "jobname", "state", "exitcode"}) > 2 and not re.search(r"[{:]", "".join(words))


def read_slurm(text: str) -> Trace:
    check_size(text, "|")
    flaws: list[Flaw] = []
    table = _as_csv(text.replace("\r\n", "\n").replace("\r", "\n"), flaws)
    header = headings(table, _COLUMNS)
    if lacking := [name for name, choices in _NEEDED.items() if not any(each <= {*header} for each in choices)]:
        raise InputError(f"has no column for {', '.join(lacking)}; make it with: {COMMAND}")
    found = Gathering("slurm")
    columns = {name: _unless_unset(convert) for name, convert in _COLUMNS.items() if name in header}
    try:
        read_table(table, columns, on_row=lambda row: _take(row, found))
    except InputError as error:
        flaws += error.flaws
    if flaws:
        raise InputError(sorted(flaws, key=lambda flaw: int(re.sub(r"\D", "", flaw.place) or 0)))
    return found.trace()


def _take(row: Row, found: Gathering) -> None:
    get = row.cells.get
    if not (name := get("jobid") or get("jobidraw")):
        raise ValueError("jobid: is empty")
    if "." in name:
        return found.skip("a job step, which its job's own row covers", row.line)
    if not (ran := _time_run(row.cells)):
        return found.skip("the job never ran, or its run time is unknown", row.line)
    asked, given = get("reqtres"), get("alloctres") or get("reqtres")
    if (arrives := get("eligible") or get("submit")) is None or given is None:
        raise ValueError(f"the job ran, but has no {'AllocTRES' if arrives else 'Submit time'}")
    if "end" in row.cells and get("end") is None:
        found.remark("Took the time run so far for {} that had not ended", row.line)
    if not (limit := get("timelimit") or 60 * (get("timelimitraw") or 0)):
        found.remark("Found no time limit for {}", row.line)
    job = {"name": name, "arrives": arrives, "true_runtime": ran, "runtime": limit or None}
    job |= cells.spread_over(given.nodes, given.gpus, given.cpu, given.memory)
    job |= {"gpu_types": (asked or given).gpu_types if given.gpus else []}
    job |= {"user": get("user"), "queue": get("account") or get("partition")}
    return found.add(job, row.line, ran_on=given.gpu_types[0] if len(given.gpu_types) == 1 else None)


def _time_run(row: Mapping[str, Any]) -> float | None:
    start, end = row.get("start"), row.get("end")
    if "start" in row and start is None:
        return None
    elapsed: float | None = row.get("elapsed", row.get("elapsedraw"))
    if elapsed is not None or start is None or end is None:
        return elapsed
    if end < start:
        raise ValueError("End is before Start; if the clocks went back meanwhile, add Elapsed to --format")
    return float(end - start)


def _unless_unset(convert: Callable[[str], Any]) -> Callable[[str], Any]:
    def converted(cell: str) -> Any:
        if cell.casefold() in _UNSET or cell.casefold() == "partition+":
            return None
        if cell.endswith("+") and convert is not cells.name and not (convert is _job_id and "." in cell):
            raise ValueError(f"{quote(cell)} is cut short; run sacct with --parsable2")
        return convert(cell)

    return converted


def _job_id(cell: str) -> str:
    if not cell[0].isalnum():
        raise ValueError(f"{quote(cell)} is not a job's ID")
    return cells.name(cell)


def _length(cell: str) -> float:
    return cells.length(f"00:{cell}" if _MINUTES_AND_SECONDS.fullmatch(cell) else cell)


def _resources(cell: str) -> _Resources:
    """`gres/gpu` is the total, which `gres/gpu:TYPE` repeats by type. Memory with no unit is in MiB."""
    amounts = {}
    for item in cell.split(","):
        if match := _RESOURCE.fullmatch(item.strip()):
            unit = match[3] or ("M" if match[1] == "mem" else "")
            amounts[match[1]] = float(match[2]) * (1024 ** (_UNITS.index(unit) + 1) if unit else 1)
        elif "=" not in item or item.strip().startswith(("cpu=", "mem=", "node=", "gres/gpu=", "gres/gpu:")):
            raise ValueError(f"{quote(item)} is not a resource and its amount, such as gres/gpu=2")
    typed = {key.removeprefix("gres/gpu:"): count for key, count in amounts.items() if key.startswith("gres/gpu:")}
    gpus = int(amounts.get("gres/gpu", sum(typed.values())))
    return _Resources(int(amounts.get("node", 1)), gpus, amounts.get("cpu", 0), amounts.get("mem", 0), sorted(typed))


_COLUMNS: Mapping[str, Callable[[str], Any]] = {
    **dict.fromkeys(["jobid", "jobidraw"], _job_id),
    **dict.fromkeys(["user", "account", "partition"], cells.name),
    **dict.fromkeys(["submit", "eligible", "start", "end"], cells.moment),
    **dict.fromkeys(["elapsed", "elapsedraw", "timelimit", "timelimitraw"], _length),
    **dict.fromkeys(["reqtres", "alloctres"], _resources),
}


def _as_csv(text: str, flaws: list[Flaw]) -> str:
    """Line for line. sacct quotes nothing, so a CSV reader would trip over a job's name."""
    if not (header := _HEADER.search(text)):
        raise InputError(f"has no header with JobID; make it with: {COMMAND}")
    above, lines = text.count("\n", 0, header.start()), text[header.start() :].split("\n")
    if len(lines) > 1 and _RULE.fullmatch(lines[1]):
        rows = list(_by_width(lines))
    elif "|" in lines[0] and '"' not in lines[0]:
        rows = list(_by_bars(lines, above, flaws))
    else:
        return text
    table = io.StringIO()
    csv.writer(table).writerows([[]] * above + [rows[0]] + [[] if row == rows[0] else row for row in rows[1:]])
    return table.getvalue()


def _by_width(lines: Sequence[str]) -> Iterator[list[str]]:
    spans = [dashes.span() for dashes in re.finditer("-+", lines[1])]
    for line in lines:
        yield [] if _RULE.fullmatch(line) else [line[start:end].strip() for start, end in spans]


def _by_bars(lines: Sequence[str], above: int, flaws: list[Flaw]) -> Iterator[list[str]]:
    header = [name.strip().casefold() for name in lines[0].split("|")]
    for number, line in enumerate(lines, above + 1):
        row = line.split("|") if line.strip("| \t") and not line.startswith(("#", "```")) else []
        if "jobname" in header and (extra := len(row) - len(header)) > 0:
            del row[header.index("jobname") : header.index("jobname") + extra]
        if row and len(row) < len(header) - (not header[-1]):
            flaws.append(Flaw(f"line {number}", f"has {len(row)} cells, but the header has {len(header)}"))
            row = []
        yield row
