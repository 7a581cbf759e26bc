"""An instance as a model file for other solvers."""

from collections.abc import Callable
from dataclasses import replace

from formulations import linear
from formulations.linear.files import MOST_COLUMNS
from formulations.lowering import lower
from formulations.valuation import goals
from instances.errors import InputError
from instances.instance import Instance
from instances.plan import Plan


def model_text(instance: Instance, format: str, find_plan: Callable[[], Plan]) -> str:
    """The MILP that minimises the score, with each tier held to what the plan reaches, under its limits.

    A file has one objective, so the tiers have to be settled first. `find_plan` is called only if the model fits.
    """
    lowered = lower(instance)
    if (columns := linear.size(lowered.problem)) > MOST_COLUMNS:
        raise InputError(f"is too large to export: about {columns:,} variables, and the most is {MOST_COLUMNS:,}")
    plan, limits = find_plan(), dict(lowered.problem.limits)
    limits |= {each.name: min(each.limit, limits.get(each.name, each.limit)) for each in plan.ratio_limits}
    problem = replace(lowered.problem, limits=limits)
    return "".join(linear.export(problem, format, held=goals(problem, lowered.assignment(plan))))
