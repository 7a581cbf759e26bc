"""`berth learn`, and `--learned` on the commands and the service."""

import json
from pathlib import Path

import pytest

from api.http.bodies import SolveRequest
from api.http.pool.context import Context
from api.http.pool.opening import Asked, opened
from instances.reading import parse
from optimizer import learn_runtimes, load, load_model, with_predictions
from tests.api.conftest import EPOCH, places, write
from tests.support.history import history_csv

UNTOLD = EPOCH | {"jobs": [{"name": "quick", "gpus": 1, "user": "ada"}, {"name": "long", "gpus": 1, "user": "bo"}]}
LEARNED = ("--learned", "model.json")


@pytest.fixture
def learning(berth):
    Path("past.csv").write_text(history_csv())
    write("epoch.json", UNTOLD)
    return berth("learn", "past.csv", "--output", "model.json")


def test_learn_compares_itself_with_simple_guesses(learning):
    assert learning.code == 0
    for words in ("300 finished jobs", "On the newest 60 jobs", "the user's median", "one median for all"):
        assert words in learning.out
    assert load_model("model.json").to_document() == learn_runtimes("past.csv").to_document()


def test_nonsense_counts_in_neither_the_span_nor_the_trial(berth, learning, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    Path("past.csv").write_text(history_csv() + "".join(f"\nstuck-{n},bo,{290 * 3600},1e9,1" for n in range(30)))
    told = berth("learn", "past.csv").out
    for words in ("Left out 30 jobs", "which span 12d", "On the newest 60 jobs", "the user's median"):
        assert words in told


def test_a_plan_made_with_a_model_is_checked_with_it(berth, learning):
    ran = berth("solve", "epoch.json", *LEARNED, "--work-limit", 0.1, "--output", "plan.json")
    assert 'Run times are predicted for 2 jobs: "quick", "long".' in ran.out
    assert places(json.loads(Path("plan.json").read_text())) == {"quick": "slow", "long": "fast"}
    assert berth("check", "epoch.json", "plan.json", *LEARNED).code == 0
    assert berth("check", "epoch.json", "plan.json").code == 1
    told = berth("explain", "epoch.json", "long", "--plan", "plan.json", *LEARNED, "--work-limit", 0.1)
    assert "by its upper run time" in " ".join(told.out.split())


def test_fronts_and_comparisons_take_a_model(berth, learning):
    digest = with_predictions(load("epoch.json"), load_model("model.json")).digest
    ran = berth("pareto", "epoch.json", "--objectives=cost,completion", "--work-limit=0.1", *LEARNED, "--json")
    assert {plan["instance"] for plan in json.loads(ran.out)["plans"]} == {digest}
    ran = berth("whatif", "epoch.json", "--add=1 fast", "--solver=greedy", "--workers=1", *LEARNED, "--json")
    assert json.loads(ran.out)["scenarios"][0]["plan"]["instance"] == digest
    assert "predicted for 2 jobs" in ran.err


def test_too_little_history_gives_a_message_and_the_defaults(berth, learning):
    Path("past.csv").write_text(history_csv(5))
    assert "Nothing was learned" in berth("learn", "past.csv", "--output", "model.json").out
    ran = berth("solve", "epoch.json", *LEARNED, "--solver", "greedy", "--json")
    assert json.loads(ran.out)["instance"] == load("epoch.json").digest
    assert "predicts no run time for 2 jobs" in ran.err


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (("solve", "epoch.json", "--learned", "epoch.json"), "epoch.json"),
        (("solve", "epoch.json", *LEARNED, "--output", "model.json"), "would be lost"),
        (("serve", "--learned", "absent.json", "--data", "store"), "absent.json"),
        (("learn", "past.csv", "--quantile", "90"), "quantile: must be from 0.5"),
    ],
)
def test_bad_input(berth, learning, command, words):
    ran = berth(*command)
    assert (ran.code, words in ran.err) == (2, True)


def test_the_service_keeps_the_instance_as_it_was_solved(learning):
    context = Context(lambda *_: None, started=0, rescue=False, followed=False, max_unpacked_bytes=10**6)
    given = opened(
        context, Asked(Path("epoch.json").read_bytes(), learned=Path("model.json").read_bytes()), SolveRequest
    )
    assert parse(given.packed()).digest == given.request.instance.digest != load("epoch.json").digest


def test_a_service_without_a_model_says_so(service):
    answer = service.client.post("/v1/solve?learned=true", json=UNTOLD)
    assert (answer.status_code, "--learned" in answer.text) == (422, True)
