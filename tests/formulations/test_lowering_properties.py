"""The Problem and the checker agree, in both directions, on tiny instances that use every field."""

import random
from itertools import combinations_with_replacement, product, zip_longest
from typing import get_type_hints

import numpy as np
import pytest
from numpy.typing import NDArray

from formulations.checker import evaluate
from formulations.lowering import lower
from formulations.problem import NONE, Assignment
from formulations.standing import standing
from formulations.valuation import InfeasibleError, goals, measure
from tests.support.added_features import ADDITIONS
from tests.support.brute_force import valid_plans
from tests.support.builders import seeds, truthful_plan
from tests.support.core_features import CORE
from tests.support.tiny import tiny_instance

SAMPLES = 12
TINY = [(seed, True) for seed in seeds(len(CORE))] + [(seed, False) for seed in seeds(len(ADDITIONS))]


def places(problem, part):
    """Each way to put the part's replicas on the nodes and devices that it allows."""
    parts, first = problem.parts, problem.nodes.device_start
    if parts.node[part] != NONE:
        return [((parts.node[part], parts.device[part]),)]
    classes = problem.views.node_class[parts.view[part]]
    nodes = [node for node, each in enumerate(classes) if each != NONE and problem.allowed[parts.entry[part] + each]]
    spots = [(n, device) for n in nodes for device in (range(*first[n : n + 2]) if parts.share[part] else [NONE])]
    return list(combinations_with_replacement(spots, parts.replicas[part]))


def picks(problem, template):
    options = problem.options
    for option in range(*problem.templates.option_start[template : template + 2]):
        parts = options.part[slice(*options.part_start[option : option + 2])]
        yield from ((option, sum(spots, ())) for spots in product(*(places(problem, part) for part in parts)))


def valid_assignments(problem, rng, steps):
    """A random walk from the fallback, which changes one or two jobs at a time."""
    by_job = [list(picks(problem, template)) for template in problem.template]
    current = problem.fallback()
    yield current
    for _ in range(steps if by_job else 0):
        trial = Assignment(*map(np.copy, current))
        for job in rng.choices(range(len(by_job)), k=2):
            trial.option[job], spots = rng.choice(by_job[job])
            for slot, spot in zip_longest(range(*problem.slot_start[job : job + 2]), spots, fillvalue=(NONE, NONE)):
                trial.node[slot], trial.device[slot] = spot
        try:
            goals(problem, trial)
        except InfeasibleError:
            continue
        yield (current := trial)


def lowered_figures(epoch, lowered, assignment):
    problem = lowered.problem
    excess, *tiers, score = goals(problem, assignment)
    by_tier = dict(zip(lowered.tiers, tiers, strict=True))
    measures = {name: measure(problem, assignment, costs) for name, costs in problem.measures.items()}
    return (
        measures | {tier: by_tier.get(tier, 0) for tier in standing(epoch).tiers()} | {"excess": excess, "score": score}
    )


def true_figures(epoch, figures, names):
    tiers = dict(zip(standing(epoch).tiers(), figures.tiers, strict=True))
    known = figures.objectives | tiers | {"spend": figures.spend, "excess": figures.excess, "score": figures.score}
    return {name: known[name] for name in names}


def assert_sound(epoch, lowered, assignment):
    stated = lowered_figures(epoch, lowered, assignment)
    true = true_figures(epoch, evaluate(epoch, lowered.decisions(assignment)), stated)
    assert {name: value for name, value in stated.items() if value < true[name] * (1 - 1e-9) - 1e-6} == {}


def assert_reachable(epoch, lowered, decided, figures):
    assignment = lowered.assignment(truthful_plan(epoch, decided))
    stated = lowered_figures(epoch, lowered, assignment)
    assert stated == pytest.approx(true_figures(epoch, figures, stated), rel=1e-9, abs=1e-6)
    again = evaluate(epoch, lowered.decisions(assignment))
    assert again.objectives == pytest.approx(figures.objectives, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(("seed", "core"), TINY)
def test_a_valid_assignment_is_a_valid_plan_and_never_looks_better_than_it_is(seed, core):
    epoch = tiny_instance(seed, core)
    lowered = lower(epoch)
    for assignment in valid_assignments(lowered.problem, random.Random(seed), SAMPLES):
        assert_sound(epoch, lowered, assignment)


@pytest.mark.parametrize(("seed", "core"), TINY)
def test_a_valid_plan_is_an_assignment_with_the_same_figures(seed, core):
    epoch = tiny_instance(seed, core)
    lowered = lower(epoch)
    best, *others = valid_plans(epoch)
    for decided, figures in (best, *random.Random(seed).sample(others, min(SAMPLES, len(others)))):
        assert_reachable(epoch, lowered, decided, figures)


@pytest.mark.parametrize(("seed", "core"), TINY[::4])
def test_arrays_have_the_one_layout_that_compiled_code_expects(seed, core):
    problem = lower(tiny_instance(seed, core)).problem
    tables = [value for value in vars(problem).values() if hasattr(value, "_fields")]
    for table in tables:
        for (name, hint), array in zip(get_type_hints(type(table)).items(), table, strict=True):
            assert hint == NDArray[array.dtype.type], name
            assert array.flags.c_contiguous, name
    for costs in problem.measures.values():
        assert all(array.dtype == float and np.isfinite(array).all() for array in costs[1:])
        assert not costs.entry[~problem.allowed].any()
