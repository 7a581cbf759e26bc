import pytest
from jsonschema import Draft202012Validator

from instances.reading import to_instance
from instances.scenarios import parse_scenario
from optimizer import ServiceError
from tests.api.conftest import EPOCH
from tests.api.runs.conftest import under_way

ROOM_FOR_THE_GIANT = "add 1 gpus=2 gpu_type=T4 price=100"


def test_scenarios_in_each_form_are_compared_with_the_base(client, tmp_path):
    (tmp_path / "dear.yaml").write_text("changes: [price x2]")
    mapped = {"name": "no A100", "changes": [{"remove": {"gpu_type": "A100"}}]}
    given = ROOM_FOR_THE_GIANT, mapped, tmp_path / "dear.yaml", parse_scenario("demand x2 render", "twice")
    base, added, removed, dear, twice = client.whatif(EPOCH, *given, work_limit=1).scenarios
    assert [each.name for each in (added, removed, dear, twice)] == [ROOM_FOR_THE_GIANT, "no A100", "dear", "twice"]
    assert base.plan.instance == to_instance(EPOCH).digest
    assert [len(each.plan.waiting) for each in (base, added, removed, twice)] == [1, 0, 2, 2]
    assert (base.plan.objectives["cost"], dear.plan.objectives["cost"]) == (14, 28)
    assert (added.difference.verdict, added.difference.better) == ("beyond_gap", True)


def test_the_base_may_be_an_epoch_or_a_stored_instance(service, client):
    epoch = client.epoch(service.client.post("/v1/solve", json=EPOCH).headers["Berth-Epoch"])
    asked = {"epoch": epoch.id, "work_limit": 1}
    answer = service.client.post("/v1/runs/whatif", params=asked, json={"scenarios": ["remove slow"]})
    assert answer.status_code == 202
    run = client.wait(answer.json()["id"])
    assert (run.state, run.instance, run.progress) == ("done", epoch.instance, {"done": 2, "total": 2})
    assert client.result(run) == client.whatif(epoch.instance, "remove slow", work_limit=1)


@pytest.mark.parametrize(
    ("scenarios", "options", "words"),
    [
        (["price x2", "remove fsat"], {}, 'no node is called "fsat"; did you mean "fast"?'),
        (["grow 2"], {}, 'unknown change "grow"'),
        ([], {}, "must be a list of 1 to 8 scenarios"),
        (["price x2"] * 9, {}, "must be a list of 1 to 8 scenarios"),
        (["price x2;" * 21], {}, "at most 20 changes"),
        (["add 60000 fast"] * 2, {}, "more than 100,000 nodes and jobs"),
        (["demand x1000; demand x1000"], {}, "more than 100,000 nodes and jobs"),
        (["price x2"], {"time_limit": 1e6}, "must be at most 3600"),
    ],
)
def test_what_is_wrong_is_refused_before_a_run_is_made(client, label, scenarios, options, words):
    with pytest.raises(ServiceError) as refused:
        client.start_whatif(EPOCH, *scenarios, label=label, **options)
    assert refused.value.status == 422
    assert words in str(refused.value)
    assert not list(client.runs(label=label))


def test_only_the_client_reads_a_scenarios_files(client, tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("w")  # messages cut a long path short
    (policy := tmp_path / "policy.yaml").write_text("weights: {completion: 0}")
    (prices := tmp_path / "prices.csv").write_text(
        "InstanceType,AcceleratorName,AcceleratorCount,vCPUs,MemoryGiB,Price,SpotPrice,Region\nm,T4,1,4,16,1,0.5,r\n"
    )
    for words, file in (
        ("policy {}", policy),
        ("price slow catalogue={}", prices),
        ("add machine=m catalogue={}", prices),
    ):
        refusals = []
        for path in (file, absent := file.with_stem("absent")):
            with pytest.raises(ServiceError) as refused:
                client.start_whatif(EPOCH, {"name": "filed", "changes": [words.format(path)]})
            refusals.append((refused.value.status, str(refused.value).replace(absent.stem, file.stem)))
        assert refusals[0] == refusals[1] and refusals[0][0] == 422
    (scenarios := tmp_path / "scenarios.yaml").write_text(
        "changes: [policy policy.yaml, price slow catalogue=prices.csv]"
    )
    assert client.whatif(EPOCH, scenarios, work_limit=1).scenarios[1].plan.score == 9.5  # 8 on the T4, 1.5 on the A100


def test_a_cancelled_one_keeps_what_it_has(service, client, hard):
    run = client.start_whatif(hard, "remove 2", time_limit=600)
    under_way(service, run)
    assert client.cancel(run).state == "cancelled"
    assert client.check(hard, client.result(run).scenarios[0].plan).valid


def test_openapi_describes_the_body(service):
    document = service.client.get("/openapi.json").json()
    schema = document["paths"]["/v1/runs/whatif"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    fits = Draft202012Validator(schema | {"components": document["components"]}).is_valid
    assert fits({"scenarios": ["demand x2", {"changes": ["price x2", {"add": {"count": 2, "like": "fast"}}]}]})
    assert fits({"instance": EPOCH, "scenarios": [{"name": "dear", "changes": "price x2"}]})
    every = "add 2 fast; remove 1; lose slow; price x2; risk 0.1; demand x2; quota a max=1; policy weights.cost=2"
    assert fits({"scenarios": [parse_scenario(every).to_document()]})
    assert not fits({"scenarios": []})
    assert not fits({"scenarios": [{"changes": [{"grow": {}}]}]})
