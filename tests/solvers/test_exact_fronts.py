import itertools
import json
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from formulations.checker import evaluate
from formulations.lowering import lower
from formulations.valuation import Valuation, goals
from instances.front import remaining_ranking
from instances.reading import load, to_instance
from solvers.budget import Budget
from solvers.fronts.archive import Archive, point_of, undominated
from solvers.fronts.exact import trace_front, tracing, worth_trying
from solvers.record import Record
from tests.formulations.problems import assemble, knapsack, option, part, random_case, template
from tests.support.brute_force import valid_plans
from tests.support.tiny import tiny_cases, tiny_instance


def ample(threads=1):
    return Budget(time.monotonic() + 300, threads=threads)


def started(problem, objectives, on_change=None):
    return Archive(Record(problem, problem.fallback(), goals(problem, problem.fallback())), objectives, on_change)


def traced(problem, objectives, budget=None):
    archive = started(problem, objectives)
    trace_front(archive, budget or ample())
    return archive


def pareto_set(points):
    points = np.unique(np.round(points, 6), axis=0)
    return points[(points[:, None] >= points).all(axis=2).sum(axis=1) == 1]


def assert_is_the_front_of(archive, points):
    assert (archive.complete, archive.record.notes) == (True, [])
    assert np.unique(archive.points, axis=0) == pytest.approx(pareto_set(points), abs=1.1e-6)
    for cut in archive.cuts:
        assert cut.value <= (np.array(points) @ cut.weights).min() + 1e-9


def for_trading(instance, objectives):
    own = instance.policy_in_force
    policy = own.model_copy(update={"ranking": remaining_ranking(own.ranking, objectives)})
    return instance.model_copy(update={"policy": policy})


def menu(*jobs):
    """Each job picks one of its points, and they add up. The objectives are named "a", "b" and so on."""
    problem = assemble([[1]], [template(*(option() for _ in job)) for job in jobs])
    columns, nothing = np.concatenate(jobs).astype(float).T, problem.measures["waiting"]
    measures = {name: nothing._replace(option=column) for name, column in zip("abcdef", columns, strict=False)}
    return replace(problem, measures={**problem.measures, **measures}), tuple(measures)


def sums(*jobs):
    return [np.sum(picked, axis=0) for picked in itertools.product(*jobs)]


def level_with_the_best(instance):
    figures = [each for _, each in valid_plans(instance)]
    return [each for each in figures if each.goals[:-1] == figures[0].goals[:-1]]


def most_at_odds(instance, count):
    """Most fronts of a tiny instance are one point, so these are the objectives that give the most."""
    figures = [each.objectives for _, each in valid_plans(instance)]
    return max(
        itertools.combinations(figures[0], count),
        key=lambda names: len(undominated(np.array([[each[name] for name in names] for each in figures]).round(6))),
    )


def assert_equals_brute_force(seed, core, count):
    objectives = most_at_odds(tiny_instance(seed, core), count)
    instance = for_trading(tiny_instance(seed, core), objectives)
    level = level_with_the_best(instance)
    lowered = lower(instance, objectives)
    archive = traced(lowered.problem, objectives)
    assert_is_the_front_of(archive, [[each.objectives[name] for name in objectives] for each in level])
    for point, assignment in zip(*archive.members, strict=True):
        checked = evaluate(instance, lowered.decisions(assignment))
        assert checked.goals[:-1] == level[0].goals[:-1]
        assert [checked.objectives[name] for name in objectives] == pytest.approx(point, abs=1e-6)


@pytest.mark.parametrize(("seed", "core"), tiny_cases())
def test_the_front_of_an_instance_is_that_of_brute_force(seed, core):
    assert_equals_brute_force(seed, core, count=2 + seed % 2)


def assert_equals_enumeration(seed):
    problem, assignments = random_case(seed)
    draw, cost = np.random.default_rng(seed), problem.measures["cost"]
    other = cost._replace(
        option=draw.random(len(cost.option)) * 9, entry=draw.random(len(cost.entry)) * problem.allowed
    )
    options = problem.options._replace(tier_cost=problem.options.tier_cost * (seed % 2))
    problem = replace(problem, options=options, measures={**problem.measures, "other": other})
    objectives, valuations = ("cost", "other", "waiting"), [Valuation(problem, each) for each, _ in assignments]
    levels = [tuple(each.goals()[:-1].round(6)) for each in valuations]
    points = [point_of(problem, each, objectives) for each in valuations]
    best = min(levels)
    assert_is_the_front_of(traced(problem, objectives), list(itertools.compress(points, [x == best for x in levels])))


@pytest.mark.parametrize("seed", range(14))
def test_the_front_of_a_problem_is_that_of_enumeration(seed):
    assert_equals_enumeration(seed)


@pytest.mark.parametrize(("count", "jobs", "threads"), [(2, 6, 1), (2, 6, 2), (3, 3, 2), (4, 2, 1), (6, 1, 1)])
def test_any_number_of_objectives(count, jobs, threads):
    points = np.random.default_rng(count).random((jobs, 3, count)) * 10.0 ** np.arange(count)
    assert_is_the_front_of(traced(*menu(*points), ample(threads)), sums(*points))


@pytest.mark.parametrize("size", [0.0, 1 / 3, 123456.789])
def test_points_a_millionth_apart_and_off_the_convex_hull_are_found(size):
    steps = np.array([[0, 9], [1, 8], [2, 7], [3, 7], [8, 6], [9, 0]]) * 1e-6 + size
    archive = traced(*menu(steps))
    assert archive.complete
    assert sorted(archive.points.tolist()) == np.delete(steps, 3, axis=0).round(6).tolist()


def test_a_value_where_rounding_turns_does_not_stall_the_proof():
    archive = traced(*menu([[1.0000005, 3.0000015], [2.0000025, 2.0000005], [3.0000035, 1.0000045]]))
    assert (len(archive), archive.complete) == (3, True)


def test_plans_that_the_solver_cannot_tell_apart_leave_the_front_unproved():
    archive = traced(*menu([[1 / 3, 2 / 7], [2 / 3, 1 / 7], [1e17, 1e17]]))
    assert (len(archive), archive.complete) == (2, False)
    assert "too close" in archive.record.notes[0]


@pytest.mark.parametrize("document", [{"nodes": [{"name": "a"}]}, {"nodes": [], "jobs": [{"name": "j", "gpus": 1}]}])
def test_with_nothing_to_decide_the_front_is_one_point(document):
    archive = traced(lower(to_instance(document)).problem, ("cost", "completion"))
    assert (len(archive), archive.complete) == (1, True)


def test_the_published_front_of_a_knapsack_is_found(shared):
    reference = json.loads((shared / "bench/reference.json").read_text())["knapsack-3d-20"]
    objectives = reference["objectives"]
    instance = for_trading(load(shared / "bench/knapsack-3d-20.json.gz"), objectives)
    assert_is_the_front_of(traced(lower(instance, objectives).problem, objectives, ample(2)), reference["front"])


def arc(bulge):
    """201 points on a curve, which is off the convex hull if it bulges away from the origin."""
    along = np.linspace(0, 1, 201)
    return np.column_stack((along, 1 - along)) + bulge * (along * (1 - along))[:, None]


@pytest.mark.parametrize("bulge", [-0.5, 0.5])
def test_stopped_early_it_leaves_points_all_along_the_front_and_repeats(bulge):
    first, second = (traced(*menu(arc(bulge)), Budget(work=0.8)) for _ in range(2))
    assert not first.complete
    assert first.points.tolist() == second.points.tolist()
    along = np.sort(first.points[:, 0])
    assert (along[0], along[-1]) == (0, 1)
    assert np.diff(along).max() < 0.25
    assert len(first.cuts) >= 2


def test_known_points_save_solves():
    points, work = np.random.default_rng(0).random((4, 3, 2)), 0.0
    whole = traced(*menu(*points))
    while not traced(*menu(*points), Budget(work=work + 0.04)).complete:
        work += 0.04
    archive = started(*menu(*points))
    for assignment in whole.members.assignments:
        archive.offer(assignment)
    trace_front(archive, Budget(work=work))
    assert archive.complete


def test_it_can_be_stopped():
    stop = threading.Event()
    archive = started(*menu(arc(0.5)), on_change=lambda archive: len(archive) >= 4 and stop.set())
    trace_front(archive, Budget(stop=stop))
    assert 4 <= len(archive) < 201
    assert not archive.complete


def test_a_front_that_was_thinned_meanwhile_is_not_complete():
    def thin(archive):
        if len(archive) > 4:
            archive.keep(np.arange(1, 5))

    archive = started(*menu(arc(-0.5)[::20]), on_change=thin)
    trace_front(archive, Budget(work=1.0))
    assert not archive.complete


def test_a_front_is_not_complete_while_a_tier_is_unproved():
    archive = traced(knapsack(60, 4), ("cost", "waiting"), Budget(work=0.3))
    assert not archive.record.tiers_proved()
    assert not archive.complete


def test_a_model_that_is_too_large_leaves_a_note():
    problem = assemble([[1]] * 60, [template(option(), option(part())) for _ in range(60)])
    archive = traced(problem, ("cost", "waiting"), Budget(work=0.1))
    assert (len(archive), archive.complete) == (1, False)
    assert "was not built" in archive.record.notes[0]
    assert not worth_trying(problem, Budget(work=0.1))
    assert worth_trying(problem, Budget(work=60))


def test_the_front_begins_again_when_a_better_level_turns_up(monkeypatch):
    """With no time for the tiers at first, it is a search for a point that stumbles on better ones."""
    monkeypatch.setattr(tracing, "TIERS_SHARE", 0.0)
    ways = [option(tiers={0: 1.0}, cost=9.0), option(cost=1.0), option(cost=2.0)]
    problem = assemble([[1]], [template(*ways)])
    other = problem.measures["cost"]._replace(option=np.array([0.0, 5.0, 4.0]))
    archive = traced(replace(problem, measures={**problem.measures, "other": other}), ("cost", "other"))
    assert_is_the_front_of(archive, [[1, 5], [2, 4]])
