import numpy as np
import pytest

from formulations.lowering import lower
from formulations.valuation import Valuation, goals
from instances.generator import generate
from solvers import catalogue
from solvers.budget import Budget
from solvers.evolution.anchors import Bookkeeper
from solvers.evolution.evaluator import CpuEvaluator
from solvers.evolution.genome import plain
from solvers.evolution.tabulation import tabulate
from solvers.search.layout import lay_out
from tests.formulations.problems import random_case
from tests.support.builders import seeds


def evaluator_for(problem, anchors, random, threads=1):
    objectives = list(problem.measures.values())
    tables = tabulate(problem, lay_out(problem), objectives, random.dirichlet(np.full(len(objectives), 0.3), 8))
    evaluator = CpuEvaluator(tables, threads)
    evaluator.anchor(Bookkeeper(problem, tables, objectives).anchors(anchors))
    return evaluator


def changes_by_random_genomes(problem, anchors, seed):
    """Each plan is recounted, which raises unless it is valid."""
    random = np.random.default_rng(seed)
    evaluator = evaluator_for(problem, anchors, random)
    genomes = random.integers(256, size=(12, 1 + len(problem.template)), dtype=np.uint8)
    changes = 0
    for genome, point, plan in zip(genomes, evaluator.evaluate(genomes), evaluator.assignments(genomes), strict=True):
        valuation, anchor = Valuation(problem, plan), anchors[int(genome[0]) % len(anchors)]
        assert point == pytest.approx([valuation.measure(costs) for costs in problem.measures.values()], abs=1e-6)
        assert valuation.goals()[:-1] == pytest.approx(goals(problem, anchor)[:-1], abs=1e-6)
        changes += int((plan.node != anchor.node).sum())
    return changes


def test_any_genome_gives_a_valid_plan_that_is_level_with_its_anchor_under_every_primitive():
    changes = 0
    for seed in seeds(150):
        problem, valid = random_case(seed)
        changes += changes_by_random_genomes(problem, [plan for plan, _ in valid[:: 1 + len(valid) // 8]], seed)
    assert changes > 100


def test_and_under_every_feature():
    changes = 0
    for seed in seeds(6):
        problem = lower(generate(100 if seed % 2 else 30, 0.7 + seed % 3, seed, additions="all")).problem
        anchor = catalogue.run("search", problem, Budget(work=0.02), 1e-4).assignment
        changes += changes_by_random_genomes(problem, [anchor], seed)
    assert changes > 100


def test_a_plain_genome_is_its_anchor_and_threads_change_nothing():
    problem = lower(generate(60, 0.7, 1)).problem
    anchor = catalogue.run("greedy", problem, Budget(work=0), 1e-4).assignment
    one, several = (evaluator_for(problem, [anchor], np.random.default_rng(0), threads) for threads in (1, 3))
    (plan,) = one.assignments(plain(1, len(problem.template)))
    assert all(map(np.array_equal, plan, anchor))
    genomes = np.random.default_rng(1).integers(256, size=(400, 1 + len(problem.template)), dtype=np.uint8)
    assert np.array_equal(one.evaluate(genomes), several.evaluate(genomes))
