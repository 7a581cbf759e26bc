"""A sweep as one row a point, with its figures drawn along the first axis."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from optimizer.replay.comparing import BASE, Contender
from optimizer.report.document import Block, Chart, Lead, Note, Table, charts
from optimizer.report.layout import grouped
from optimizer.report.sheets import Sheet
from optimizer.report.words import counted, duration, money, number
from optimizer.whatif.results import ScenarioResult
from optimizer.whatif.sweeping import Point, ReplaySweep, Sweep

_MOST_LINES = 12
_MOST_BARS = 60
_UNLIKE = "unlike"


class _Figure(NamedTuple):
    key: str
    heading: str
    spelled: Callable[[float], str]
    unit: str = ""  # only those with one are drawn


class _Row(NamedTuple):
    values: tuple[str, ...]
    cells: Mapping[str, object]
    remark: str = ""


_OF_PLANS = (
    _Figure("gpus", "GPUs", number),
    _Figure("hourly_price", "price/h", money, "money an hour"),
    _Figure("jobs_waiting", "jobs waiting", number, "jobs"),
    _Figure("missed", "missed", number),
    _Figure("cost", "cost", money, "money"),
    _Figure("completion", "completion", number, "hours"),
    _Figure("score", "score", money),
)
_OF_REPLAYS = (
    _Figure("bill", "bill", money, "money"),
    _Figure("deadlines_missed", "missed", number, "deadlines"),
    _Figure("waiting_mean", "mean wait", duration, "seconds"),
    _Figure("waiting_p95", "p95 wait", duration),
    _Figure("completion_mean", "mean completion", duration, "seconds"),
    _Figure("never_started", "never started", number),
)


def blocks(sweep: Sweep | ReplaySweep) -> Iterator[Block]:
    axes, rows = _rows(sweep)
    points = counted(len(sweep.points), "point")
    if isinstance(sweep, Sweep):
        yield Lead([f"Solved {points}."])
        yield _table(axes, rows, _OF_PLANS, "against the base")
        if any(row.remark.endswith("?") for row in rows):
            yield Note("?: the difference is within the solver's gap, so a longer search might undo it.")
        if any(row.remark == _UNLIKE for row in rows):
            yield Note(f"{_UNLIKE}: the jobs or the policy differ from the base's, so the scores don't compare.")
        changed = [each for each in sweep.scenarios if each.plan.instance != sweep.scenarios[0].plan.instance]
        yield from map(Note, dict.fromkeys(note for each in changed for note in each.notes))
    else:
        seeds = f", each on {len(sweep.seeds)} seeds: means, with the range of the bill" if sweep.seeds[1:] else ""
        yield Lead([f"Replayed {points}{seeds}."])
        yield _table(axes, rows, _OF_REPLAYS, "bill's range")
    for figure in _OF_PLANS if isinstance(sweep, Sweep) else _OF_REPLAYS:
        if figure.unit and (chart := _chart(axes, rows, figure)):
            yield chart


def sheet(sweep: Sweep | ReplaySweep) -> Sheet:
    axes, rows = _rows(sweep)
    keys = list(dict.fromkeys(key for row in rows for key in row.cells))
    return [*axes, *keys], [[*map(_as_number, row.values), *map(row.cells.get, keys)] for row in rows]


def _rows(sweep: Sweep | ReplaySweep) -> tuple[list[str], list[_Row]]:
    if isinstance(sweep, Sweep):
        results = {each.name: each for each in sweep.scenarios}
        return list(sweep.axes), [_of_plan(point, results[point.scenario]) for point in sweep.points]
    contenders = grouped(sweep.contenders, lambda each: each.scenario or BASE)
    several = len(contenders[BASE]) > 1
    rows = [_of_replays(point, each, several) for point in sweep.points for each in contenders[point.scenario]]
    return [*sweep.axes, *["scheduler"] * several], rows


def _of_plan(point: Point, result: ScenarioResult) -> _Row:
    plan, difference = result.plan, result.difference
    cells = {
        "scenario": result.name,
        "nodes": result.nodes,
        "gpus": result.gpus,
        "hourly_price": result.hourly_price,
        "jobs_started": len(plan.placements),
        "jobs_waiting": len(plan.waiting),
        **plan.objectives,
        "score": plan.score,
        "score_bound": plan.bounds.score,
        "status": plan.status,
        "meets_limits": result.unmet is None,
        "verdict": difference and difference.verdict,
        "better": difference and difference.better,
    }
    return _Row(point.values, cells, _verdict(result))


def _verdict(result: ScenarioResult) -> str:
    if result.unmet:
        return "over its limits"
    if (difference := result.difference) is None:
        return "the base"
    if difference.better is None:
        return "same" if difference.verdict == "same" else _UNLIKE
    return ("better" if difference.better else "worse") + "?" * (difference.verdict == "within_gap")


def _of_replays(point: Point, contender: Contender, several: bool) -> _Row:
    cells: dict[str, object] = {"scenario": point.scenario}
    for key, spread in contender.figures.items():
        cells[key] = spread.mean
        if len(contender.replays) > 1:
            cells |= {f"{key}_min": spread.min, f"{key}_max": spread.max}
    bill = contender.figures["bill"]
    span = f"{money(bill.min)} to {money(bill.max)}" if bill.min < bill.max else ""
    return _Row((*point.values, *[contender.scheduler] * several), cells, span)


def _figure(row: _Row, key: str) -> float:
    value = row.cells[key]
    assert isinstance(value, int | float)
    return value


def _table(axes: Sequence[str], rows: Sequence[_Row], figures: Sequence[_Figure], remarks: str) -> Table:
    shown = [each for each in figures if each.unit or any(row.cells[each.key] for row in rows)]
    remarked = any(row.remark for row in rows)
    cells = [
        [
            *(value or "none" for value in row.values),
            *(each.spelled(_figure(row, each.key)) for each in shown),
            *[row.remark] * remarked,
        ]
        for row in rows
    ]
    headings = [*axes, *(each.heading for each in shown), *[remarks] * remarked]
    return Table(headings, cells, range(len(axes), len(axes) + len(shown)))


def _chart(axes: Sequence[str], rows: Sequence[_Row], figure: _Figure) -> Chart | None:
    """Lines over the first axis of numbers, one for each choice of the others. With no such axis, bars."""
    title = figure.heading.capitalize()
    for along, axis in enumerate(axes):
        places = {row.values[along]: _as_number(row.values[along]) for row in rows}
        across = {value: place for value, place in places.items() if isinstance(place, float)}
        lines: dict[str, list[tuple[float, float]]] = {}
        if len(across) == len(places) > 1 and len(rows) <= _MOST_LINES * len(across):
            for row in rows:
                line = lines.setdefault(_named(axes, row, without=along), [])
                line.append((across[row.values[along]], _figure(row, figure.key)))
            series = [(name, [x for x, _ in sorted(xy)], [y for _, y in sorted(xy)]) for name, xy in lines.items()]
            return charts.lines(title, axis, figure.unit, series)
    if len(rows) > _MOST_BARS:
        return None
    return charts.bars(title, figure.unit, [_named(axes, row) for row in rows], [_figure(r, figure.key) for r in rows])


def _named(axes: Sequence[str], row: _Row, without: int | None = None) -> str:
    parts = (
        axis.replace("{}", value) if "{}" in axis else value or "none"
        for index, (axis, value) in enumerate(zip(axes, row.values, strict=True))
        if index != without
    )
    return "; ".join(parts)


def _as_number(value: str) -> float | str:
    try:
        return float(value) if value[-1:].isdigit() and "_" not in value else value
    except ValueError:
        return value
