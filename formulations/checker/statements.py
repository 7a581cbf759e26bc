"""`check`: valid decisions, and all that the plan says about them is true."""

import math
from dataclasses import dataclass
from itertools import chain, islice

from formulations.checker.faults import Faults, InvalidPlanError, list_faults
from formulations.checker.figures import Figures, evaluate
from formulations.checker.ratios import ratio_faults
from formulations.standing import standing
from instances.errors import MAX_FLAWS, Flaw
from instances.instance import Instance
from instances.plan import Plan

TOLERANCE = 1e-6
OPTIMALITY_GAP = 1.01e-4  # 0.01%, and room for rounding

# A plan may leave out the other objectives: its score still has to account for them.
_ALWAYS_STATED = (
    "disruption",
    "missed",
    "waiting",
    "cost",
    "completion",
    "sla",
    "locality",
    "affinity",
    "fragmentation",
)


@dataclass(frozen=True)
class Verdict:
    faults: tuple[Flaw, ...]
    figures: Figures | None  # the true ones; None if the decisions are invalid

    @property
    def valid(self) -> bool:
        return not self.faults


def check(instance: Instance, plan: Plan) -> Verdict:
    """Bounds and `optimal` are checked against the plan's own figures. That they are proofs takes a solver to tell."""
    lists = chain(_digest_faults(instance, plan), _case_faults(instance, plan), _waiting_faults(instance, plan))
    try:
        figures = evaluate(instance, plan, plan.ranking)
    except InvalidPlanError as error:
        return Verdict((*error.faults, *islice(lists, MAX_FLAWS)), None)
    ratios = islice(ratio_faults(instance.policy_in_force.ratio_limits, plan, figures), MAX_FLAWS)
    claims = chain(_figure_faults(plan, figures), ratios, _proof_faults(plan, figures))
    return Verdict((*islice(lists, MAX_FLAWS), *claims), figures)


def _digest_faults(instance: Instance, plan: Plan) -> Faults:
    if plan.instance and plan.instance != instance.digest:
        yield Flaw.at(("instance",), f"the plan was made for another instance: this one is {instance.digest}")


def _case_faults(instance: Instance, plan: Plan) -> Faults:
    if plan.when is None:
        return
    if plan.when.case != instance.case:
        due = "no case" if instance.case is None else f"case {instance.case}"
        yield Flaw.at(("when", "case"), f"it is misstated: {due} of `policy.when` applies in this epoch")
    yield from _misstated(("when", "load"), plan.when.load, instance.pressure.load)
    yield from _misstated(("when", "queue"), plan.when.queue, instance.pressure.queue)


def _waiting_faults(instance: Instance, plan: Plan) -> Faults:
    known = standing(instance)
    placed = {entry.job for entry in plan.placements}
    changed = {entry.job for entry in plan.resizes} | {entry.job for entry in plan.evictions}
    left = (name for name in known.pending if name not in placed)
    damaged = (name for name, job in known.flexible.items() if job.damaged and name not in changed)
    for field, entries, due, description in (
        ("waiting", plan.waiting, left, "a pending job left unplaced"),
        ("unrepaired", plan.unrepaired, damaged, "a damaged gang left as it is"),
    ):
        yield from list_faults(field, [entry.job for entry in entries], due, description)
        for index, entry in enumerate(entries):
            if not (entry.reason.code and entry.reason.message):
                yield Flaw.at((field, index, "reason"), "it needs a code and a message", entry.job)


def _figure_faults(plan: Plan, figures: Figures) -> Faults:
    for name, value in figures.objectives.items():
        if name in plan.objectives:
            yield from _misstated(("objectives", name), plan.objectives[name], value)
        elif name in _ALWAYS_STATED:
            yield Flaw.at(("objectives", name), f"it is not stated, and is {value:.10g}")
    yield from _misstated(("score",), plan.score, figures.score)
    unmet = {each.name: each for each in figures.unmet_limits}
    yield from list_faults("unmet_limits", (each.name for each in plan.unmet_limits), unmet, "an unmet limit")
    for index, each in enumerate(plan.unmet_limits):
        if each.name in unmet:
            yield from _misstated(("unmet_limits", index, "limit"), each.limit, unmet[each.name].limit)
            yield from _misstated(("unmet_limits", index, "value"), each.value, unmet[each.name].value)


def _misstated(path: tuple[str | int, ...], stated: float, value: float) -> Faults:
    if not math.isclose(stated, value, rel_tol=TOLERANCE, abs_tol=TOLERANCE):
        yield Flaw.at(path, f"it is stated as {stated:.10g}, but is {value:.10g}")


def _proof_faults(plan: Plan, figures: Figures) -> Faults:
    bounds = plan.bounds
    for name, bound, value in (
        ("waiting", bounds.waiting, figures.objectives["waiting"]),
        ("score", bounds.score, figures.score),
    ):
        if bound is not None and bound > value * (1 + TOLERANCE) + TOLERANCE:
            yield Flaw.at(("bounds", name), f"{bound:.10g} is above the plan's own {value:.10g}, so it is no bound")
    if plan.status == "optimal" and (bounds.score or 0) < figures.score * (1 - OPTIMALITY_GAP) - TOLERANCE:
        yield Flaw.at(("status",), "it is called optimal, but its score is not within 0.01% of `bounds.score`")
