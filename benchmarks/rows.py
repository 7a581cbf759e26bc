"""What a run is made of: sections of rows, and what the rows share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from benchmarks.answers import Answer
from benchmarks.inputs import AbsentError, Inputs
from benchmarks.service import RefusedError, Reply, Service, serving
from formulations.checker import InvalidPlanError

Cells = Sequence[str]


class Finding(NamedTuple):
    measured: str
    met: bool | None  # None if skipped
    seconds: float | None = None


class Point(NamedTuple):
    """One plan, for the figure."""

    instance: str
    measure: str
    method: str
    seconds: float
    shortfall: float  # from the reference bound, as a share of it
    level: bool  # with the best plan, in every tier


@dataclass
class Run:
    inputs: Inputs
    resources: ExitStack
    rebalancer: Path | None = None  # a Python that has it
    seed: int = 0
    replay_seeds: int = 1
    replies: list[tuple[str, Reply]] = field(default_factory=list)  # without their plans
    findings: dict[str, Finding] = field(default_factory=dict)
    points: list[Point] = field(default_factory=list)

    @cached_property
    def service(self) -> Service:
        return self.resources.enter_context(serving())

    def ask(self, name: str, body: bytes, time_limit: float, **settings: str | float) -> Reply:
        reply = self.service.solve(body, time_limit, **{"seed": self.seed, **settings})
        self.replies.append((name, reply._replace(plan=b"")))
        return reply

    def solve(self, name: str, body: bytes, time_limit: float, **settings: str | float) -> Answer:
        return Answer(body, self.ask(name, body, time_limit, **settings))


class Row(Protocol):
    @property
    def name(self) -> str: ...

    def lines(self, run: Run) -> Iterator[Cells]: ...


class Section(NamedTuple):
    name: str
    columns: Cells
    rows: Sequence[Row]


@dataclass(frozen=True)
class Target:
    """A row that is met or not."""

    COLUMNS = ("row", "must reach", "measured", "took", "result")

    name: str
    goal: str
    measure: Callable[[Run], Finding]

    def finding(self, run: Run) -> Finding:
        if self.name not in run.findings:
            try:
                run.findings[self.name] = self.measure(run)
            except AbsentError as error:
                run.findings[self.name] = Finding(str(error), None)
            except RefusedError as error:
                run.findings[self.name] = Finding(f"refused: {error}", False)
            except InvalidPlanError as error:
                run.findings[self.name] = Finding(f"invalid plan: {error}", False)
        return run.findings[self.name]

    def lines(self, run: Run) -> Iterator[Cells]:
        measured, met, seconds = self.finding(run)
        result = "skipped" if met is None else "met" if met else "**not met**"
        yield self.name, self.goal, measured, "" if seconds is None else f"{seconds:.2f} s", result


def skipped(error: AbsentError, width: int, *labels: str) -> Cells:
    """The one line of a row that lacks its input."""
    return *labels, f"skipped: {error}", *[""] * (width - len(labels) - 1)


def timed(
    name: str,
    time_limit: float,
    goal: str,
    judge: Callable[[Run, Answer], tuple[str, bool]],
    make: Callable[[Run], bytes] | None = None,
) -> Target:
    """One request, which must also keep its time limit. By default the instance is the file of that name."""

    def measure(run: Run) -> Finding:
        answer = run.solve(name, make(run) if make else run.inputs.read(name), time_limit)
        measured, good = judge(run, answer)
        late = "" if answer.reply.in_time else "; late"
        return Finding(measured + late, good and not late, answer.reply.seconds)

    return Target(name, f"in {time_limit:g} s, {goal}", measure)
