"""What waits, and why."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from formulations.standing import Standing
from instances.jobs import Job
from instances.plan import Plan, Waiting
from optimizer.report.jobs import asks, gpus_asked, size_class, where
from optimizer.report.layout import grouped, indented, section, text
from optimizer.report.words import counted, duration, number, some

MAX_REASONS = 6


def waiting(standing: Standing, plan: Plan) -> RenderableType | None:
    if not plan.waiting:
        return None
    reserved = (
        text(f"Room is reserved for {entry.job} on {where(entry.replicas)}, free in {duration(entry.starts_in)}.")
        for entry in plan.reservations
    )
    return section("Waiting", *_reasons(standing, plan.waiting), *reserved)


def unrepaired(standing: Standing, plan: Plan) -> RenderableType | None:
    return section("Damaged gangs left unrepaired", *_reasons(standing, plan.unrepaired)) if plan.unrepaired else None


def _reasons(standing: Standing, entries: Sequence[Waiting]) -> Iterator[RenderableType]:
    """Jobs that are told the same go together; if that leaves too many groups, those of one code and size do."""
    groups = list(grouped(entries, lambda entry: (entry.reason.message, asks(standing.jobs[entry.job]))).values())
    if len(groups) > MAX_REASONS:
        groups = list(
            grouped(entries, lambda entry: (entry.reason.code, size_class(standing.jobs[entry.job]))).values()
        )
    if len(groups) > MAX_REASONS:
        groups = list(grouped(entries, lambda entry: entry.reason.code).values())
    groups.sort(key=lambda group: -gpus_asked(standing, (standing.jobs[entry.job] for entry in group)))
    for group in groups:
        message, count = Counter(entry.reason.message for entry in group).most_common(1)[0]
        example = next(entry.job for entry in group if entry.reason.message == message)
        yield _heading(standing, group)
        yield indented(text(message if count == len(group) else f"Such as {example}. {message}"))


def _heading(standing: Standing, group: Sequence[Waiting]) -> Text:
    jobs = [standing.jobs[entry.job] for entry in group]
    who = f"{some([job.name for job in jobs], 2)} ({_size(standing, jobs)}): "
    return Text.assemble(text(who), text(group[0].reason.code, "yellow"))


def _size(standing: Standing, jobs: Sequence[Job]) -> str:
    if len(jobs) == 1:
        return asks(jobs[0])
    sizes, gpus = {asks(job) for job in jobs}, gpus_asked(standing, jobs)
    if len(sizes) == 1:
        return f"{sizes.pop()} each" + (f", {number(gpus)} in all" if gpus else "")
    if not gpus:
        return "no GPUs"
    classes = {size_class(job)[1] for job in jobs}
    return (f"{classes.pop()}, " if len(classes) == 1 else "") + f"{counted(gpus, 'GPU')} in all"
