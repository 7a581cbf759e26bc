"""What every reader gives, and how it gathers it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from instances.errors import InputError, counted

Entry = dict[str, Any]


@dataclass(frozen=True)
class Trace:
    """`jobs` and `nodes` are entries of an instance, the jobs in order of arrival. `setting` is its other sections.

    `notes` say what was skipped or guessed. `lines` and `ran_on` (a GPU type) are by a job's name, where known.
    """

    format: str
    jobs: Sequence[Entry]
    nodes: Sequence[Entry] = ()
    notes: tuple[str, ...] = ()
    setting: Mapping[str, Any] = field(default_factory=dict)
    lines: Mapping[str, int] = field(default_factory=dict)
    ran_on: Mapping[str, str] = field(default_factory=dict)


class Gathering:
    """Jobs as a reader finds them, on the trace's own clock, and a count of each remark."""

    def __init__(self, format: str) -> None:
        self.jobs: list[Entry] = []
        self._format = format
        self._lines: dict[str, int] = {}
        self._ran_on: dict[str, str] = {}
        self._uses = Counter[str]()
        self._remarks = Counter[tuple[str, str]]()
        self._first_lines: dict[tuple[str, str], int | None] = {}

    def add(self, job: Entry, line: int | None = None, ran_on: str | None = None) -> None:
        """Fields that are None or empty are left out."""
        name = job["name"]
        while name in self._uses:
            self._uses[job["name"]] += 1
            name = f"{job['name']}#{self._uses[job['name']]}"
        self._uses[name] = 1
        if name != job["name"]:
            self.remark("Added #2, #3 and so on to {} whose name was taken", line)
        self.jobs.append(entry := {key: value for key, value in job.items() if value or value == 0})
        entry["name"] = name
        if line is not None:
            self._lines[name] = line
        if ran_on:
            self._ran_on[name] = ran_on

    def skip(self, reason: str, line: int) -> None:
        self.remark(f"Skipped {{}}: {reason}", line, "row")

    def remark(self, sentence: str, line: int | None = None, noun: str = "job") -> None:
        """`{}` in the sentence stands for how many it was said of."""
        self._remarks[sentence, noun] += 1
        self._first_lines.setdefault((sentence, noun), line)

    def trace(self, *notes: str, origin: float | None = None) -> Trace:
        """Times then count from `origin`, which by default is the first arrival."""
        told = (*notes, *map(self._worded, self._remarks))
        if not self.jobs:
            raise InputError(" ".join(["holds no job to replay.", *told]) if told else "holds no job to replay")
        self.jobs.sort(key=lambda job: job["arrives"])
        zero = self.jobs[0]["arrives"] if origin is None else origin
        jobs = [shifted(job, zero) for job in self.jobs]
        return Trace(self._format, jobs, notes=told, lines=self._lines, ran_on=self._ran_on)

    def _worded(self, remark: tuple[str, str]) -> str:
        (sentence, noun), count, line = remark, self._remarks[remark], self._first_lines[remark]
        where = "" if line is None else f" ({'first on ' if count > 1 else ''}line {line})"
        return f"{sentence.format(counted(count, noun))}{where}."


def shifted(job: Entry, zero: float) -> Entry:
    """A copy on a clock that starts at `zero`."""
    moved = job.copy()
    if zero:
        moved["arrives"] = round(job["arrives"] - zero, 6)
        if "deadline" in job:
            moved["deadline"] = round(job["deadline"] - zero, 6)
    return moved
