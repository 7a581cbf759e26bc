"""An instance as a pymoo problem, for those who bring their own algorithm."""

from collections.abc import Sequence

import numpy as np

from formulations.lowering import lower
from instances.errors import InputError
from instances.instance import Instance
from instances.plan import Plan, SolverInfo
from optimizer.fronts.finding import check_settings, for_trading, named_objectives
from optimizer.planning import Planner
from optimizer.solving import LimitError, check_amounts, unmet_words, warm_up
from solvers.budget import Budget
from solvers.cores import allowed_cores
from solvers.evolution.genome import to_reals
from solvers.evolution.nsga2 import nursery_for
from solvers.evolution.on_pymoo import GenomeProblem
from solvers.fronts import catalogue
from solvers.fronts.sparing import Sparer
from solvers.fronts.thinning import spread_order


def pymoo_problem(
    instance: Instance, objectives: Sequence[str] | str, *, work_limit: float = 1.0, seed: int = 0, device: str = "cpu"
) -> "PlacementProblem":
    """`work_limit` goes to settling the tiers and to finding the plans that all others are derived from."""
    names = named_objectives(objectives)
    check_amounts(None, work_limit=work_limit)
    check_settings("nsga2", device, None)
    if not instance.nodes:
        raise InputError("nodes: there are none, so there is nothing to evolve")
    warm_up(evolution=True)
    return PlacementProblem(instance, names, Budget(work=work_limit, seed=seed), device)


class PlacementProblem(GenomeProblem):
    """Every `x` in the unit cube is a valid plan, and all tie in every tier. `seeds` are rows of `x` to start from."""

    def __init__(self, instance: Instance, objectives: Sequence[str], budget: Budget, device: str) -> None:
        asked = for_trading(instance, objectives)
        lowered = lower(asked, objectives)
        archive = catalogue.run("nsga2", lowered.problem, objectives, budget, device=None)
        nursery = nursery_for(archive, Budget(threads=allowed_cores()), device)
        super().__init__(nursery)
        rows = spread_order(archive.points, nursery.most_anchors)
        self.seeds = to_reals(nursery.anchor([archive.members.assignments[row] for row in rows])).astype(float)
        self._planner, self._sparer = Planner(asked, lowered, archive.record), Sparer(lowered.problem, objectives)
        self._fields = {
            "instance": instance.digest,
            "ranking": asked.policy_in_force.ranking,
            "solver": SolverInfo(name="pymoo"),
        }
        if (first := self.plan(self.seeds[0])).unmet_limits:
            raise LimitError(unmet_words(first, proved=False), first)

    def plan(self, x: np.ndarray) -> Plan:
        """The whole, checked plan for one individual. It is no worse than the individual's objectives say."""
        if np.shape(x) != (self.n_var,):
            raise InputError(f"x: must be one individual of {self.n_var} variables, not an array of {np.shape(x)}")
        if np.isnan(x).any():
            raise InputError("x: must be numbers from 0 to 1, not NaN")
        (assignment,) = self._nursery.assignments(self._genomes(np.asarray(x)[None]))
        return self._planner.plan(self._sparer.spared(assignment), **self._fields).plan
