"""Turns an instance into a `Problem`, and a solver's assignment back into decisions.

`roster` pools like jobs into templates. `pending` and `running` list what each may do as `forms`, which `ways` turns
into arrays. `sites` sorts the nodes into classes, `offers` prices each way at each site, and `menu` cuts the ways into
options and parts. The rules then add their tallies, sums and room. `building` runs these steps in order.
"""

from collections.abc import Collection

from formulations.lowering.building import Legend, build
from formulations.lowering.decisions import decisions_of
from formulations.lowering.stock import Stock
from formulations.lowering.warm_start import assignment_of
from formulations.problem import Assignment, Problem
from formulations.standing import Tier, standing
from instances.collector import collector_paused
from instances.instance import Instance
from instances.plan import Decisions

__all__ = ["Lowered", "lower"]


class Lowered:
    def __init__(self, problem: Problem, legend: Legend) -> None:
        self.problem = problem
        self._legend, self._stock = legend, Stock()

    @property
    def jobs(self) -> list[str]:
        """The names of the Problem's jobs. Its nodes are the instance's, in order."""
        return list(self._legend.roster.template)

    @property
    def tiers(self) -> tuple[Tier, ...]:
        """The Problem's tiers, which are those of the standing that some option adds to."""
        return self._legend.tiers

    def decisions(self, assignment: Assignment) -> Decisions:
        """What a valid assignment says is to be done."""
        with collector_paused():
            return decisions_of(self.problem, self._legend, assignment, self._stock)

    def assignment(self, plan: Decisions) -> Assignment:
        """A warm start from a plan, which may be of an earlier epoch.

        A pending job has the option NONE unless the plan leaves it waiting or puts it where it may still go. A running
        job stays unless the plan changes it in a way that is still open. Only each job's own option is sure to be
        valid: room, tallies, sums and causes are not checked.
        """
        return assignment_of(self.problem, self._legend, plan)


def lower(instance: Instance, measures: Collection[str] = ()) -> Lowered:
    """The Problem has these `measures` too, even if the policy gives them no weight."""
    with collector_paused():
        return Lowered(*build(standing(instance), measures))
