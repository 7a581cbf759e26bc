"""The decoder keeps no books on what nodes have left, so where that is an objective each plan is recounted."""

from collections.abc import Sequence

import numpy as np

from formulations.problem import Costs, Floats, Problem
from formulations.valuation import Valuation
from solvers.evolution.evaluator import CpuEvaluator
from solvers.evolution.genome import Genomes
from solvers.evolution.tables import Tables


def needs_recount(problem: Problem, objectives: Sequence[Costs]) -> bool:
    return any(each.stranded.any() for each in (*objectives, *map(problem.measures.__getitem__, problem.limits)))


class RecountingEvaluator(CpuEvaluator):
    def __init__(self, tables: Tables, problem: Problem, objectives: Sequence[Costs]) -> None:
        super().__init__(tables)
        self._problem, self._costs = problem, objectives

    def evaluate(self, genomes: Genomes) -> Floats:
        valuations = (Valuation(self._problem, each) for each in self.assignments(genomes))
        return np.array([list(map(each.measure, self._costs)) for each in valuations]).reshape(-1, len(self._costs))
