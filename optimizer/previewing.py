"""What a policy would have changed: epochs solved under it and, with the same effort, under their own."""

import math
import threading
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from formulations.checker import Figures, InvalidPlanError, evaluate
from formulations.checker.figures import exceeds
from instances.errors import counted
from instances.instance import Instance
from instances.plan import Plan
from instances.policy import OBJECTIVES, Policy
from instances.policy_files import with_policy
from optimizer.errors import LimitError
from optimizer.report.figures import UNITS

Verdict = Literal["same", "beyond_gap", "within_gap"]
_COUNTS = {"jobs waiting": "waiting", "jobs evicted": "evictions", "jobs moved": "moves", "nodes launched": "launches"}
_ALWAYS_SHOWN = ("cost", "completion", "jobs waiting")
_TOLERANCE = 1e-6


class Change(BaseModel):
    name: str
    unit: str
    before: float
    after: float


class Comparison(BaseModel):
    epoch: str = ""
    verdict: Verdict = Field(description="`within_gap`: the figures differ, but a longer search might undo that.")
    gain: float | None = Field(description="How much lower the new plan scores than the old, both by the candidate.")
    gap: float | None = Field(description="How far the two solves together may be from their best scores.")
    changes: list[Change]
    unmet_limits: list[str] = Field(description="The candidate's limits that no plan was found to meet.")


class Preview(BaseModel):
    summary: str
    asked: int = Field(description="More than are in `epochs` if it was cancelled.")
    changes: list[Change] = Field(description="Summed over the epochs.")
    epochs: list[Comparison]


def compare(
    instance: Instance, candidate: Policy, seconds: float, stop: threading.Event | None = None
) -> Comparison | None:
    """None if it was stopped: a search that was cut short had less than the same effort."""
    stop, laid = stop or threading.Event(), with_policy(instance, candidate)
    old = _solved(instance, seconds, stop)
    new = old if laid.policy_in_force == instance.policy_in_force else _solved(laid, seconds, stop)
    return None if stop.is_set() else judged(instance, old, laid, new)


def judged(instance: Instance, old: Plan, laid: Instance, new: Plan) -> Comparison:
    """A policy's assumed times enter the objectives, so both plans are measured by the old one where it allows both."""
    measured = _valued(instance, new) or new
    before, after = _figures(old, old.objectives), _figures(new, measured.objectives)
    changes = _shown(
        [Change(name=name, unit=UNITS.get(name, ""), before=before[name], after=after[name]) for name in before]
    )
    kept, slacks = _valued(laid, old), [_slack(old), _slack(new)]
    gain, gap = kept and kept.score - new.score, None if math.inf in slacks else sum(slacks)
    verdict: Verdict = "same"
    if any(map(_differs, changes)):
        verdict = "beyond_gap" if _is_the_policys_doing(instance, old, laid, new, kept) else "within_gap"
    unmet = [each.name for each in new.unmet_limits]
    return Comparison(verdict=verdict, gain=gain, gap=gap, changes=changes, unmet_limits=unmet)


def summed(comparisons: Sequence[Comparison], asked: int) -> Preview:
    totals: dict[str, Change] = {}
    for change in (change for each in comparisons for change in each.changes):
        total = totals.setdefault(change.name, change.model_copy(update={"before": 0.0, "after": 0.0}))
        total.before += change.before
        total.after += change.after
    changes = [totals[name] for name in (*OBJECTIVES, *_COUNTS) if name in totals]
    return Preview(summary=_summary(comparisons), asked=asked, changes=changes, epochs=list(comparisons))


def _solved(instance: Instance, seconds: float, stop: threading.Event) -> Plan:
    from optimizer.solving import solve  # the server reads this file for its models, and loads no solver

    try:
        return solve(instance, time_limit=seconds, stop=stop)
    except LimitError as error:
        return error.plan


def _valued(instance: Instance, plan: Plan) -> Figures | None:
    """None if this instance's policy rules the plan out."""
    try:
        return evaluate(instance, plan)
    except InvalidPlanError:
        return None


def _is_the_policys_doing(instance: Instance, old: Plan, laid: Instance, new: Plan, kept: Figures | None) -> bool:
    """`kept` is the old plan as the candidate sees it."""
    back, found = _valued(instance, new), evaluate(laid, new)
    if kept is None or back is None or _breaks_limits(kept, new) or _breaks_limits(back, old):
        return True
    if kept.tiers != found.tiers:  # a tier that both policies rank can differ only by the luck of the search
        own = evaluate(instance, old)
        return found.tiers < kept.tiers and own.goals < back.goals
    if instance.policy_in_force.ranking != laid.policy_in_force.ranking and back.tiers > evaluate(instance, old).tiers:
        return kept.score - new.score > _slack(new) + _TOLERANCE
    return kept.score - new.score > _slack(old) + _slack(new) + _TOLERANCE


def _breaks_limits(figures: Figures, rival: Plan) -> bool:
    """Limits that the rival, which was solved under them, meets."""
    over_a_ratio = any(exceeds(figures.limited(each.name), each.limit) for each in rival.ratio_limits)
    return over_a_ratio or bool(figures.unmet_limits and not rival.unmet_limits)


def _slack(plan: Plan) -> float:
    return math.inf if plan.bounds.score is None else max(plan.score - plan.bounds.score, 0.0)


def _figures(plan: Plan, objectives: dict[str, float]) -> dict[str, float]:
    counts = {name: float(len(getattr(plan, field))) for name, field in _COUNTS.items()}
    return {name: objectives.get(name, 0.0) for name in OBJECTIVES} | counts


def _shown(changes: list[Change]) -> list[Change]:
    return [each for each in changes if each.before or each.after or each.name in _ALWAYS_SHOWN]


def _differs(change: Change) -> bool:
    return not math.isclose(change.before, change.after, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)


def _summary(comparisons: Sequence[Comparison]) -> str:
    if not comparisons:
        return "No epoch was compared."
    verdicts, epochs = [each.verdict for each in comparisons], counted(len(comparisons), "epoch")
    clear, doubtful = verdicts.count("beyond_gap"), verdicts.count("within_gap")
    sentences = [f"It changes {clear} of {epochs} by more than the solver's gap."] if clear else []
    if doubtful:
        sentences.append(f"In {doubtful} of {epochs} the difference is within the solver's gap, and may be chance.")
    sentences = sentences or [f"It changes no figure in {epochs}."]
    if unmet := sum(bool(each.unmet_limits) for each in comparisons):
        sentences.append(f"In {counted(unmet, 'epoch')} no plan was found that meets its limits.")
    return " ".join(sentences)
