"""What starts where, and what it gains there."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rich.console import RenderableType
from rich.text import Text

from formulations.checker import evaluate
from formulations.checker.job_terms import Terms
from formulations.standing import Standing
from formulations.standing.times import HOUR
from instances.jobs import Job
from instances.plan import Placement, Plan
from optimizer.report.jobs import asks, gpu_type_of, gpus_held, size_class, where
from optimizer.report.layout import MAX_GROUPS, MAX_LISTED, Row, grouped, left_out, section, table, text
from optimizer.report.merits import Merit, Merits
from optimizer.report.words import duration, money, number, roughly, some


class _Start(NamedTuple):
    job: Job
    placement: Placement
    terms: Terms
    merits: Sequence[Merit]


def starts(standing: Standing, plan: Plan) -> RenderableType | None:
    if not plan.placements:
        return None
    terms, merits = evaluate(standing.instance, plan).jobs, Merits(standing, plan)
    started = [
        _Start(standing.jobs[each.job], each, terms[each.job], merits.of(each, terms[each.job].finish_upper))
        for each in plan.placements
    ]
    priced = any(start.terms.cost for start in started)
    if len(started) <= MAX_LISTED:
        rows = [_row(start, priced) for start in started]
        return section(
            "Starts", table(("job", "takes", "on", "done in", "cost", "why"), rows, numeric=("done in", "cost"))
        )
    groups = sorted(grouped(started, lambda start: size_class(start.job)).items())
    rows = [_group_row(standing, size, group, priced) for (_, size), group in groups[:MAX_GROUPS]]
    headings = ("size", "jobs", "GPUs", "cost", "on")
    hidden = sum(len(group) for _, group in groups[MAX_GROUPS:])
    return section("Starts", table(headings, rows, numeric=headings[1:4]), left_out(hidden), _gains(started))


def _row(start: _Start, priced: bool) -> Row:
    job, placement, terms, merits = start
    why = [_merit(start, merit) for merit in merits]
    if placement.after:
        why.append(text(f"after {some(placement.after, 1)}"))
    done = "never" if job.never_ends else duration(terms.finish * HOUR)
    if (at_most := duration(terms.finish_upper * HOUR)) != done and not job.never_ends:
        done += f" to {at_most}"
    cost = money(terms.cost) if priced else ""
    return job.name, asks(job, len(placement.replicas)), where(placement.replicas), done, cost, Text(", ").join(why)


def _merit(start: _Start, merit: Merit) -> Text:
    if merit is Merit.LATE:
        late = duration(start.terms.finish_upper * HOUR - (start.job.deadline or 0))
        return text(f"{'up to ' * (start.terms.finish_upper > start.terms.finish)}{late} late", "red")
    return text(merit)


def _group_row(standing: Standing, size: str, group: Sequence[_Start], priced: bool) -> Row:
    gpus = sum(taken for start in group for _, taken in gpus_held(standing, start.job, start.placement.replicas))
    types = Counter(filter(None, (gpu_type_of(standing, start.placement.replicas) for start in group)))
    on = some([name if count == len(group) else f"{name} ×{count:,}" for name, count in types.most_common()], 2)
    cost = money(sum(start.terms.cost for start in group)) if priced else ""
    return size, number(len(group)), number(roughly(gpus)) if gpus else "", cost, on


def _gains(started: Sequence[_Start]) -> Text | None:
    counts = Counter(merit for start in started for merit in start.merits).most_common()
    facts = (text(f"{merit} ({count:,})", "red" if merit is Merit.LATE else "") for merit, count in counts)
    return Text.assemble("Why there, and for how many jobs: ", Text(", ").join(facts), ".") if counts else None
