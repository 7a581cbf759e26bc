import pytest

from instances.errors import InputError
from instances.front import remaining_ranking
from instances.policy import DEFAULT_RANKING
from instances.reading import load_front, to_front, to_instance, to_plan
from instances.writing import save


def document(**fields):
    plans = [{"objectives": {"cost": cost, "sla": 3 - cost}, "score": 0} for cost in (1, 2.00000004)]
    return {"version": 1, "objectives": ["sla", "cost"], "ranking": [], "complete": True, "plans": plans, **fields}


@pytest.mark.parametrize("name", ["front.json", "front.yaml", "front.json.gz", "front.yml.gz"])
def test_a_front_reads_back_as_it_was_written(tmp_path, name):
    front = to_front(document(knee=1, extremes={"cost": 0, "sla": 1}, gap=0.25, solver={"device": "gpu"}))
    save(tmp_path / name, front)
    assert load_front(tmp_path / name) == front == to_front(front.to_document())


def test_points_are_in_the_order_of_the_objectives_and_rounded():
    assert to_front(document()).points == [(2, 1), (1, 2)]


def test_unknown_fields_are_ignored():
    assert to_front(document(colour="red")) == to_front(document())


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"objectives": ["cost", "slaa"]}, 'objectives: unknown objective "slaa"; did you mean "sla"?'),
        ({"objectives": ["cost", "energy"]}, "plans[1].objectives.energy: the front trades it, but it is not stated"),
        ({"plans": []}, "plans: a front has at least one plan"),
        ({"plans": [{"objectives": {}}]}, "plans[0].score"),
        ({"knee": 2}, "knee: there is no plan 2: the front has 2 plans"),
        ({"extremes": {"cost": -1}}, "extremes.cost: there is no plan -1"),
        ({"complete": "perhaps"}, "complete: "),
        ({"ranking": ["waiting", "missed"]}, "ranking: steps of"),
        ({"gap": -1}, "gap: "),
    ],
)
def test_a_fault_is_named_with_its_place(fields, words):
    with pytest.raises(InputError) as refusal:
        to_front(document(**fields))
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("read", "given", "words"),
    [
        (to_front, document()["plans"][0], "is a plan, not a front"),
        (to_front, {"nodes": [], "jobs": []}, "is an instance, not a front"),
        (to_plan, document(), "is a front, not a plan"),
        (to_instance, document(), "is a front, not an instance"),
    ],
)
def test_the_wrong_kind_of_document_is_called_by_its_name(read, given, words):
    with pytest.raises(InputError, match=words):
        read(given)


@pytest.mark.parametrize(
    ("objectives", "left"),
    [
        (["cost", "completion"], DEFAULT_RANKING),
        (["cost", "sla"], ("disruption", "waiting")),
        (["cost", "waiting"], ("disruption",)),
        (["disruption", "missed"], ("waiting",)),
    ],
)
def test_what_is_traded_leaves_the_ranking(objectives, left):
    assert remaining_ranking(DEFAULT_RANKING, objectives) == left
