"""What workers do for these pages. Each task imports late, so that the server stays light."""

import gzip
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from api.http.bodies import loaded
from api.http.pool import Context
from api.http.scenarios import MAX_CHANGES, MAX_SCENARIOS
from instances.errors import InputError
from instances.policy import OBJECTIVES
from optimizer.whatif.results import Comparison, Fate, ScenarioResult

_MOST_JOBS = 200
_MOST_NODES_NAMED = 3
_ALWAYS_SHOWN = ("waiting", "cost", "completion")


def choices(context: Context, instance: bytes, most_seconds: float) -> bytes:
    from api.web.whatif.offers import offers

    limits = {"most_seconds": most_seconds, "most_scenarios": MAX_SCENARIOS, "most_changes": MAX_CHANGES}
    return to_json(offers(loaded(instance)) | limits)


def view(context: Context, result: bytes) -> bytes:
    scenarios = _opened(result).scenarios
    return to_json({"figures": _figures(scenarios), "scenarios": [_scenario(each) for each in scenarios]})


def sheet(context: Context, result: bytes) -> bytes:
    from optimizer.report import whatif
    from optimizer.report.sheets import to_csv

    return to_csv(*whatif.sheet(_opened(result)))


def _opened(packed: bytes) -> Comparison:
    try:
        return Comparison.model_validate_json(gzip.decompress(packed))
    except ValidationError:
        raise InputError("query: result: is not that of a what-if") from None


def _figures(scenarios: tuple[ScenarioResult, ...]) -> list[dict[str, Any]]:
    from optimizer.report.figures import UNITS

    plans = [each.plan for each in scenarios]
    rows = [(name, UNITS[name], [plan.objectives.get(name, 0) for plan in plans]) for name in OBJECTIVES]
    rows += [
        ("score", "weighted sum", [plan.score for plan in plans]),
        ("jobs waiting", "", [len(plan.waiting) for plan in plans]),
        ("hourly price", "money, of all nodes up or paid for", [each.hourly_price for each in scenarios]),
        ("GPUs", "in the cluster", [each.gpus for each in scenarios]),
    ]
    shown = (row for row in rows if row[0] in _ALWAYS_SHOWN or any(row[2]))
    return [{"name": name, "unit": unit, "values": values} for name, unit, values in shown]


def _scenario(result: ScenarioResult) -> dict[str, Any]:
    told = {"name": result.name, "changes": result.changes, "notes": [*filter(None, [result.unmet]), *result.notes]}
    if (difference := result.difference) is None:
        return told
    jobs = [(each.job, _in_words(each.before), _in_words(each.after)) for each in difference.jobs[:_MOST_JOBS]]
    judged = {"verdict": difference.verdict, "summary": difference.summary}
    judged |= {"waiting": difference.waiting.verdict, "score": difference.score.verdict}
    return told | judged | {"jobs": jobs, "differing": len(difference.jobs)}


def _in_words(fate: Fate | None) -> str:
    from optimizer.report.words import number

    if fate is None:
        return "not there"
    if not fate.nodes:
        return f"{fate.outcome}: {fate.reason}" if fate.reason else fate.outcome
    nodes = ", ".join(fate.nodes[:_MOST_NODES_NAMED]) + ", …" * (len(fate.nodes) > _MOST_NODES_NAMED)
    parts = [f"{fate.outcome} on {nodes}" + (f" ({fate.gpu_type})" if fate.gpu_type else "")]
    if fate.finish is not None:
        parts.append(f"ends in {number(fate.finish)} h{', late' * fate.late}")
    if fate.cost:
        parts.append(f"costs {number(fate.cost)}")
    return " · ".join(parts)
