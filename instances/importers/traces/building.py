"""A trace and a cluster, as one instance to replay."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence

from instances.collector import collector_paused
from instances.errors import Flaw, InputError, counted, quote
from instances.importers.traces.fitting import Fitter
from instances.importers.traces.machines import advice_on_cluster
from instances.importers.traces.trace import Entry, Trace, shifted
from instances.instance import Instance, notes_of
from instances.quantities import seconds
from instances.reading import to_instance

RUNTIMES = ("stated", "true", "none")
BUSIEST = "busiest"
_NAMED_BY_JOBS = ("datasets", "images")


def trace_instance(
    trace: Trace,
    cluster: Instance | None = None,
    *,
    start: float | str = 0,
    length: float | str | None = None,
    runtimes: str = "stated",
    on_note: Callable[[str], None] = lambda note: None,
) -> Instance:
    """The jobs that arrive from `start` (a duration, or `busiest`) for `length`, on `cluster` or the trace's own.

    `runtimes` is what a scheduler is told: what the trace `stated`, the `true` ones, or `none`. `on_note` hears of
    whatever was changed to fit the cluster.
    """
    if runtimes not in RUNTIMES:
        raise InputError(f"runtimes: must be stated, true or none, not {quote(runtimes)}")
    with collector_paused():
        jobs = _window(trace.jobs, start, length, on_note)
        cluster = _own_cluster(trace, on_note) if cluster is None else _given_cluster(cluster, on_note)
        fitter = Fitter(cluster)
        for job in jobs:
            fitter.fit(job, trace.ran_on.get(job["name"]))
            _tell(job, runtimes)
        for note in fitter.notes():
            on_note(note)
        if runtimes == "stated" and (untold := sum("runtime" not in job for job in jobs)):
            assumed = f"so a scheduler assumes {cluster.policy.runtime:,.0f} s; --runtimes true tells it the truth"
            on_note(f"No run time is stated for {counted(untold, 'job')}, {assumed}.")
        return _instance(trace, cluster, jobs)


def _window(
    jobs: Sequence[Entry], start: float | str, length: float | str | None, on_note: Callable[[str], None]
) -> list[Entry]:
    """Copies, on a clock that starts with the window."""
    span = math.inf if length is None else _duration("length", length)
    arrivals = [job["arrives"] for job in jobs]
    if start != BUSIEST:
        zero = _duration("start", start)
    elif length is None:
        raise InputError("start: busiest needs a length, such as 14d")
    else:
        zero = arrivals[max(range(len(jobs)), key=lambda first: bisect_left(arrivals, arrivals[first] + span) - first)]
    chosen = jobs[bisect_left(arrivals, zero) : bisect_left(arrivals, zero + span)]
    if not chosen:
        raise InputError(f"no job arrives in that window; the last arrives {max(arrivals, default=0):,.0f} s in")
    if len(chosen) < len(jobs):
        on_note(f"The window starts {zero:,.0f} s in, and has {len(chosen):,} of {counted(len(jobs), 'job')}.")
    return [shifted(job, zero) for job in chosen]


def _duration(what: str, value: float | str) -> float:
    try:
        if (time := seconds(value)) < 0:
            raise ValueError(f"must be 0 or more, not {quote(value)}")
    except ValueError as error:
        raise InputError([Flaw(what, str(error))]) from None
    return time


def _own_cluster(trace: Trace, on_note: Callable[[str], None]) -> Instance:
    if not trace.nodes:
        raise InputError(f"the trace doesn't describe its cluster: {advice_on_cluster(trace.format)}")
    cluster = to_instance({**trace.setting, "nodes": list(trace.nodes)})
    priced = any(node.price or node.fixed_price for node in cluster.nodes)
    free = "" if priced else " It has no prices, so the bill is 0; --cluster FILE gives another."
    on_note(f"The cluster is the trace's own, of {counted(len(cluster.nodes), 'node')}.{free}")
    return cluster


def _given_cluster(cluster: Instance, on_note: Callable[[str], None]) -> Instance:
    if not cluster.nodes:
        raise InputError("the cluster has no nodes")
    for note in notes_of(cluster):
        on_note(f"{note[0].upper()}{note[1:]}.")
    if cluster.jobs:
        on_note(f"Left out {counted(len(cluster.jobs), 'job')} of the cluster's own file.")
    return cluster


def _tell(job: Entry, runtimes: str) -> None:
    if runtimes != "stated" and "true_runtime" in job:
        job.pop("runtime_upper", None)
    if runtimes == "true" and "true_runtime" in job:
        job["runtime"] = job["true_runtime"]
    elif runtimes == "none" and "true_runtime" in job:
        job.pop("runtime", None)
        if isinstance(job["true_runtime"], dict):
            job.setdefault("gpu_types", list(job["true_runtime"]))


def _instance(trace: Trace, cluster: Instance, jobs: list[Entry]) -> Instance:
    document = cluster.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude={"jobs"})
    for section in _NAMED_BY_JOBS:
        document[section] = {**trace.setting.get(section, {}), **document.get(section, {})}
    document["queues"] = {job["queue"]: {} for job in jobs if "queue" in job} | document.get("queues", {})
    try:
        return to_instance(document | {"jobs": jobs})
    except InputError as error:
        raise InputError(_by_line(flaw, trace, jobs) for flaw in error.flaws) from None


def _by_line(flaw: Flaw, trace: Trace, jobs: Sequence[Entry]) -> Flaw:
    """The user never sees the entries, only the trace's rows."""
    match flaw.path:
        case ("jobs", int(index), *within) if line := trace.lines.get(jobs[index]["name"]):
            return Flaw(": ".join([f"line {line}", *map(str, within[:1])]), flaw.cause)
    return flaw
