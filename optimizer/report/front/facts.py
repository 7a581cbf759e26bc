"""What the terminal and the page both say of a front."""

from collections.abc import Sequence

from instances.front import Front
from optimizer.explain.words import joined
from optimizer.fronts.choosing import pick
from optimizer.report.words import counted, percent_up

MAX_DECIMALS = 6


def headline(front: Front) -> str:
    names = joined(front.objectives)
    if len(front.plans) > 1:
        return f"{counted(len(front.plans), 'plan')} trade {names}."
    if front.complete:
        return f"One plan is best in {names} at once: there is nothing to trade."
    return f"One plan was found for {names}."


def proof(front: Front) -> str:
    if front.complete:
        return "Complete: it is proved that no point is missing."
    if front.gap is None or front.gap >= 1:
        return "Not proved complete, and there is no bound on what is missing."
    if not front.gap:
        return "The bounds leave no room for a plan that is better in any objective."
    gap = percent_up(front.gap)
    return f"Not proved complete: the true front is at most {gap} better, as a share of each objective's largest value."


def origin(front: Front) -> str:
    found = front.solver
    return f"Solver {found.name}, on the {found.device.upper()}, {found.seconds:.2f} s." if found.name else ""


def marks(front: Front) -> dict[int, list[str]]:
    """What the knee and the extremes are called, by number."""
    named = {pick(front, "knee"): ["knee"]}
    for name in front.objectives:
        named.setdefault(pick(front, name), []).append(f"least {name}")
    return named


def columns(front: Front) -> list[list[float]]:
    return [[plan.objectives[name] for plan in front.plans] for name in front.objectives]


def decimals(values: Sequence[float]) -> int:
    """Enough to show a thousandth of their range, and none that would be 0 throughout."""
    step = (max(values) - min(values) or abs(values[0])) / 1000
    fine = next((places for places in range(MAX_DECIMALS) if 10**-places <= step), MAX_DECIMALS)
    most = max(2, fine - 1) if fine else 0
    return next(
        places for places in range(most + 1) if all(round(value, places) == round(value, most) for value in values)
    )
