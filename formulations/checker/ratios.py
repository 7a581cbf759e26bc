"""What a plan says of the policy's ratio limits. That nothing is below a stated least takes a solver to tell."""

import math
from collections.abc import Mapping

from formulations.checker.faults import Faults, list_faults
from formulations.checker.figures import Figures, exceeds
from instances.errors import Flaw
from instances.plan import AppliedRatio, Plan
from instances.policy import RatioLimit


def ratio_faults(ratios: Mapping[str, RatioLimit], plan: Plan, figures: Figures) -> Faults:
    """A plan that states none, such as a point of a front, claims nothing about them."""
    if not plan.ratio_limits:
        return
    yield from list_faults("ratio_limits", (each.name for each in plan.ratio_limits), ratios, "under a ratio limit")
    for index, each in enumerate(plan.ratio_limits):
        if each.name in ratios:
            for field, cause in _causes(each, ratios[each.name], figures.limited(each.name)).items():
                yield Flaw.at(("ratio_limits", index, field), cause)
    if plan.status == "optimal" and any(each.loosened for each in plan.ratio_limits):
        yield Flaw.at(("status",), "it is called optimal, but a ratio limit was loosened")


def _causes(stated: AppliedRatio, ratio: RatioLimit, value: float) -> dict[str, str]:
    causes, due = {}, ratio.limit(stated.least)
    if exceeds(stated.least, value):
        causes["least"] = f"{stated.least:.10g} is above the plan's own {value:.10g}, so it is not the least"
    if exceeds(value, stated.limit):
        causes["limit"] = f"the plan's {stated.name} is {value:.10g}, above the limit of {stated.limit:.10g}"
    elif stated.loosened and stated.limit <= due:
        causes["loosened"] = f"the limit is not above the {due:.10g} that the policy gives"
    elif not stated.loosened and not math.isclose(stated.limit, due, rel_tol=1e-6, abs_tol=1e-6):
        causes["limit"] = f"it is stated as {stated.limit:.10g}, but the policy gives {due:.10g}"
    return causes
