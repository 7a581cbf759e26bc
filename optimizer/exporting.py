"""An instance as a model file for other solvers."""

from collections.abc import Callable

from formulations import linear
from formulations.linear.files import MOST_COLUMNS
from formulations.lowering import lower
from formulations.valuation import goals
from instances.errors import InputError
from instances.instance import Instance
from instances.plan import Plan


def model_text(instance: Instance, format: str, find_plan: Callable[[], Plan]) -> str:
    """The MILP that minimises the score, with each tier held to what the plan reaches.

    A file has one objective, so the tiers have to be settled first. `find_plan` is called only if the model fits.
    """
    lowered = lower(instance)
    if (columns := linear.size(lowered.problem)) > MOST_COLUMNS:
        raise InputError(f"is too large to export: about {columns:,} variables, and the most is {MOST_COLUMNS:,}")
    held = goals(lowered.problem, lowered.assignment(find_plan()))
    return "".join(linear.export(lowered.problem, format, held=held))
