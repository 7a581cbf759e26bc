"""An archive's assignments as whole plans: as many as there is time for, and spread evenly whenever that runs out."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from formulations.problem import Assignment
from instances.collector import collector_paused
from instances.decoding import values_in
from instances.front import DECIMALS
from instances.limits import MAX_BYTES, MAX_VALUES
from instances.plan import Plan
from instances.writing import to_json
from optimizer.planning import Checked
from solvers.budget import Pace
from solvers.fronts.archive import Archive, undominated
from solvers.fronts.thinning import spread_order
from solvers.fronts.volume import volume_order

DEFAULT_PLANS = 1000
_PLANS_FOR_TWO = 150  # that time is kept for, with two objectives; each further one takes three times as many
_DEFAULT_SHARE, _LARGEST_SHARE = 1 / 3, 1 / 2  # of the time, kept for writing; the larger if a number is asked for
_OVERHEAD = 300  # of a plan, in the units of `solving.paperwork`
_VALUES_PER_JOB = 10  # in a plan's document, at the least
_SAMPLED = 16  # one plan in so many is turned into bytes, to learn the size and the time of that
_SIZE_MARGIN, _TIME_MARGIN = 1.05, 2.0
_GROWTH = 1.1  # of a front whose search goes on a little longer
_NOISE = 1e-9  # what adding in another order could change

_writing = Pace(seconds_per_unit=1e-5)


class Draft(NamedTuple):
    plan: Plan
    tiers: tuple[float, ...]  # after the excess over the limits


def time_to_keep(
    seconds: float, paperwork: float, jobs: int, objectives: int, max_plans: int | None, points: float = math.inf
) -> float:
    """How much of the `seconds` that are left should go to writing the plans of a front with that many points."""
    usual = min(_PLANS_FOR_TWO * 3 ** (objectives - 2), DEFAULT_PLANS, MAX_VALUES / (_VALUES_PER_JOB * jobs + 1))
    plans, one = min(max_plans or usual, _GROWTH * points, 1e9), _writing.expected(paperwork + _OVERHEAD)
    share = _LARGEST_SHARE if max_plans else _DEFAULT_SHARE
    return 3 * one + min(one * plans, share * seconds)  # the first plan fills the tables for the others


class Drafter:
    def __init__(self, write: Callable[[Assignment], Checked], paperwork: float) -> None:
        self._write, self._paperwork = write, paperwork + _OVERHEAD
        self.drafts: list[Draft] = []
        self.out_of_time = False
        self._bulk = 0.0  # the largest part of a readable document that one plan has taken
        self._seconds_to_bytes = math.inf  # of one plan

    @property
    def readable_plans(self) -> int:
        """How many fit in a document that Berth will read."""
        return int(1 / (_SIZE_MARGIN * self._bulk))

    @property
    def seconds_to_bytes(self) -> float:
        return _TIME_MARGIN * self._seconds_to_bytes * len(self.drafts)

    def draft(self, archive: Archive, max_plans: int | None, deadline: Callable[[], float]) -> None:
        """At least one plan. The bytes of all of them can be had by the deadline."""
        points, assignments = archive.members
        by_default = not max_plans and not archive.complete
        order = volume_order(points, DEFAULT_PLANS) if by_default else spread_order(points, max_plans or len(points))
        for row in order.tolist():
            began = time.monotonic()
            with collector_paused(), _writing.timed(self._paperwork if self.drafts else 0):
                plan, figures = self._write(assignments[row])
            self.drafts.append(Draft(plan, figures.goals[:-1]))
            if len(self.drafts) <= len(archive.objectives) or len(self.drafts) % _SAMPLED == 0:
                self._weigh(plan)
            if (plan.unmet_limits and archive.level[0]) or (by_default and len(self.drafts) >= self.readable_plans):
                return
            if 2 * time.monotonic() - began + self.seconds_to_bytes > deadline():
                self.out_of_time = len(self.drafts) < min(max_plans or math.inf, len(points))
                return

    def _weigh(self, plan: Plan) -> None:
        began = time.monotonic()
        data = to_json(plan)
        self._seconds_to_bytes = min(self._seconds_to_bytes, time.monotonic() - began)
        self._bulk = max(self._bulk, len(data) / MAX_BYTES, values_in(data) / MAX_VALUES)


def level_plans(drafts: list[Draft]) -> list[Plan]:
    """Those with the best tiers. The checker's figures can be lower than the Problem's."""
    best = min(draft.tiers for draft in drafts)
    return [draft.plan for draft in drafts if draft.tiers == best]


def undominated_plans(plans: list[Plan], objectives: tuple[str, ...]) -> list[Plan]:
    """In order of their points. They stay undominated if a figure halfway between two is rounded the other way."""
    for nudge in (-_NOISE, _NOISE, 0.0):
        points = [[round(plan.objectives[name] + nudge, DECIMALS) for name in objectives] for plan in plans]
        plans = [plans[row] for row in sorted(undominated(np.array(points)).tolist(), key=points.__getitem__)]
    return plans
