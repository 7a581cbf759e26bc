import highspy
import numpy as np
import pytest

from formulations import linear
from formulations.linear import Model, TooLargeError, around, export, size
from formulations.problem import DEVICE, NODE_LEVEL
from formulations.valuation import goals
from tests.formulations.problems import assemble, best_goals, knapsack, option, part, random_case, template


def unheld(model):
    return model.program(model.problem.goal_count - 1, np.full(model.problem.goal_count - 1, np.inf))


def assert_round_trip(model, assignment, reached):
    """The hint is a solution, no worse than the assignment, and it reads back as one with the solution's own goals."""
    program, values = unheld(model), model.hint(assignment)
    rows = program.rows.at(values)
    assert np.where(program.equal, np.abs(rows), rows).max(initial=0) <= 1e-7
    assert np.all((values >= 0) & (values <= program.upper + 1e-9))
    assert np.all(model.goals.at(values) <= reached + 1e-9)
    back = model.assignment(values)
    assert goals(model.problem, back) == pytest.approx(model.goals.at(values), abs=1e-9)
    return back


def optimum(path, lines):
    path.write_text("".join(lines), encoding="ascii")
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("mip_rel_gap", 0.0)
    assert highs.readModel(str(path)) == highspy.HighsStatus.kOk
    highs.run()
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return highs.getObjectiveValue()


@pytest.mark.parametrize("seed", range(30))
def test_valid_assignments_are_solutions(seed):
    problem, assignments = random_case(seed)
    model = Model(problem)
    for assignment, reached in assignments[:: len(assignments) // 4]:
        assert_round_trip(model, assignment, reached)


@pytest.mark.parametrize("seed", range(15))
def test_a_sub_model_holds_its_own_assignment(seed):
    problem, assignments = random_case(seed)
    assignment, reached = assignments[-1]
    model = Model(problem, around(problem, assignment, np.array([0]), np.array([1])))
    back, others = assert_round_trip(model, assignment, reached), slice(problem.slot_start[1], None)
    assert back.option[1:].tolist() == assignment.option[1:].tolist()
    assert back.node[others].tolist() == assignment.node[others].tolist()
    assert back.device[others].tolist() == assignment.device[others].tolist()


def test_like_jobs_share_their_columns():
    def columns(jobs):
        gang = option(part(replicas=2), level=NODE_LEVEL)
        return len(unheld(Model(assemble([[4]] * 5, [template(option(), gang, jobs=jobs)]))).upper)

    assert columns(500) == columns(5)


def test_shares_that_divide_each_other_need_no_column_per_device():
    def columns(devices):
        jobs = [template(option(), option(part(share=DEVICE // each)), jobs=8) for each in (2, 4)]
        return len(unheld(Model(assemble([[99]], jobs, fills=[[0] * devices]))).upper)

    assert columns(8) == columns(2)


def test_size_is_close_to_the_number_of_columns():
    problem = knapsack(40, 10)
    assert 1 <= size(problem) / len(unheld(Model(problem)).upper) < 1.1
    assert size(problem, around(problem, problem.fallback(), np.arange(4), np.arange(2))) < 20


@pytest.mark.parametrize("format", linear.FORMATS)
@pytest.mark.parametrize("seed", range(12))
def test_an_export_solves_to_the_optimum(seed, format, tmp_path):
    problem, assignments = random_case(seed)
    best, path = best_goals(assignments), tmp_path / f"model.{format}"
    assert optimum(path, export(problem, format, held=best)) == pytest.approx(best[-1], abs=1e-5)
    assert optimum(path, export(problem, format, held=best, goal=1)) == pytest.approx(best[1], abs=1e-5)
    least_score = min(reached[-1] for _, reached in assignments)
    assert optimum(path, export(problem, format)) == pytest.approx(least_score, abs=1e-5)


@pytest.mark.parametrize("format", linear.FORMATS)
def test_a_problem_with_nothing_to_decide_exports_its_constant(format, tmp_path):
    problem = assemble([[1]], [template(option(cost=2.5))])
    assert optimum(tmp_path / f"model.{format}", export(problem, format)) == 2.5


def test_an_export_that_is_too_large_is_refused_before_it_starts(monkeypatch):
    monkeypatch.setattr(linear.files, "MOST_COLUMNS", 100)
    with pytest.raises(TooLargeError, match="at most 100"):
        export(knapsack(40, 10), "lp")


def test_an_unknown_format_is_refused():
    with pytest.raises(ValueError, match="lp, mps"):
        export(knapsack(2, 1), "nl")
