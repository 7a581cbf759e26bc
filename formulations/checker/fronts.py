"""`check_front`: every plan is right, and together they are a front."""

from collections.abc import Sequence
from itertools import chain, islice

import numpy as np

from formulations.checker.faults import Faults
from formulations.checker.figures import Figures
from formulations.checker.statements import Verdict, check
from formulations.standing import standing
from instances.errors import MAX_FLAWS, Flaw
from instances.front import DECIMALS, Front, remaining_ranking
from instances.instance import Instance


def check_front(instance: Instance, front: Front) -> Verdict:
    """The verdict has no figures. That `complete` and `gap` are proofs takes a solver to tell."""
    if front.instance and front.instance != instance.digest:
        cause = f"the front was made for another instance: this one is {instance.digest}"
        return Verdict((Flaw.at(("instance",), cause),), None)
    verdicts = [check(instance, plan.model_copy(update={"ranking": front.ranking})) for plan in front.plans]
    figures = {index: verdict.figures for index, verdict in enumerate(verdicts) if verdict.figures}
    points = {
        index: [round(each.objectives[name], DECIMALS) for name in front.objectives] for index, each in figures.items()
    }
    faults = chain(
        _ranking_faults(instance, front),
        (_in_plan(index, fault) for index, verdict in enumerate(verdicts) for fault in verdict.faults),
        _level_faults(instance, front, figures),
        _dominance_faults(points),
        _extreme_faults(front, points),
    )
    return Verdict(tuple(islice(faults, MAX_FLAWS)), None)


def _in_plan(index: int, fault: Flaw) -> Flaw:
    return Flaw(": ".join(filter(None, (f"plans[{index}]", fault.place))), fault.cause, ("plans", index, *fault.path))


def _ranking_faults(instance: Instance, front: Front) -> Faults:
    due = remaining_ranking(instance.policy_in_force.ranking, front.objectives)
    if front.ranking != due:
        yield Flaw.at(("ranking",), f"it is {_listed(front.ranking)}, but these objectives leave {_listed(due)}")
    for index, plan in enumerate(front.plans):
        if plan.ranking not in (None, front.ranking):
            yield Flaw.at(("plans", index, "ranking"), f"it is not the front's, which is {_listed(front.ranking)}")


def _listed(ranking: Sequence[str]) -> str:
    return f"[{', '.join(ranking)}]"


def _level_faults(instance: Instance, front: Front, figures: dict[int, Figures]) -> Faults:
    if not figures:
        return
    best = min(figures, key=lambda index: figures[index].goals[:-1])
    tiers = standing(instance).tiers(front.ranking)
    names = ["excess over the limits", *(f"{tier.objective} at priority {tier.rank.priority}" for tier in tiers)]
    for index, each in figures.items():
        for name, own, least in zip(names, each.goals, figures[best].goals, strict=False):
            if own != least:
                cause = f"it is not level with plans[{best}]: its {name} is {own:.10g}, against {least:.10g}"
                yield Flaw.at(("plans", index), cause)
                break


def _dominance_faults(points: dict[int, list[float]]) -> Faults:
    indices, columns = list(points), np.array(list(points.values())).T.copy()
    for row, (index, point) in enumerate(points.items()):
        no_worse = np.logical_and.reduce([column <= value for column, value in zip(columns, point, strict=True)])
        for other in np.flatnonzero(no_worse).tolist():
            repeated = points[indices[other]] == point
            if other < row or not repeated:
                how = "repeats the point of" if repeated else "is dominated by"
                yield Flaw.at(("plans", index), f"it {how} plans[{indices[other]}]")
                break


def _extreme_faults(front: Front, points: dict[int, list[float]]) -> Faults:
    for column, name in enumerate(front.objectives):
        if (marked := front.extremes.get(name)) in points:
            best = min(points, key=lambda index: points[index][column])
            if points[best][column] < points[marked][column]:
                yield Flaw.at(("extremes", name), f"it is plans[{marked}], but plans[{best}] has less")
