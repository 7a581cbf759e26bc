"""A what-if comparison as a report and as sheets."""

from collections import Counter
from collections.abc import Iterator, Sequence

from formulations.standing.times import HOUR
from optimizer.report.document import Block, Chart, Heading, Lead, Note, Table, charts
from optimizer.report.figures import UNITS
from optimizer.report.layout import MAX_LISTED
from optimizer.report.sheets import Sheet
from optimizer.report.words import counted, duration, money, number, proved_gap, some
from optimizer.whatif.results import Comparison, Difference, Fate, ScenarioResult

MAX_COLUMNS = 4  # scenarios in one table, besides the base
_ALWAYS_SHOWN = ("waiting", "cost", "completion")
_VERDICTS = {"same": "same", "beyond_gap": "beyond gap", "within_gap": "within gap", "incomparable": "no comparison"}

Scenarios = Sequence[ScenarioResult]


def blocks(comparison: Comparison) -> list[Block]:
    scenarios = comparison.scenarios
    base, *others = scenarios
    groups = [others[start : start + MAX_COLUMNS] for start in range(0, len(others) or 1, MAX_COLUMNS)]
    return [
        _lead(base, others),
        *(part for group in groups for part in (Heading("Side by side"), _side_by_side([base, *group]))),
        Note("Objectives and the score are minimised. Brackets hold the change."),
        *_charts(scenarios),
        *(part for each in scenarios for part in _details(each)),
    ]


def _headline(others: Scenarios) -> str:
    if not others:
        return "There is nothing to compare the base with."
    tally = Counter(_standing(each.difference) for each in others)
    if len(others) == 1:
        return f"{others[0].name}: {next(iter(tally))}."
    return f"Of {len(others):,} scenarios: {'; '.join(f'{count:,} {words}' for words, count in tally.items())}."


def _standing(difference: Difference | None) -> str:
    if difference is None or difference.verdict == "incomparable":
        return "not comparable with the base by score"
    if difference.better is None:
        return "level with the base"
    side = "better" if difference.better else "worse"
    return f"{side}, {'beyond' if difference.verdict == 'beyond_gap' else 'but within'} the solver's gap"


def _answer(base: ScenarioResult, other: ScenarioResult) -> str:
    waiting, before = len(other.plan.waiting), len(base.plan.waiting)
    jobs = f"{counted(waiting, 'job')} waiting, " + (f"not {before:,}" if waiting != before else "as before")
    same_price = abs(other.hourly_price - base.hourly_price) < 0.005
    price = "as before" if same_price else f"not {money(base.hourly_price)}"
    return f"{jobs}; {money(other.hourly_price)} an hour, {price}."


def _lead(base: ScenarioResult, others: Scenarios) -> Lead:
    lines = [f"{each.name}: " * (len(others) > 1) + _answer(base, each) for each in others]
    return Lead([_headline(others), *lines])


def _counts(scenario: ScenarioResult) -> dict[str, float]:
    plan = scenario.plan
    return {
        "nodes": scenario.nodes,
        "gpus": scenario.gpus,
        "jobs": scenario.jobs,
        "started": len(plan.placements),
        "left_waiting": len(plan.waiting),
        "evicted": len(plan.evictions),
        "launched": len(plan.launches),
    }


def _objectives(scenarios: Scenarios) -> list[str]:
    return list(dict.fromkeys(name for each in scenarios for name in each.plan.objectives))


def _side_by_side(scenarios: Scenarios) -> Table:
    counts = [_counts(each) for each in scenarios]
    rows = [
        _row(title, [each[key] for each in counts])
        for key, title in _COUNTS.items()
        if key in ("gpus", "started", "left_waiting") or len({each[key] for each in counts}) > 1
    ]
    rows.append(_row("price an hour", [each.hourly_price for each in scenarios]))
    for name in _objectives(scenarios):
        values = [each.plan.objectives.get(name, 0.0) for each in scenarios]
        if name in _ALWAYS_SHOWN or any(round(value, 6) for value in values):
            rows.append(_row(_TITLES.get(name, name), values))
    rows.append(_row("score", [each.plan.score for each in scenarios]))
    rows.append(["score's gap", *map(_gap, scenarios)])
    rows.append(["against the base", *map(_verdict, scenarios)])
    return Table(["", *(each.name for each in scenarios)], rows, range(1, len(scenarios) + 1))


_COUNTS = {
    "nodes": "nodes",
    "gpus": "GPUs",
    "jobs": "jobs",
    "started": "jobs started",
    "left_waiting": "jobs waiting",
    "evicted": "jobs evicted",
    "launched": "nodes launched",
}
_TITLES = {"waiting": "waiting (weight)", "missed": "missed (weight)", "completion": "completion (hours)"}


def _row(title: str, values: Sequence[float]) -> list[str]:
    return [title, *(_beside(value, values[0]) for value in values)]


def _beside(value: float, base: float) -> str:
    if abs(change := value - base) < 1e-6:
        return number(value)
    return f"{number(value)} ({'+' if change > 0 else '-'}{number(abs(change))})"


def _gap(scenario: ScenarioResult) -> str:
    plan = scenario.plan
    if plan.status == "optimal":
        return "optimal"
    return "no bound" if plan.bounds.score is None else proved_gap(plan.score, plan.bounds.score)


def _verdict(scenario: ScenarioResult) -> str:
    if (difference := scenario.difference) is None:
        return ""
    side = "" if difference.better is None else "better, " if difference.better else "worse, "
    return side + _VERDICTS[difference.verdict]


def _charts(scenarios: Scenarios) -> Iterator[Chart]:
    names, plans = [each.name for each in scenarios], [each.plan for each in scenarios]
    jobs = {"start": [len(plan.placements) for plan in plans], "wait": [len(plan.waiting) for plan in plans]}
    yield charts.stacked("Pending jobs", "jobs", names, jobs)
    yield charts.bars("Price of the cluster", "money an hour", names, [each.hourly_price for each in scenarios])
    gaps = [None if plan.bounds.score is None else (min(plan.bounds.score, plan.score), plan.score) for plan in plans]
    yield charts.bars("Score; any whisker goes down to its bound", "score", names, [plan.score for plan in plans], gaps)
    for name in _objectives(scenarios):
        values = [plan.objectives.get(name, 0.0) for plan in plans]
        if max(values) - min(values) > 1e-6:
            yield charts.bars(name.capitalize(), UNITS.get(name, name), names, values)


def _details(scenario: ScenarioResult) -> Iterator[Block]:
    difference = scenario.difference
    changes = [] if (said := "; ".join(scenario.changes)) in ("", scenario.name) else [f"Changes: {said}"]
    remarks = [*changes, *filter(None, [difference.summary if difference else None, scenario.unmet]), *scenario.notes]
    if difference is None and not remarks:
        return
    count = 0 if difference is None else len(difference.jobs)
    fares = f"{counted(count, 'job')} fare{'s' * (count == 1)} differently" if count else "no job fares differently"
    yield Heading(scenario.name if difference is None else f"{scenario.name}: {fares}")
    yield from map(Note, remarks)
    if difference and count:
        rows = [(each.job, _fate(each.before), _fate(each.after)) for each in difference.jobs[:MAX_LISTED]]
        yield Table(("job", "in the base", "here"), rows)
    if count > MAX_LISTED:
        yield Note(f"... and {count - MAX_LISTED:,} more, which the JSON lists")


def _fate(fate: Fate | None) -> str:
    if fate is None:
        return "absent"
    if not fate.nodes:
        return f"{fate.outcome}: {fate.reason}" if fate.reason else fate.outcome
    facts = [f"{fate.outcome} on {some(fate.nodes, 2)}"]
    if fate.finish is not None:
        facts.append(f"done in {duration(HOUR * fate.finish)}{' (late)' * fate.late}")
    if fate.cost is not None:
        facts.append(f"costs {money(fate.cost)}")
    return ", ".join(facts)


def sheet(comparison: Comparison) -> Sheet:
    """A row for each scenario."""
    objectives = _objectives(comparison.scenarios)
    rows = [_record(each, objectives) for each in comparison.scenarios]
    return list(rows[0]), [list(row.values()) for row in rows]


def _record(scenario: ScenarioResult, objectives: Sequence[str]) -> dict[str, object]:
    plan, difference = scenario.plan, scenario.difference
    return {
        "name": scenario.name,
        "changes": "; ".join(scenario.changes),
        **_counts(scenario),
        "hourly_price": scenario.hourly_price,
        "spend": scenario.spend,
        **{name: plan.objectives.get(name) for name in objectives},
        "score": plan.score,
        "score_bound": plan.bounds.score,
        "waiting_bound": plan.bounds.waiting,
        "status": plan.status,
        "score_change": difference and difference.score.change,
        "waiting_change": difference and difference.waiting.change,
        "better": difference and difference.better,
        "verdict": difference and difference.verdict,
        "jobs_changed": difference and len(difference.jobs),
        "unmet": scenario.unmet,
    }


def jobs_sheet(comparison: Comparison) -> Sheet:
    """A row for each job that fares differently in a scenario."""
    fields = list(Fate.model_fields)
    rows: list[list[object]] = [
        [scenario.name, each.job, *(_cell(fate, field) for fate in (each.before, each.after) for field in fields)]
        for scenario in comparison.scenarios
        for each in (scenario.difference.jobs if scenario.difference else ())
    ]
    return ("scenario", "job", *(f"{side}_{field}" for side in ("before", "after") for field in fields)), rows


def _cell(fate: Fate | None, field: str) -> object:
    value = getattr(fate, field, None)
    return " ".join(value) if isinstance(value, tuple) else value
