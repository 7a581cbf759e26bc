import pickle

import pytest

from instances import presets
from instances.errors import InputError
from instances.policy_files import with_policy
from instances.reading import to_instance
from instances.scenarios import Scenario, apply, load_scenarios, parse_scenario, to_scenario
from tests.support.builders import instance, job, node, running
from tests.support.tiny import tiny_cases, tiny_instance

BASE = instance(
    [
        node("big", count=3, price=20, cpu=96, labels={"zone": "a"}),
        node("far", price=10, fixed_price=4, labels={"zone": "b"}),
        node("cheap", 1, gpu_type="T4", price=0.5, spot=True, interruptions_per_hour=0.1, labels={"zone": "b"}),
    ],
    [
        running("gang", 8, "big-2", "far", runtime="20h", remaining="3h", since_checkpoint="1h"),
        job("small", 1, count=4, queue="lab"),
        job("large", 8, count=4),
    ],
    gpu_types={"A100": {"speed": 2}},
    queues={"lab": {"guaranteed": 6, "guaranteed_types": {"A100": 4}, "max": 16}},
    policy={"weights": {"sla": 7}},
)
PRICES = """machine_type,gpu,gpus,vcpus,ram_gb,region,usd_hour,usd_hour_spot
a2-8g,a100,8,96,680,west,30,9
a2-8g,a100,8,96,680,east,32,10
n1-t4,t4,1,4,15,west,0.6,0.2
"""


def changed(text, folder=None):
    epoch = apply(BASE, parse_scenario(text, folder=folder))
    assert to_instance(epoch.to_document()).digest == epoch.digest
    return epoch


def prices(epoch):
    return [each.price for each in epoch.nodes]


def test_added_nodes_go_on_with_the_numbering_and_take_overrides():
    added = changed("add 2 like big spot=true price=6 labels.rack=7").nodes[5:]
    assert [each.name for each in added] == ["big-3", "big-4"]
    assert (added[0].cpu, added[0].spot, added[0].price, added[0].labels) == (96, True, 6, {"zone": "a", "rack": "7"})


def test_a_node_spelled_out_can_bring_its_gpu_type():
    epoch = changed("add name=new gpus=4 gpu_type=H100 gpu_speed=5 memory=1Ti")
    assert (epoch.nodes[-1].name, epoch.nodes[-1].memory, epoch.gpu_types["H100"].speed) == ("new", 2**40, 5)


def test_removing_takes_idle_nodes_first_and_losing_does_not():
    assert [each.name for each in changed("remove 2 big").nodes] == ["big-2", "far", "cheap"]
    assert changed("remove 2 big").jobs == BASE.jobs
    assert [each.name for each in changed("lose 1 zone=b").nodes] == ["big-0", "big-1", "big-2", "cheap"]


def test_a_job_in_a_lost_zone_is_queued_with_the_work_that_it_has_left():
    gang = changed("lose zone=b").jobs[0]
    assert (gang.running, gang.runtime) == (None, (3 + 1) * 2 * 3600)  # at speed 1, of which its A100s had twice


def test_or_it_is_damaged_unless_nothing_of_it_is_left():
    assert [each and each.node for each in changed("lose zone=b jobs=damage").jobs[0].running.replicas] == [
        "big-2",
        None,
    ]
    assert changed("lose gpu_type=A100 jobs=damage").jobs[0].running is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("price x2", [40, 40, 40, 20, 1]),
        ("price -10% zone=a", [18, 18, 18, 10, 0.5]),
        ("price x0,5; price +100,0 %; price 2,48 € cheap", [20, 20, 20, 10, 2.48]),
        ("price 3 spot=true", [20, 20, 20, 10, 3]),
        ("price 1 big-1; price +50% 'big-*'", [30, 1.5, 30, 10, 0.5]),
    ],
)
def test_prices(text, expected):
    assert prices(changed(text)) == expected


def test_a_factor_reaches_fixed_prices_and_risk_only_spot_nodes():
    assert changed("price x2 far").nodes[3].fixed_price == 8
    assert [each.interruptions_per_hour for each in changed("risk 0.3").nodes] == [0, 0, 0, 0, 0.3]


def test_a_catalogue_gives_nodes_and_prices_and_is_needed_only_while_reading(tmp_path):
    (tmp_path / "prices.csv").write_text(PRICES)
    text = "price catalogue=prices.csv region=west; add 2 a2-8g spot=true catalogue=prices.csv region=east"
    scenario = parse_scenario(text, folder=tmp_path)
    with pytest.raises(InputError, match="needs a `region`"):
        parse_scenario("add a2-8g catalogue=prices.csv", folder=tmp_path)
    with pytest.raises(InputError, match='did you mean "a2-8g"'):
        parse_scenario("add a2-9g catalogue=prices.csv region=west", folder=tmp_path)
    for read in (lambda: to_scenario(text), lambda: apply(BASE, Scenario(changes=text))):
        with pytest.raises(InputError, match="no files are read here"):
            read()
    (tmp_path / "prices.csv").unlink()
    epoch = apply(BASE, to_scenario(scenario.to_document()))
    assert prices(epoch) == [30, 30, 30, 30, 0.2, 10, 10]
    assert (epoch.nodes[-1].name, epoch.nodes[-1].spot, epoch.nodes[-1].gpus) == ("a2-8g-spot-1", True, 8)


def test_demand_keeps_the_mix_and_a_larger_factor_keeps_the_jobs_of_a_smaller():
    names = [set(changed(f"demand {factor}").jobs_by_name) for factor in (0, 0.5, 1, 1.25, 1.5, 2)]
    assert [len(each) - 1 for each in names] == [0, 4, 8, 10, 12, 16]
    assert all(map(set.issubset, names, names[1:]))
    assert sum(each.gpus for each in changed("demand 1.5").jobs[1:]) == 1.5 * 36
    assert len(changed("demand 2 queue=lab").jobs) == 13


def test_a_quota_changes_only_what_it_names():
    queue = changed("quota lab guaranteed_types.A100=8 max_types.T4=1").queues["lab"]
    assert (queue.guaranteed, queue.max, queue.max_types) == (10, 16, {"T4": 1})
    assert changed("quota lab max=null").queues["lab"].max is None


def test_a_policy_is_laid_over_the_instances(tmp_path):
    policy = changed("policy weights.cost=3 ranking=[waiting] limits.spend=50").policy
    assert (policy.weights.cost, policy.weights.sla, policy.ranking, policy.limits) == (
        3,
        7,
        ("waiting",),
        {"spend": 50},
    )
    (tmp_path / "own.yaml").write_text("weights: {cost: 2, completion: 9}")
    weights = changed("policy own.yaml weights.cost=5", tmp_path).policy.weights
    assert (weights.cost, weights.completion, weights.sla) == (5, 9, 7)
    preset = presets.names()[0]
    assert changed(f"policy {preset}").digest == with_policy(BASE, presets.load(preset)).digest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ad 2 big", 'unknown change "ad"; did you mean "add"?'),
        ("add 2 bigg", 'no node is called "bigg"; did you mean "big"?'),
        ("add 2 big prize=3", 'did you mean "price"?'),
        ("add 2", "needs `like` a node"),
        ("add 2.5 big", "must be a whole number"),
        ("add 999999 big", "more than the limit of 200,000 nodes"),
        ("add like=big name=far", 'a node called "far" already'),
        ("add 1 big gpu_speed=9", 'gives "A100" another speed'),
        ("remove 4 big", "asks for 4 nodes, but matches only 3"),
        ("remove big cuont=1", 'did you mean "count"?'),
        ("lose zone=c", 'no node has "zone" "c"; there are "a", "b"'),
        ("lose zome=a", 'no node has a "zome"; did you mean "zone"?'),
        ("lose zone=a spot=true", "no node matches all of these at once"),
        ("lose", "needs to say which nodes"),
        ("price x2 gpu_type=A10", 'did you mean "A100"?'),
        ("price 20%", "write +20%, -20%"),
        ("demand 1,500", "is ambiguous"),
        ("price factr=2", 'did you mean "factor"?'),
        ("price x1e12", "must be at most"),
        ("risk x2 big", "a factor changes nothing"),
        ("demand 1.01", "rounds to as many as before"),
        ("demand 1e9", "more than the limit"),
        ("demand 2 queue=lap", 'did you mean "lab"?'),
        ("quota lap max=8", 'did you mean "lab"?'),
        ("quota lab max=2", "guaranteed 6 is above max 2"),
        ("quota lab max_types.A10=2", 'did you mean "A100"?'),
        ("policy weights.cots=2", 'did you mean "cost"?'),
    ],
)
def test_a_change_that_is_wrong_or_matches_nothing_says_so(text, message):
    with pytest.raises(InputError) as raised:
        changed(text)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        "changes: [add 2 big, lose zone=b, demand 1.5]",
        "- add: {like: big, count: 2}\n- lose: {zone: b}\n- demand: {factor: 1.5}",
        "version: 1\nadd: 2 big\nlose: zone=b\ndemand: 1.5",
        "scenarios:\n  - {name: grow, changes: 'add 2 big; lose zone=b; demand +50%'}",
    ],
)
def test_the_forms_of_a_file_agree(tmp_path, text):
    (tmp_path / "grow.yaml").write_text(text)
    [scenario] = load_scenarios(tmp_path / "grow.yaml")
    assert (scenario.name, list(map(str, scenario.changes))) == ("grow", ["add 2 big", "lose zone=b", "demand x1.5"])
    for copy in (scenario, pickle.loads(pickle.dumps(scenario)), to_scenario(scenario.to_document())):
        assert apply(BASE, copy).digest == changed("add 2 big; lose zone=b; demand 1.5").digest


def test_a_fault_in_a_file_is_placed(tmp_path):
    (tmp_path / "s.yaml").write_text("scenarios: [{name: one, changes: [demand 2, {add: {like: big, cont: 2}}]}]")
    with pytest.raises(InputError, match=r's.yaml: scenarios\[0\] "one": changes\[1\].add.cont: .* "count"'):
        load_scenarios(tmp_path / "s.yaml")


@pytest.mark.parametrize("jobs", ["requeue", "damage"])
def test_any_node_of_any_instance_can_be_lost(jobs):
    for epoch in (tiny_instance(*case) for case in tiny_cases()):
        for name in epoch.nodes_by_name:
            left = apply(epoch, Scenario(changes=[{"lose": {"name": name, "jobs": jobs}}]))
            assert len(left.nodes) == len(epoch.nodes) - 1
            assert to_instance(left.to_document()).digest == left.digest


def test_a_unit_may_stand_apart_from_its_number():
    assert changed("add big memory=64 GiB").nodes[-1].memory == 64 * 2**30


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("changes:\n- demand 2\n- lose zone=c\n", 3),
        ("- demand 2\n- lose: {zone: c}\n", 2),
        ("name: a\ndemand: 2\nlose: zone=c\n", 3),
        ("demand: 2\n---\nname: b\nchanges:\n- lose zone=c\n", 5),
        ('{"scenarios": [\n{"changes": "demand 2"},\n{"changes": ["demand 2",\n"lose zone=c"]}]}', 4),
        ("name: a\nprice: +5\n", 2),  # a rise was meant, and YAML's number would set the price
    ],
)
def test_a_change_that_cannot_be_made_is_told_by_its_line(tmp_path, text, line):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(InputError, match=f"s.yaml: line {line}: "):
        apply(BASE, pickle.loads(pickle.dumps(load_scenarios(tmp_path / "s.yaml")[-1])))


def test_where_a_scenario_was_written_is_no_part_of_it(tmp_path):
    (tmp_path / "s.yaml").write_text("demand: 2")
    [read], typed = load_scenarios(tmp_path / "s.yaml"), parse_scenario("demand 2", "s")
    assert (read, read.to_document()) == (typed, typed.to_document())
