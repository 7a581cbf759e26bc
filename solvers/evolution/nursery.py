"""All that a population needs: the tables, the anchors' books, and an evaluator on some device."""

from collections.abc import Sequence

import numpy as np

from formulations.problem import Assignment, Costs, Floats, Problem
from solvers.budget import Budget
from solvers.evolution.anchors import Bookkeeper
from solvers.evolution.evaluator import CpuEvaluator, Evaluator
from solvers.evolution.genome import Genomes
from solvers.evolution.gpu.evaluator import POPULATION, choose_evaluator
from solvers.evolution.recounting import RecountingEvaluator, needs_recount
from solvers.evolution.spelling import spelled_out
from solvers.evolution.tabulation import tabulate
from solvers.search.layout import lay_out

_WORK_PER_GENE, _WORK_PER_GENOME = 2e-7, 5e-6
_WORK_PER_RECOUNT, _RECOUNT_SLOWDOWN = 1e-3, 3
_MOST_ANCHORS, _MOST_WORDS = 64, 2**24  # and the words in all of their books


class Nursery:
    def __init__(
        self, problem: Problem, objectives: Sequence[Costs], tastes: Floats, budget: Budget, device: str
    ) -> None:
        """Raises `NoGpuError` if `device` is "gpu" and there is none."""
        self.tables = tables = tabulate(problem, lay_out(problem), objectives, tastes)
        self.genes, self.threads = 1 + len(problem.template), budget.threads
        self.work_per_genome = _WORK_PER_GENOME + _WORK_PER_GENE * self.genes
        # What a GPU gets through in a second is not what a unit of work is, so only the clock lets `auto` take one.
        self.evaluator: Evaluator = choose_evaluator(
            tables, device, budget.threads, 0.0 if budget.repeatable else budget.size()
        )
        if needs_recount(problem, objectives):
            self.evaluator = RecountingEvaluator(tables, problem, objectives)
            self.threads, self.work_per_genome = 1, _WORK_PER_RECOUNT + _RECOUNT_SLOWDOWN * self.work_per_genome
        self._reader = self.evaluator if isinstance(self.evaluator, CpuEvaluator) else CpuEvaluator(tables)
        self._bookkeeper = Bookkeeper(problem, tables, objectives)
        self.most_anchors = int(np.clip(_MOST_WORDS // self._bookkeeper.words, 2, _MOST_ANCHORS))

    def population(self, on_cpu: int) -> int:
        return on_cpu if self.evaluator.name == "cpu" else POPULATION

    def anchor(self, plans: list[Assignment]) -> Genomes:
        """Returns a genome for each, which gives that plan."""
        anchors = self._bookkeeper.anchors(plans)
        for evaluator in {self.evaluator, self._reader}:
            evaluator.anchor(anchors)
        return spelled_out(self.tables, plans)

    def assignments(self, genomes: Genomes) -> list[Assignment]:
        return self._reader.assignments(genomes)
