"""Is a difference the scenario's doing, or might a longer search undo it? Only what the plans' bounds prove is said.

Of two figures, the lower is that of a real plan. So the difference is beyond the gap if the higher side's bound is
above it too: no search on that side can catch up.
"""

import math
from typing import NamedTuple

from formulations.standing import Tier
from optimizer.report.words import number
from optimizer.whatif.fates import job_changes
from optimizer.whatif.results import Difference, Judgement, Verdict
from optimizer.whatif.sides import TOLERANCE, Side

_CERTAINTY = {
    "beyond_gap": "which is beyond the solver's gap",
    "within_gap": "which the bounds don't prove: a longer search might undo it",
}
_TIER_WORDS = {"disruption": "disruption", "missed": "weight that misses a deadline", "waiting": "weight waiting"}


class _Finding(NamedTuple):
    verdict: Verdict
    better: bool | None
    words: str


def difference(base: Side, other: Side) -> Difference:
    waiting = _judged(*((side.plan.objectives["waiting"], side.plan.bounds.waiting) for side in (base, other)))
    score = _judged(*((side.plan.score, _score_bound(side)) for side in (base, other)))
    finding = _by_limits(base, other) or _unlike(base, other, waiting) or _by_tiers(base, other, waiting)
    if not finding and base.could_run != other.could_run:
        finding = _incomparable("Some jobs have a suitable node on one side only, and are scored only there", waiting)
    if not finding and _strand_unlike(base, other):
        finding = _incomparable("Stranding is counted over other GPUs, or for other expected jobs", waiting)
    if finding:
        score = Judgement(change=score.change, gap=None, verdict="incomparable")
    verdict, better, words = finding or _by_score(base, other, score)
    jobs = job_changes(base, other)
    return Difference(verdict=verdict, better=better, summary=words, waiting=waiting, score=score, jobs=jobs)


def _judged(base: tuple[float, float | None], other: tuple[float, float | None]) -> Judgement:
    """Each is a figure and its lower bound."""
    (low, _), (high, bound) = sorted((base, other), key=lambda side: side[0])
    gap = None if bound is None else max(high - bound, 0.0)
    if math.isclose(low, high, rel_tol=1e-9, abs_tol=TOLERANCE):
        return Judgement(change=0.0, gap=gap, verdict="same")
    proved = bound is not None and bound > low + TOLERANCE / 2
    return Judgement(change=other[0] - base[0], gap=gap, verdict="beyond_gap" if proved else "within_gap")


def _score_bound(side: Side) -> float | None:
    """Under a ratio limit it holds for the limit that was arrived at, which only `optimal` shows to be the true one."""
    return None if side.plan.ratio_limits and side.plan.status != "optimal" else side.plan.bounds.score


def _unlike(base: Side, other: Side, waiting: Judgement) -> _Finding | None:
    return _incomparable(cause, waiting) if (cause := _why_unlike(base, other)) else None


def _incomparable(cause: str, waiting: Judgement) -> _Finding:
    words = f"{cause}, so the scores don't compare. "
    if waiting.verdict == "same":
        return _Finding("incomparable", None, f"{words}As much weight waits.")
    return _Finding(
        "incomparable", None, f"{words}Weight waiting is {_by(waiting.change)}, {_CERTAINTY[waiting.verdict]}."
    )


def _why_unlike(base: Side, other: Side) -> str | None:
    """Scores and tiers compare if they add up the same things at the same weights. Limits only rule plans out."""
    policies = [side.instance.policy_in_force.model_dump(exclude={"limits", "reservations"}) for side in (base, other)]
    if policies[0] != policies[1]:
        return "The policies differ"
    jobs, others = base.instance.jobs_by_name, other.instance.jobs_by_name
    if jobs.keys() != others.keys() or any(job != others[name] for name, job in jobs.items()):
        return "The jobs differ"
    if base.standing.guaranteed != other.standing.guaranteed:
        return "Other jobs are within a guarantee"
    if base.instance.queues != other.instance.queues and any(
        s.plan.objectives.get("unfairness") for s in (base, other)
    ):
        return "The fair shares differ"
    return None


def _strand_unlike(base: Side, other: Side) -> bool:
    """A node that is added and left idle strands GPUs, but makes no cluster worse."""
    stranded = [side.plan.objectives.get("stranding", 0.0) for side in (base, other)]
    if not base.standing.policy.weights.stranding or math.isclose(*stranded, abs_tol=TOLERANCE):
        return False
    return base.open_gpus != other.open_gpus or base.standing.outlooks != other.standing.outlooks


def _by_limits(base: Side, other: Side) -> _Finding | None:
    if base.solved.unmet and other.solved.unmet:
        return _Finding("incomparable", None, "Neither this plan nor the base's meets its limits.")
    if not (base.solved.unmet or other.solved.unmet):
        return None
    better = other.solved.unmet is None
    proved = (base if better else other).solved.impossible
    none = "no plan can meet" if proved else "no plan was found that meets"
    words = f"Better: it meets its limits, and {none} the base's." if better else f"Worse: {none} its limits."
    return _Finding("beyond_gap" if proved else "within_gap", better, words)


def _by_tiers(base: Side, other: Side, waiting: Judgement) -> _Finding | None:
    changes = {tier: other.tiers.get(tier, 0) - base.tiers.get(tier, 0) for tier in base.tiers | other.tiers}
    differing = [tier for tier, change in changes.items() if abs(change) > TOLERANCE / 2]
    if not differing:
        return None
    tier = min(differing, key=_precedence)
    better = changes[tier] < 0
    ahead, behind = (other, base) if better else (base, other)
    if tier.objective == "missed" and behind.could_be_on_time - ahead.could_be_on_time:
        return _incomparable("Some deadlines can be met on one side only, and count as missed only there", waiting)
    verdict: Verdict = "beyond_gap" if _cannot_catch_up(behind, ahead, tier) else "within_gap"
    what = _TIER_WORDS[tier.objective]
    if len({each.rank for each in changes}) > 1:
        what += f" at priority {tier.rank.priority}{' within a guarantee' * tier.rank.guaranteed}"
    words = f"{'Better' if better else 'Worse'}: {what} is {_by(changes[tier])}, {_CERTAINTY[verdict]}."
    return _Finding(verdict, better, f"{words} That tier decides before the score.")


def _precedence(tier: Tier) -> tuple[object, ...]:
    age = math.inf if tier.age is None else tier.age
    return not tier.rank.guaranteed, -tier.rank.priority, -age, tier.objective == "waiting"


def _cannot_catch_up(behind: Side, ahead: Side, tier: Tier) -> bool:
    """The bound on waiting is on its total, so it speaks of one tier only if no better plan can have any in another."""
    if behind.tiers_proved:
        return True
    *earlier, last = behind.tiers or (None,)
    alone = last == tier and not any(behind.tiers[each] for each in earlier)
    bound = behind.plan.bounds.waiting or 0
    return alone and tier.objective == "waiting" and bound > ahead.tiers.get(tier, 0) + TOLERANCE


def _by_score(base: Side, other: Side, score: Judgement) -> _Finding:
    if score.verdict == "same":
        proved = base.plan.status == other.plan.status == "optimal" or base.instance.digest == other.instance.digest
        doubt = "" if proved else " A longer search might still find a difference."
        return _Finding("same", None, f"Level with the base in every tier and in score.{doubt}")
    better = score.change < 0
    words = f"{'Better' if better else 'Worse'}: the score is {_by(score.change)}, {_CERTAINTY[score.verdict]}"
    if score.verdict == "beyond_gap" and not (base.tiers_proved and other.tiers_proved):
        words += " among plans that are level with these in the tiers"
    return _Finding(score.verdict, better, f"{words}.")


def _by(change: float) -> str:
    return f"{number(abs(change))} {'lower' if change < 0 else 'higher'}"
