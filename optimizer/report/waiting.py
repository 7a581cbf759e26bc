"""What waits, and why."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from formulations.standing import Standing
from instances.jobs import Job
from instances.plan import Plan, Waiting
from optimizer.report.jobs import asks, gpus_asked, size_class, where
from optimizer.report.layout import MAX_LISTED, grouped, indented, section, text
from optimizer.report.words import counted, duration, some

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
    """Like jobs that are told the same go together. If that leaves too many groups, all those of one code do."""
    groups = list(grouped(entries, lambda entry: (entry.reason.message, asks(standing.jobs[entry.job]))).values())
    if len(groups) > MAX_REASONS:
        groups = list(grouped(entries, lambda entry: entry.reason.code).values())
    for group in sorted(groups, key=lambda group: -gpus_asked(standing, _jobs(standing, group))):
        jobs = _jobs(standing, group)
        yield Text.assemble(text(f"{_who(standing, jobs)}: "), text(group[0].reason.code, "yellow"))
        if len(classes := sorted(grouped(jobs, size_class).items())) > 1:
            yield indented(text(f"By size: {', '.join(f'{size} ({len(like):,})' for (_, size), like in classes)}."))
        yield indented(text(_why(standing, group)))


def _jobs(standing: Standing, group: Sequence[Waiting]) -> list[Job]:
    return [standing.jobs[entry.job] for entry in group]


def _who(standing: Standing, jobs: Sequence[Job]) -> str:
    if len(jobs) == 1:
        return f"{jobs[0].name} ({asks(jobs[0])})"
    names = some([job.name for job in jobs], 2) if len(jobs) <= MAX_LISTED else counted(len(jobs), "job")
    sizes, gpus = {asks(job) for job in jobs}, gpus_asked(standing, jobs)
    if len(sizes) == 1:
        return f"{names} ({sizes.pop()} each)"
    return f"{names} ({counted(gpus, 'GPU')} in all)" if gpus else names


def _why(standing: Standing, group: Sequence[Waiting]) -> str:
    """Where the messages differ, that of the job which matters most."""
    if len({entry.reason.message for entry in group}) == 1:
        return group[0].reason.message
    job = max(_jobs(standing, group), key=lambda job: (standing.rank(job), standing.weight(job)))
    message = next(entry.reason.message for entry in group if entry.job == job.name)
    return f"For example {job.name} ({asks(job)}): {message}"
