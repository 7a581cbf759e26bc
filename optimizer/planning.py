"""An assignment in, a whole and checked plan out."""

from typing import Any, NamedTuple

from formulations.checker import Figures, evaluate
from formulations.lowering import Lowered
from formulations.problem import Assignment
from formulations.standing import standing
from instances.bulk import constructed
from instances.instance import Instance
from instances.plan import AppliedCase, Bounds, Plan, Waiting
from optimizer.explain.reasons import Backdrop, waiting_reasons
from solvers.record import OPTIMAL_GAP, Record


class Checked(NamedTuple):
    plan: Plan
    figures: Figures


class Planner:
    """For assignments that are level in every tier with the record's, so that its proofs hold for them."""

    def __init__(self, instance: Instance, lowered: Lowered, record: Record) -> None:
        self._instance, self._lowered, self._backdrop = instance, lowered, Backdrop(standing(instance))
        self._proved = record.tiers_proved()
        self._least_score, self._least_waiting = record.score_bound(), record.waiting_bound()

    def plan(self, assignment: Assignment, **fields: Any) -> Checked:
        """`fields` are those of the plan that don't follow from the assignment."""
        instance, decisions = self._instance, self._lowered.decisions(assignment)
        figures = evaluate(instance, decisions)
        reasons = waiting_reasons(instance, decisions, settled=self._proved, backdrop=self._backdrop)
        left = constructed(Waiting, ("job", "reason"), [value for pair in reasons.items() for value in pair])
        pending, bound = standing(instance).pending, min(self._least_score, figures.score)
        values = dict(
            **dict(decisions),
            **fields,
            status="optimal" if self._proved and bound >= figures.score * (1 - OPTIMAL_GAP) - 1e-9 else "feasible",
            waiting=tuple([each for each in left if each.job in pending]),
            unrepaired=tuple([each for each in left if each.job not in pending]),
            unmet_limits=figures.unmet_limits,
            objectives=figures.objectives,
            score=figures.score,
            bounds=Bounds(
                waiting=min(self._least_waiting, figures.objectives["waiting"]),
                score=bound if bound or not figures.score else None,
            ),
        )
        if instance.policy.when:
            values["when"] = AppliedCase(case=instance.case, **instance.pressure._asdict())
        return Checked(constructed(Plan, list(values), list(values.values()))[0], figures)
