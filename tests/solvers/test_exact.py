import json
import threading
import time

import numpy as np
import pulp
import pytest

from formulations.lowering import lower
from formulations.problem import DEVICE
from formulations.valuation import goals
from instances.reading import load
from solvers.budget import Budget
from solvers.exact import improve_exactly, lexicographic, solve_exactly
from solvers.record import Bound, Record
from solvers.workers import TaskError
from tests.formulations.problems import assemble, best_goals, knapsack, option, part, random_case, template

both_backends = pytest.mark.parametrize("backend", ["cpsat", "highs"])


def started(problem, assignment=None, **settings):
    assignment = assignment or problem.fallback()
    return Record(problem, assignment, goals(problem, assignment), **settings)


def ample():
    return Budget(time.monotonic() + 300)


def solved(problem, backend, budget=None):
    record = started(problem, gap=1e-5)
    solve_exactly(record, budget or ample(), backend)
    return record


def assert_equals_enumeration(seed, backend):
    problem, assignments = random_case(seed)
    record = solved(problem, backend)
    assert record.goals == pytest.approx(best_goals(assignments), abs=1e-6)
    assert record.finished()
    assert record.notes == []
    for bound in record.bounds:
        assert bound.value <= min(each[bound.target] for _, each in assignments if np.all(each[:-1] <= bound.caps))


@both_backends
@pytest.mark.parametrize("seed", range(30))
def test_the_optimum_is_that_of_enumeration(seed, backend):
    assert_equals_enumeration(seed, backend)


@pytest.mark.parametrize("seed", range(4))
def test_another_of_pulps_solvers_is_used_by_name(seed):
    if not {"PULP_CBC_CMD", "COIN_CMD"} & set(pulp.listSolvers(onlyAvailable=True)):
        pytest.skip("CBC is an extra of PuLP 4")
    assert_equals_enumeration(seed, "cbc")


def test_a_solver_that_is_not_installed_is_an_error():
    with pytest.raises(TaskError, match=r"no solver 'simplex9000' installed; it has .*HiGHS"):
        solved(knapsack(4, 1), "simplex9000")


@both_backends
def test_a_model_that_rules_out_the_incumbent_is_an_error(backend):
    problem = assemble([[1]], [template(option(tiers={0: 1.0}), option(part()), jobs=2)])
    overfull = problem.fallback()._replace(option=np.array([1, 1]), node=np.array([0, 0]))
    with pytest.raises(TaskError, match="invalid"):
        solve_exactly(Record(problem, overfull, np.array([0.0, 0.0, 0.0, 1.0])), ample(), backend)


@both_backends
@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_the_small_benchmarks_are_proved(number, backend, shared):
    name = f"cloud-small-{number}"
    reference = json.loads((shared / "bench/reference.json").read_text())[name]
    record = solved(lower(load(shared / f"bench/{name}.json.gz")).problem, backend)
    assert record.finished()
    assert record.goals[-1] == pytest.approx(reference["optimal_score"], rel=1e-5)
    assert record.goals[:-1].sum() == pytest.approx(sum(reference["tiers"]), abs=1e-5)


@both_backends
@pytest.mark.parametrize(("spare", "waiting"), [(0, 0.0), (-1, 1.0)])
def test_one_unit_in_a_trillion_decides_what_fits(spare, waiting, backend):
    demands = [333_333_333_331, 333_333_333_337, 333_333_333_341]
    jobs = [template(option(tiers={0: 1.0}), option(part([demand]))) for demand in demands]
    record = solved(assemble([[sum(demands) + spare]], jobs), backend)
    assert (record.goals[1], record.finished(), record.notes) == (waiting, True, [])


@both_backends
@pytest.mark.parametrize(
    ("percents", "waiting"),
    [((50, 25, 25, 50, 25, 25, 50, 50), 0), ((60, 60, 60, 60), 1), ((60, 30) * 3 + (10,) * 4, 1), ((40,) * 7, 1)],
)
def test_shares_are_packed_device_by_device(percents, waiting, backend):
    jobs = [template(option(tiers={0: 1.0}), option(part(share=DEVICE // 100 * each))) for each in percents]
    record = solved(assemble([[99]], jobs, fills=[[0, 0, 0]]), backend)
    assert (record.goals[1], record.finished()) == (waiting, True)


@both_backends
@pytest.mark.parametrize("seed", range(12))
def test_a_sub_model_finds_the_best_change_to_its_jobs(seed, backend):
    problem, assignments = random_case(seed)
    start, reached = assignments[len(assignments) // 2]
    last, held = len(problem.template) - 1, slice(problem.slot_start[-2])

    def rest(assignment):
        return [*assignment.option[:last], *assignment.node[held], *assignment.device[held]]

    record = started(problem, start)
    improved = improve_exactly(record, ample(), np.array([last]), np.arange(len(problem.nodes.room)), backend)
    best = best_goals([each for each in assignments if rest(each[0]) == rest(start)])
    assert record.goals == pytest.approx(best, rel=1e-4)
    assert improved == (not np.allclose(best, reached, rtol=1e-12))
    assert record.bounds == []


def test_a_sub_model_keeps_to_its_nodes():
    problem = assemble([[1]] * 3, [template(option(tiers={0: 1.0}), option(part(costs=[0.0, 5.0, 9.0])))])
    record = started(problem)
    assert improve_exactly(record, ample(), np.array([0]), np.array([1, 2]))
    assert record.assignment.node.tolist() == [1]


@both_backends
def test_a_budget_of_work_repeats_exactly(backend):
    first, second = (solved(knapsack(60, 8), backend, Budget(work=0.3, seed=3, threads=2)) for _ in range(2))
    assert not first.finished()
    assert first.assignment.node.tolist() == second.assignment.node.tolist()
    assert [bound.value for bound in first.bounds] == [bound.value for bound in second.bounds] != []


@both_backends
def test_a_stop_ends_a_solve_that_has_no_limit(backend):
    budget = Budget()
    record = started(knapsack(60, 8), on_change=lambda _: budget.stop.set())
    solve_exactly(record, budget, backend)
    assert budget.stop.is_set()
    assert not record.finished()


@both_backends
def test_a_proof_from_another_thread_ends_a_solve_that_has_no_limit(backend):
    under_way = threading.Event()
    record = started(knapsack(60, 8), on_change=lambda _: under_way.set())
    solving = threading.Thread(target=solve_exactly, args=(record, Budget(), backend), daemon=True)
    solving.start()
    assert under_way.wait(300)
    record.prove(Bound(1, np.full(3, np.inf), np.inf))
    solving.join(300)
    assert not solving.is_alive()


def test_a_goal_that_is_proved_is_not_solved_again():
    problem = assemble([[1]], [template(option(tiers={0: 1.0}, cost=3.0), option(part(), cost=5.0))])
    record = started(problem)
    record.prove(Bound(1, np.full(3, np.inf), 1.0))  # false, so that a second look would show
    solve_exactly(record, ample())
    assert record.goals.tolist() == [0, 1, 0, 3]
    assert record.finished()


def test_a_model_too_large_for_the_budget_is_not_built():
    record = solved(knapsack(200, 50), "highs", Budget(work=0.1))
    assert record.bounds == []
    assert record.notes == ["The exact model was not built: its 10,450 or so variables need a higher limit."]


def test_a_model_too_large_for_memory_is_not_built(monkeypatch):
    monkeypatch.setattr(lexicographic, "MOST_COLUMNS", 10)
    assert "more than about 1 GB" in solved(knapsack(10, 2), "highs").notes[0]
