"""What holds whatever the instance: the time limit, the use of cores, the growth with size, and a quick start."""

import gc
import statistics
import subprocess
import time
import tracemalloc
from collections.abc import Iterator
from itertools import product

from benchmarks.answers import Answer
from benchmarks.inputs import AbsentError
from benchmarks.rows import Finding, Run, Section, Target
from benchmarks.service import BERTH
from formulations.lowering import lower
from instances.reading import parse, parse_plan
from optimizer.solving import warm_up
from solvers.cores import allowed_cores
from solvers.greedy import greedy

_REPEATS = 3
_MOST_GROWTH = 15
_STAGES = ("reading", "lowering", "greedy")


def _time_limit(run: Run) -> Finding:
    """Over every request of the run so far, and some that press each back end."""
    presses = (("cloud-small-4", 0.1), ("cloud-medium-tight", 0.5), ("cloud-large-roomy", 1), ("openb-default", 1))
    for (name, limit), solver in product(presses, ("auto", "search", "cpsat", "milp")):
        run.ask(f"{name} with {solver}", run.inputs.read(name), limit, solver=solver)
    name, worst = max(run.replies, key=lambda each: each[1].seconds - each[1].allowed)
    late = sum(not reply.in_time for _, reply in run.replies)
    closest = f"{worst.seconds:.3f} s for a limit of {worst.time_limit:g} s, on {name}"
    return Finding(f"{late} of {len(run.replies)} requests late; the worst took {closest}", not late)


def _cores(name: str, time_limit: float) -> Target:
    def measure(run: Run) -> Finding:
        if allowed_cores() < 2:
            raise AbsentError("there is only one core")
        body = run.inputs.read(name)

        def middle(threads: int) -> Answer:
            seeds = range(run.seed, run.seed + _REPEATS)
            answers = [run.solve(name, body, time_limit, threads=threads, seed=seed) for seed in seeds]
            return sorted(answers, key=lambda answer: answer.figures.goals)[_REPEATS // 2]

        one, two = middle(1), middle(2)
        told = [f"waiting {each.waiting:,.1f}, score {each.score:,.1f}" for each in (one, two)]
        return Finding(f"one: {told[0]}; two: {told[1]}", two.figures.goals < one.figures.goals)

    return Target(f"cores-{name}", f"in {time_limit:g} s, a better plan on two cores than on one", measure)


def _stages(body: bytes) -> Iterator[None]:
    """Pauses after each of `_STAGES`."""
    instance = parse(body)
    yield
    lowered = lower(instance)
    yield
    greedy(lowered.problem)
    yield


def _seconds(body: bytes) -> list[float]:
    gc.collect()
    spans, began = [], time.perf_counter()
    for _ in _stages(body):
        spans.append(time.perf_counter() - began)
        began += spans[-1]
    return spans


def _megabytes(body: bytes) -> list[float]:
    """The most that each stage allocates at once, beyond what it was given."""
    peaks, held = [], 0
    tracemalloc.start()
    for _ in _stages(body):
        now, peak = tracemalloc.get_traced_memory()
        peaks.append((peak - held) / 1e6)
        held = now
        tracemalloc.reset_peak()
    tracemalloc.stop()
    return peaks


def _growth(run: Run, *, in_memory: bool) -> Finding:
    def cost(body: bytes) -> list[float]:
        if in_memory:
            return _megabytes(body)
        return [min(tries) for tries in zip(*(_seconds(body) for _ in range(_REPEATS)), strict=True)]

    bodies = [run.inputs.read(f"cloud-{size}-roomy") for size in ("large", "huge")]
    warm_up()
    stages = list(zip(_STAGES, *map(cost, bodies), strict=True))
    unit = "MB" if in_memory else "s"
    told = (f"{stage} {large:.3g} to {huge:.3g} {unit} (×{huge / large:.1f})" for stage, large, huge in stages)
    return Finding("; ".join(told), all(huge <= _MOST_GROWTH * large for _, large, huge in stages))


def _cold_start(run: Run) -> Finding:
    command = [BERTH, "solve", str(run.inputs.path("cloud-small-1")), "--json"]
    warm_up()  # so that the compiled code is on disk, as after any earlier command
    times = []
    for _ in range(_REPEATS):
        began = time.perf_counter()
        printed = subprocess.run(command, capture_output=True, check=True).stdout
        times.append(time.perf_counter() - began)
    median = statistics.median(times)
    return Finding(f"{parse_plan(printed).status}, in {min(times):.2f} to {max(times):.2f} s", median <= 2, median)


_GROWTH_GOAL = f"from large to huge, at most {_MOST_GROWTH} times"
SECTION = Section(
    "promises",
    Target.COLUMNS,
    [
        _cores("openb-gpuspec33", 1),
        _cores("cloud-large-roomy", 2),
        Target("growth-time", f"{_GROWTH_GOAL} the time", lambda run: _growth(run, in_memory=False)),
        Target("growth-memory", f"{_GROWTH_GOAL} the memory", lambda run: _growth(run, in_memory=True)),
        Target("cold-start", "`berth solve` on cloud-small-1 in 2 s", _cold_start),
        Target("time-limit", "never over by more than 10% + 50 ms", _time_limit),
    ],
)
