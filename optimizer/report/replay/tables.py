from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from optimizer.replay.comparing import Contender, ReplayComparison
from optimizer.replay.figures import queue_figures
from optimizer.replay.results import JobResult
from optimizer.report.document import Block, Heading, Note, Table
from optimizer.report.layout import MAX_GROUPS, MAX_LISTED, grouped
from optimizer.report.replay.answer import change, mean, seeds_cheaper
from optimizer.report.words import duration, money, number, roughly, some

MAX_JOBS_LISTED = 2 * MAX_LISTED
MAX_QUEUES_LISTED = 2 * MAX_GROUPS
_EVENTS = ("launches", "interruptions", "evictions", "moves", "resizes", "repairs")


def _amount(value: float) -> str:
    return number(roughly(value))


def _time_to_end(seconds: float) -> str:
    """It is 0 where no job ended."""
    return duration(seconds) if seconds else "-"


# For each figure: what it is called, and how it is written.
_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "bill": ("bill", money),
    "fixed_cost": ("fixed", money),
    "on_demand_cost": ("on demand", money),
    "spot_cost": ("spot", money),
    "egress_cost": ("egress", money),
    "jobs": ("jobs", _amount),
    "done": ("done", _amount),
    "deadlines_missed": ("missed", _amount),
    "waiting_mean": ("mean wait", duration),
    "waiting_p95": ("p95 wait", duration),
    "completion_mean": ("mean to end", _time_to_end),
    "completion_p95": ("p95 to end", _time_to_end),
    "fairness": ("fairness", "{:.2f}".format),
    "up_gpu_hours": ("up", _amount),
    "useful_gpu_hours": ("useful", _amount),
    "idle_gpu_hours": ("idle", _amount),
    "booting_gpu_hours": ("booting", _amount),
    "lost_gpu_hours": ("lost", _amount),
    "overhead_gpu_hours": ("overhead", _amount),
    **{name: (name, _amount) for name in _EVENTS},
}
COSTS = ("fixed_cost", "on_demand_cost", "spot_cost", "egress_cost")
USES = ("useful_gpu_hours", "idle_gpu_hours", "booting_gpu_hours", "lost_gpu_hours", "overhead_gpu_hours")
_TIMES = ("waiting_mean", "waiting_p95", "completion_mean", "completion_p95")


def name_of(figure: str) -> str:
    return _FIGURES[figure][0]


def present(contenders: Sequence[Contender], figures: Sequence[str]) -> list[str]:
    return [figure for figure in figures if any(each.figures[figure].max > 1e-9 for each in contenders)]


def alone(only: Contender) -> Iterator[Block]:
    sections = {
        "Bill": ("bill", *present([only], COSTS)),
        "Service": (*_missed([only]), *_TIMES, "fairness"),
        "GPU-hours": present([only], ("up_gpu_hours", *USES)),
        "Events": present([only], _EVENTS),
    }
    for title, figures in sections.items():
        if figures:
            yield Heading(title)
            yield _over_seeds(only, figures)


def _over_seeds(only: Contender, figures: Sequence[str]) -> Table:
    headings = [name_of(figure) for figure in figures]
    if len(only.replays) == 1:
        return Table(headings, [_means(only, figures)], range(len(figures)))
    rows = [
        [statistic, *(_written(figure, getattr(only.figures[figure], statistic)) for figure in figures)]
        for statistic in ("mean", "min", "max")
    ]
    return _named(headings, rows)


def side_by_side(contenders: Sequence[Contender]) -> Iterator[Block]:
    first = contenders[0]
    same_jobs = all(mean(each, "jobs") == mean(first, "jobs") for each in contenders)
    figures = (*(() if same_jobs else ("jobs",)), "done", *_missed(contenders), *_TIMES[:2])
    yield Heading("Side by side")
    rows = [
        [
            each.name,
            money(mean(each, "bill")),
            "" if each is first else change(mean(each, "bill"), mean(first, "bill")),
            *_means(each, figures),
        ]
        for each in contenders
    ]
    yield _named(["bill", "vs first", *map(name_of, figures)], rows)
    lengths = sorted(mean(each, "seconds") for each in contenders)
    if present(contenders, ["fixed_cost"]) and lengths[-1] > 1.01 * lengths[0]:
        span = f"{duration(lengths[0])} to {duration(lengths[-1])}"
        yield Note(f"Fixed prices run until a replay ends: {span}. --until evens that out.")
    if len(first.replays) > 1:
        yield from _ranges(contenders)
    yield Heading("Completion and fairness")
    yield _compared(contenders, (*_TIMES[2:], "fairness"))
    if uses := present(contenders, ("up_gpu_hours", *USES)):
        yield Heading("GPU-hours")
        yield _compared(contenders, uses)


def _ranges(contenders: Sequence[Contender]) -> Iterator[Block]:
    first, figures = contenders[0], ("bill", *_missed(contenders), "waiting_mean")
    rows = [
        [
            each.name,
            *(_range(each, figure) for figure in figures),
            "" if each is first else f"{seeds_cheaper(each, first):,} of {len(first.replays):,}",
        ]
        for each in contenders
    ]
    yield Heading("Ranges over seeds")
    yield _named([*map(name_of, figures), "cheaper on"], rows)


def _range(contender: Contender, figure: str) -> str:
    spread = contender.figures[figure]
    return " to ".join(dict.fromkeys(_written(figure, end) for end in (spread.min, spread.max)))


def queues(contenders: Sequence[Contender]) -> Iterator[Block]:
    """The largest queues, with means over the seeds."""
    every = [queue for each in contenders for queue in each.replays[0].queues]
    names = list(dict.fromkeys(queue.name for queue in sorted(every, key=lambda queue: -queue.jobs)))
    if names in ([], [None]):
        return
    figures, listed = ("jobs", *_missed(contenders), *_TIMES), names[:MAX_QUEUES_LISTED]
    headings = list(map(name_of, figures))
    if len(contenders) == 1:
        yield Heading("Queues")
        yield _named(headings, [[name or "(none)", *_queue_means(contenders[0], name, figures)] for name in listed])
    else:
        for name in listed:
            yield Heading("In no queue" if name is None else f"Queue {name}")
            yield _named(headings, [[each.name, *_queue_means(each, name, figures)] for each in contenders])
    if len(names) > MAX_QUEUES_LISTED:
        yield Note(f"... and {len(names) - MAX_QUEUES_LISTED:,} more queues, which the CSV lists")


def _queue_means(contender: Contender, name: str | None, figures: Sequence[str]) -> list[str]:
    seeds = [queue_figures(queue) for replay in contender.replays for queue in replay.queues if queue.name == name]
    return [_written(figure, fmean(seed[figure] for seed in seeds)) if seeds else "-" for figure in figures]


def jobs(comparison: ReplayComparison) -> Iterator[Block]:
    """Only of a lone replay: among several, one's jobs would be taken for all's."""
    if len(comparison.contenders) > 1 or len(comparison.seeds) > 1 or not comparison.jobs:
        return
    listed = sorted(comparison.jobs, key=lambda job: job.arrives)
    if len(listed) <= MAX_JOBS_LISTED:
        yield Heading("Jobs")
    else:
        listed = sorted(listed, key=lambda job: -waited(job, comparison.seconds))[:MAX_GROUPS]
        yield Heading(f"The {len(listed)} jobs that waited longest, of {len(comparison.jobs):,}")
    rows = [
        [job.name, job.gpu_type or "", number(job.gpus), *map(_moment, (job.arrives, job.start, job.end)), _remark(job)]
        for job in listed
    ]
    yield Table(("job", "on", "GPUs", "arrives", "starts", "ends", ""), rows, range(2, 6))


def waited(job: JobResult, end: float) -> float:
    return max(0.0, (end if job.start is None else job.start) - job.arrives)


def _moment(seconds: float | None) -> str:
    return "-" if seconds is None else duration(seconds)


def _remark(job: JobResult) -> str:
    remarks = [] if job.outcome == "done" else [job.outcome.replace("_", " ")]
    if job.met_deadline:
        remarks.append("on time")
    elif job.met_deadline is not None and job.deadline is not None:
        remarks.append("missed its deadline" if job.end is None else f"{duration(job.end - job.deadline)} late")
    if job.restarts:
        remarks.append(f"restarted ×{job.restarts:,}")
    return ", ".join(remarks)


def notes(contenders: Sequence[Contender]) -> Iterator[Block]:
    said = [(note, each.name) for each in contenders for replay in each.replays for note in replay.notes]
    if by_note := grouped(dict.fromkeys(said), lambda pair: pair[0]):
        yield Heading("Notes")
    for note, pairs in list(by_note.items())[:MAX_LISTED]:
        yield Note(note if len(pairs) == len(contenders) else f"{some([name for _, name in pairs])}: {note}")
    if len(by_note) > MAX_LISTED:
        yield Note(f"... and {len(by_note) - MAX_LISTED:,} more, which the JSON lists")


def _missed(contenders: Sequence[Contender]) -> tuple[str, ...]:
    return ("deadlines_missed",) if present(contenders, ("deadlines_met", "deadlines_missed")) else ()


def _compared(contenders: Sequence[Contender], figures: Sequence[str]) -> Table:
    return _named(list(map(name_of, figures)), [[each.name, *_means(each, figures)] for each in contenders])


def _named(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    return Table(["", *headings], rows, range(1, len(headings) + 1))


def _means(contender: Contender, figures: Sequence[str]) -> list[str]:
    return [_written(figure, mean(contender, figure)) for figure in figures]


def _written(figure: str, value: float) -> str:
    return _FIGURES[figure][1](value)
