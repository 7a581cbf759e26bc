"""The placement of an epoch's jobs as a pymoo problem, and pymoo's NSGA-II on it."""

from typing import Any

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.crossover import Crossover
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination

from formulations.problem import Floats
from solvers.evolution.genome import Genomes, from_reals
from solvers.evolution.nursery import Nursery
from solvers.evolution.variation import vary


class GenomeProblem(Problem):
    """Each variable is a gene: a number from 0 to 1, or the byte itself. There are no constraints to break."""

    def __init__(self, nursery: Nursery) -> None:
        super().__init__(n_var=nursery.genes, n_obj=nursery.tables.objectives, xl=0.0, xu=1.0)
        self._nursery = nursery

    def __deepcopy__(self, memo: dict[int, Any]) -> "GenomeProblem":
        """pymoo copies whole algorithms for its history. Nothing here changes, and the evaluator can't be copied."""
        return self

    def _evaluate(self, x: np.ndarray, out: dict[str, Any], *_: Any, **__: Any) -> None:
        out["F"] = self._nursery.evaluator.evaluate(self._genomes(x))

    @staticmethod
    def _genomes(x: np.ndarray) -> Genomes:
        return x if x.dtype == np.uint8 else from_reals(x)


class _Variation(Crossover):
    def __init__(self) -> None:
        super().__init__(n_parents=2, n_offsprings=1, prob=1.0)

    def _do(self, problem: Problem, parents: Genomes, *_: Any, random_state: np.random.Generator, **__: Any) -> Genomes:
        return vary(np, parents[0], parents[1], int(random_state.integers(2**31)))[None]


class PymooGeneration:
    """As `Generation`, with pymoo's own loop."""

    def __init__(self, nursery: Nursery, genomes: Genomes, seed: int) -> None:
        # Looking for equal genomes takes quadratic time, and many unequal ones give the same plan anyway.
        self._algorithm = NSGA2(
            len(genomes), sampling=genomes, crossover=_Variation(), mutation=Mutation(), eliminate_duplicates=False
        )
        self._algorithm.setup(GenomeProblem(nursery), termination=NoTermination(), seed=seed)
        self._algorithm.next()

    def advance(self) -> None:
        self._algorithm.next()

    def best(self) -> tuple[Genomes, Floats]:
        genomes, points = self._algorithm.opt.get("X", "F")
        return genomes, points
