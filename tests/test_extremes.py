"""Figures as large and as small as they may be. BERTH_PROPERTY_SEEDS multiplies the seeded instances."""

import pytest

from formulations.lowering import lower
from instances.errors import InputError
from instances.reading import to_instance
from optimizer.solving import SOLVERS, solve
from solvers.search import phases, score_phase
from tests.support.brute_force import valid_plans
from tests.support.builders import instance, job, node, nodes_of, seeds
from tests.support.extremes import extreme_document
from tests.test_properties import assert_bounds_hold, nearest_plan

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")  # which is how NumPy tells of an overflow

HOURS_A_YEAR = 8760


@pytest.fixture
def solved(solver, check_plan):
    def checked(nodes, jobs, work=0.01):
        document = {"nodes": nodes, "jobs": jobs}
        plan = solve(to_instance(document), solver=solver, work_limit=work)
        check_plan.verify(check_plan.Epoch(document), plan.to_document())
        return plan

    return checked


def test_a_year_at_a_price_of_a_billion(solved):
    plan = solved([node("dear", price=1e9), node("dearer", price=1.1e9)], [job("long", 8, runtime="365d")])
    assert nodes_of(plan.placements) == {"long": ["dear"]}
    assert plan.objectives["cost"] == pytest.approx(1e9 * HOURS_A_YEAR)


def test_a_thousand_priorities_are_served_from_the_top(solved):
    plan = solved([node("a")], [job(f"j{rank}", 1, priority=rank * 10**12) for rank in range(1000)])
    assert set(nodes_of(plan.placements)) == {f"j{rank}" for rank in range(992, 1000)}


def test_a_work_limit_counts_the_turns_of_a_thousand_priorities(monkeypatch):
    turns, lower_tier = [], phases.lower_tier
    monkeypatch.setattr(phases, "lower_tier", lambda *arguments: turns.append(lower_tier(*arguments)))
    epoch = instance([node("a")], [job(f"j{rank}", 1, priority=rank) for rank in range(1000)])
    solve(epoch, solver="search", work_limit=0.3)
    assert 0 < len(turns) < 50


def test_a_gang_of_4096_starts_whole(solved):
    jobs = [job("gang", 1, replicas=4096, runtime="365d", priority=1), job("small", 1)]
    plan = solved([node("a", 64, count=64, price=3)], jobs, work=0)
    assert [(each.job, len(each.replicas)) for each in plan.placements] == [("gang", 4096)]
    assert plan.objectives["waiting"] == 1


@pytest.mark.parametrize("solver", ["auto", "search", "cpsat", "milp"])
def test_a_crumb_of_weight_counts_beside_a_billion(solved):
    nodes = [node("vast", 0, memory="4Pi"), node("tiny", 0, memory=1)]
    jobs = [job("vast", memory="4Pi", weight=1e9), job("a", memory=1, weight=0.001), job("b", memory=1, weight=0.002)]
    assert nodes_of(solved(nodes, jobs, work=0.2).placements) == {"vast": ["vast"], "b": ["tiny"]}


def test_a_huge_gang_is_not_polished_outside_the_limit(monkeypatch):
    monkeypatch.setattr(score_phase, "anneal", lambda *_: pytest.fail("these moves would take minutes"))
    epoch = instance([node("a", 4096, price=1)], [job("gang", 0.999, replicas=4096), job("crumb", 0.001)])
    assert len(solve(epoch, solver="search", work_limit=0).placements) == 2


@pytest.mark.parametrize(
    ("node_memory", "job_memory", "expected_memory", "blamed"),
    [("8Pi", "4Pi", "1m", r"expected\[1\]"), ("8Pi", "1m", "1Gi", 'job "b"'), (2**60 + 1, "4Pi", "1Gi", 'node "n"')],
)
def test_amounts_too_fine_for_64_bits_blame_the_least_round(node_memory, job_memory, expected_memory, blamed):
    expected = [{"gpus": 1, "memory": "1Gi"}, {"gpus": 1, "memory": expected_memory}]
    jobs = [job("a", 1, memory="8Pi"), job("b", 1, memory=job_memory)]
    with pytest.raises(InputError, match=f"^{blamed}: .* too finely divided"):
        lower(instance([node("n", memory=node_memory)], jobs, expected=expected))


@pytest.mark.parametrize("core", [True, False])
@pytest.mark.parametrize("seed", seeds(1))
def test_bounds_and_proofs_hold_with_huge_and_tiny_figures_mixed(seed, core, check_plan):
    epoch = to_instance(document := extreme_document(seed, core))
    everything = [figures for _, figures in valid_plans(epoch)]
    for solver in SOLVERS:
        plan, verdict = nearest_plan(epoch, solver, seed)
        assert verdict.faults == ()
        if core:
            check_plan.verify(check_plan.Epoch(document), plan.to_document())
        assert_bounds_hold(plan, verdict.figures.goals, everything)
        if plan.status == "optimal":
            assert verdict.figures.goals[:-1] == pytest.approx(everything[0].goals[:-1], rel=1e-12, abs=2e-6)
            assert plan.score == pytest.approx(everything[0].score, rel=1.01e-4, abs=1e-6)
