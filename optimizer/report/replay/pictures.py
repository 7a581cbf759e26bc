from collections.abc import Iterator, Sequence

from optimizer.replay.comparing import Contender, ReplayComparison
from optimizer.report.document import Chart, charts
from optimizer.report.replay.answer import mean
from optimizer.report.replay.tables import COSTS, USES, name_of, present

_MINUTE, _HOUR, _DAY = 60, 3600, 86400


def totals(comparison: ReplayComparison) -> Iterator[Chart]:
    contenders = comparison.contenders
    if len(contenders) > 1:
        waiting = max(each.figures["waiting_p95"].max for each in contenders)
        unit, seconds = _unit(waiting)
        yield _bars("Bill", "money", contenders, "bill")
        yield _bars("Waiting, 95th percentile", unit, contenders, "waiting_p95", seconds)
    yield from _parts("Where the money goes", "money", contenders, COSTS)
    yield from _parts("Where the GPU-hours go", "GPU-hours", contenders, USES)
    if len(contenders) > 1:
        yield from _trades(contenders)


def _bars(title: str, unit: str, contenders: Sequence[Contender], figure: str, scale: float = 1) -> Chart:
    spreads = [each.figures[figure] for each in contenders]
    ranges = [(spread.min / scale, spread.max / scale) for spread in spreads]
    title += ": mean and range over seeds" if len(contenders[0].replays) > 1 else ""
    return charts.bars(title, unit, [each.name for each in contenders], [each.mean / scale for each in spreads], ranges)


def _parts(title: str, unit: str, contenders: Sequence[Contender], figures: Sequence[str]) -> Iterator[Chart]:
    if parts := {name_of(part): [mean(each, part) for each in contenders] for part in present(contenders, figures)}:
        yield charts.stacked(title, unit, [each.name for each in contenders], parts)


def _trades(contenders: Sequence[Contender]) -> Iterator[Chart]:
    """A point for each seed."""
    bills = [[replay.bill for replay in each.replays] for each in contenders]
    names = [each.name for each in contenders]
    if present(contenders, ("deadlines_met", "deadlines_missed")):
        missed = [[replay.deadlines.missed for replay in each.replays] for each in contenders]
        series = list(zip(names, bills, missed, strict=True))
        yield charts.points("Bill against deadlines missed: lower left is better", "bill", "deadlines missed", series)
    unit, seconds = _unit(max(each.figures["completion_mean"].max for each in contenders))
    times = [[replay.completion.mean / seconds for replay in each.replays] for each in contenders]
    title = "Bill against mean time from arrival to end"
    yield charts.points(title, "bill", unit, list(zip(names, bills, times, strict=True)))


def over_time(comparison: ReplayComparison) -> Iterator[Chart]:
    """On the first seed."""
    contenders = comparison.contenders
    unit, seconds = _unit(max(each.replays[0].seconds for each in contenders))
    seed = f", seed {comparison.seed}" if len(comparison.seeds) > 1 else ""

    def course(contender: Contender, field: str) -> tuple[list[float], list[float]]:
        """A mean holds from the start of its stretch; the bill is what has run up by the end of it."""
        timeline = contender.replays[0].timeline
        values = [round(getattr(moment, field), 4) for moment in timeline]
        times = [0.0, *(round(moment.time / seconds, 5) for moment in timeline)]
        return times, [0.0, *values] if field == "bill" else [*values, *values[-1:]]

    if not comparison.timeline:
        return
    if len(contenders) == 1:
        for what, fields in _ALONE.items():
            series = [(name, *course(contenders[0], field)) for name, field in fields.items()]
            yield charts.lines(f"{what} over time{seed}", unit, what, series, steps=what != "Bill", wide=what == "GPUs")
        return
    for what, field in _COMPARED.items():
        series = [(each.name, *course(each, field)) for each in contenders]
        yield charts.lines(f"{what} over time{seed}", unit, what, series, steps=field != "bill")


_ALONE = {
    "GPUs": {"up": "gpus_up", "held by jobs": "gpus_held"},
    "Jobs": {"running": "running_jobs", "waiting": "pending_jobs"},
    "Bill": {"bill": "bill"},
}
_COMPARED = {"Bill": "bill", "Waiting jobs": "pending_jobs", "GPUs up": "gpus_up", "GPUs held": "gpus_held"}


def _unit(longest: float) -> tuple[str, int]:
    if longest > 4 * _DAY:
        return "days", _DAY
    return ("hours", _HOUR) if longest > 2 * _HOUR else ("minutes", _MINUTE)
