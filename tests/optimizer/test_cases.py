"""`policy.when`: whatever reads a policy goes by the same case."""

import pytest

from formulations.checker import check, check_front
from instances.errors import InputError
from instances.policy import Policy
from instances.policy_differences import differences
from instances.policy_files import load_policy, save_policy, to_policy, with_policy
from instances.reading import to_instance
from optimizer import adopt, pareto, simulate, solve, whatif
from optimizer.explain import explain
from optimizer.explain.remedies.edits import edited
from optimizer.replay.planning import Planner

HURRY = {"load": 0.5, "weights": {"completion": 100}}
TYPES = {"slow": {"speed": 1}, "fast": {"speed": 4}}


def epoch(held, when=(HURRY,), **policy):
    """16 GPUs, of which `held` are in use. By default the job takes the slow node, and in a hurry the fast one."""
    busy = [{"name": "busy", "gpus": held, "running": {"replicas": [{"node": "own"}]}}] if held else []
    return to_instance(
        {
            "gpu_types": TYPES,
            "nodes": [
                {"name": "own", "gpus": 14, "gpu_type": "own"},
                {"name": "slow", "gpus": 1, "gpu_type": "slow", "price": 1},
                {"name": "fast", "gpus": 1, "gpu_type": "fast", "price": 40},
            ],
            "jobs": [*busy, {"name": "job", "gpus": 1, "runtime": "1h", "gpu_types": list(TYPES)}],
            "policy": {"when": list(when), **policy},
        }
    )


def solved(instance):
    return solve(instance, work_limit=0.01)


def node_of(plan):
    return plan.placements[0].replicas[0].node


@pytest.mark.parametrize(("held", "case", "node"), [(7, None, "slow"), (8, 0, "fast")])
def test_the_load_picks_the_case_and_the_plan_says_which(held, case, node):
    plan = solved(epoch(held))
    assert node_of(plan) == node
    assert plan.to_document()["when"] == {"case": case, "load": held / 16, "queue": 1 / 16}
    assert check(epoch(held), plan).valid


def test_a_misstated_case_is_a_fault():
    plan = solved(epoch(8))
    lie = plan.model_copy(update={"when": plan.when.model_copy(update={"case": None})})
    assert [fault.path for fault in check(epoch(8), lie).faults] == [("when", "case")]


def test_without_cases_nothing_shows():
    instance = epoch(8, when=())
    assert "when" not in solved(instance).to_document()
    assert instance.digest == instance.model_copy(update={"policy": Policy()}).digest
    assert instance.policy_in_force is instance.policy


def test_the_first_case_that_holds_applies_and_needs_both_conditions():
    policy = to_policy({"when": [{"load": 0.5, "queue": 0.2}, {"load": 0.8}, {"queue": 1.5}]})
    assert [policy.case_at(*at) for at in [(0.9, 0.2), (0.9, 0.1), (0.4, 2), (0.5, 0.1)]] == [0, 1, 2, None]


def test_a_case_that_restores_a_default_survives_writing_and_counts_in_the_digest(tmp_path):
    instance = epoch(8, [{"load": 0.5, "weights": {"completion": 1}}], weights={"completion": 100})
    assert node_of(solved(to_instance(instance.to_document()))) == "slow"
    assert instance.digest != epoch(8, [{"load": 0.5}], weights={"completion": 100}).digest
    save_policy(tmp_path / "policy.yaml", instance.policy)
    assert load_policy(tmp_path / "policy.yaml").when == instance.policy.when


@pytest.mark.parametrize(
    ("when", "words"),
    [
        ([{"weights": {"cost": 2}}], "needs a load or a queue"),
        ([{"load": 80}], r"when\[0\].load"),
        ([{"load": 0.5, "weights": {"cots": 2}}], "cost"),
        ([{"load": 0.5}, {"load": 0.9}], "can never apply"),
        ([{"load": 0.5, "horizon": 5}], "horizon"),
    ],
)
def test_a_bad_case_is_refused(when, words):
    with pytest.raises(InputError, match=words):
        to_policy({"when": when})


def test_what_is_laid_over_holds_in_every_case():
    assert node_of(solved(with_policy(epoch(8), to_policy({"weights": {"completion": 1}})))) == "slow"
    assert node_of(solved(with_policy(epoch(8), to_policy({"weights": {"locality": 1}})))) == "fast"
    assert node_of(solved(with_policy(epoch(8), to_policy({"when": []})))) == "slow"


def test_a_difference_in_a_case_names_its_field():
    [only] = differences({"when": [HURRY]}, {"when": [HURRY | {"weights": {"completion": 5}}]})
    assert (only.field, only.before, only.after) == ("when[0].weights.completion", 100, 5)


def test_a_cap_holds_in_every_case():
    policy = to_policy({"limits": {"spend": 9}, "when": [{"load": 0.5, "limits": {"moves": 3}}]}).capped({"moves": 0})
    assert policy.in_case(0).absolute_limits == policy.absolute_limits == {"spend": 9, "moves": 0}


def test_a_front_and_its_adopted_point_go_by_the_case():
    instance = epoch(8, [{"load": 0.5, "ranking": ["waiting"], "weights": {"completion": 100}}])
    front = pareto(instance, "cost,completion", work_limit=0.05)
    assert front.ranking == ("waiting",)
    assert check_front(instance, front).valid
    for index, plan in enumerate(front.plans):
        assert node_of(solved(with_policy(instance, adopt(instance, front, index)))) == node_of(plan)


def test_a_remedy_changes_the_limit_in_the_case():
    instance = epoch(8, [{"load": 0.5, "limits": {"spend": 0.5}}])
    changes = [remedy.changes for remedy in explain(instance, "job", work_limit=0.01).remedies]
    [lifting, *_] = [each for each in changes if each[0].path == ("policy", "when", "0", "limits", "spend")]
    assert solved(edited(instance, lifting)).placements


def test_a_scenario_may_bring_in_another_case():
    [_, outcome] = whatif(epoch(8), "add 1 own", work_limit=0.01).scenarios
    assert (outcome.plan.when.case, node_of(outcome.plan)) == (None, "slow")


def test_a_replay_goes_by_the_load_of_the_whole_cluster():
    """The full nodes are not in the excerpt that the solver sees."""
    jobs = [{"name": "busy", "count": 8, "gpus": 1, "gpu_types": ["own"], "runtime": "2h"}]
    jobs += [{"name": at, "gpus": 1, "gpu_types": list(TYPES), "runtime": "10m", "arrives": at} for at in ("1h", "3h")]
    nodes = [{"name": "own", "count": 8, "gpus": 1, "gpu_type": "own"}, *epoch(0).to_document()["nodes"][1:]]
    policy = {"when": [HURRY | {"load": 0.8}]}
    instance = to_instance({"gpu_types": TYPES, "nodes": nodes, "jobs": jobs, "policy": policy})
    seen = []

    class Watched(Planner):
        def decide(self, scene):
            decisions = super().decide(scene)
            seen.append(self._policy == scene.epoch().policy_in_force)
            return decisions

    replay = simulate(instance, scheduler=Watched(), verify=True)
    assert [job.gpu_type for job in replay.jobs[-2:]] == ["fast", "slow"]
    assert len(seen) > 3
    assert all(seen)
