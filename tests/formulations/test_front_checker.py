import pytest

from formulations.checker import check_front
from instances.front import Front
from tests.support.builders import decisions, instance, job, node, put, truthful_plan

NODES = [
    node("slow", 1, price=1),
    node("slow too", 1, price=1),
    node("dear", 1, price=2),
    node("fast", 1, price=8, gpu_type="H100"),
]
EPOCH = instance(NODES, [job("train", 1)], gpu_types={"H100": {"speed": 2}})


def on(name):
    return truthful_plan(EPOCH, decisions(put("train", (name, 0))) if name else decisions())


def faults(*plans, **fields):
    fields = {"objectives": ("cost", "completion"), "ranking": EPOCH.policy.ranking, **fields}
    return [str(fault) for fault in check_front(EPOCH, Front(plans=plans, **fields)).faults]


def test_a_true_front_passes():
    assert faults(on("slow"), on("fast"), instance=EPOCH.digest, extremes={"cost": 0, "completion": 1}) == []


@pytest.mark.parametrize(
    ("nodes", "fault"),
    [
        (["dear", "fast", "slow"], "plans[0]: it is dominated by plans[2]"),
        (["slow", "fast", "slow too"], "plans[2]: it repeats the point of plans[0]"),
        ([None, "fast"], "plans[0]: it is not level with plans[1]: its waiting at priority 0 is 1, against 0"),
    ],
)
def test_plans_that_make_no_front(nodes, fault):
    assert faults(*map(on, nodes)) == [fault]


def test_a_plan_is_named_in_its_own_faults():
    twice = on("fast").model_copy(update={"placements": on("fast").placements * 2})
    misstated, invalid = faults(on("slow").model_copy(update={"score": 0}), twice)
    assert misstated.startswith("plans[0]: score: it is stated as 0")
    assert invalid.startswith('plans[1]: placements[1] "train"')


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"objectives": ("cost", "completion", "sla")}, "ranking: it is [disruption, missed, waiting], but these"),
        ({"instance": "sha256:0"}, "instance: the front was made for another instance"),
        ({"extremes": {"cost": 1}}, "extremes.cost: it is plans[1], but plans[0] has less"),
    ],
)
def test_what_a_front_says_of_itself_must_be_true(fields, fault):
    [found] = faults(on("slow"), on("fast"), **fields)
    assert found.startswith(fault)


def test_a_plan_may_not_state_another_ranking():
    [found] = faults(on("slow").model_copy(update={"ranking": ()}))
    assert found.startswith("plans[0].ranking: it is not the front's")
