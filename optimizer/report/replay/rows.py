"""Replays as rows for a spreadsheet. Times are in seconds."""

from collections.abc import Iterator, Mapping

from optimizer.replay.comparing import Contender, ReplayComparison
from optimizer.replay.figures import figures_of, queue_figures
from optimizer.replay.results import JobResult, Replay
from optimizer.report.sheets import Sheet


def sheet(comparison: ReplayComparison) -> Sheet:
    """The column `row` says what each is: a `replay`, a `queue` of one, or the `mean`, `min` or `max` over seeds."""
    figures = [*comparison.contenders[0].figures, "jobs_cost"]
    rows: list[list[object]] = [
        [each.name, each.scheduler, each.policy, each.scenario, kind, seed, queue, *map(values.get, figures)]
        for each in comparison.contenders
        for kind, seed, queue, values in _rows(each)
    ]
    return ("name", "scheduler", "policy", "scenario", "row", "seed", "queue", *figures), rows


def _rows(contender: Contender) -> Iterator[tuple[str, int | None, str | None, Mapping[str, float]]]:
    for replay in contender.replays:
        yield "replay", replay.seed, None, figures_of(replay)
        if any(queue.name is not None for queue in replay.queues):
            yield from (("queue", replay.seed, queue.name, queue_figures(queue)) for queue in replay.queues)
    if len(contender.replays) > 1:
        for statistic in ("mean", "min", "max"):
            yield statistic, None, None, {name: getattr(each, statistic) for name, each in contender.figures.items()}


def jobs_sheet(replay: Replay) -> Sheet:
    fields = list(JobResult.model_fields)
    return fields, [[getattr(job, field) for field in fields] for job in replay.jobs]
