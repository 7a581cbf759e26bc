import json
import threading
from unittest.mock import patch

import pytest

from formulations.checker import check, check_front
from optimizer import ServiceError, pareto
from tests.api.conftest import (
    BEST_PLACES,
    BEST_SCORE,
    EPOCH,
    ON_THE_THIRD_TWIN,
    OVER_ITS_LIMIT,
    TRADE,
    TRADE_POINTS,
    TWINS,
    places,
    points,
)
from tests.api.runs.conftest import ENDLESS, under_way

TOO_FINE = {
    "nodes": [{"name": "a", "resources": {"licence": "9E"}}],
    "jobs": [{"name": "x", "resources": {"licence": "1m"}}, {"name": "y", "resources": {"licence": "9E"}}],
}


def test_a_solve_run_makes_an_epoch(service, client, label):
    answer = service.client.post("/v1/runs/solve", params={"label": label}, json=EPOCH)
    assert answer.status_code == 202
    assert answer.json()["state"] in ("queued", "running")

    run = service.client.get(answer.headers["Location"], params={"wait": 60}).json()
    assert (run["state"], run["by"], run["label"], run["error"]) == ("done", "local", label, None)
    assert run["created"] <= run["started"] <= run["ended"]
    epoch = client.epoch(run["entry"])
    assert (epoch.plan, epoch.instance, epoch.label) == (run["result"], run["instance"], label)
    assert epoch.outcome.score == pytest.approx(BEST_SCORE)
    assert places(service.client.get(f"/v1/runs/{run['id']}/result").json()) == BEST_PLACES
    assert [each.id for each in client.runs(label=label, kind="solve", state="done")] == [run["id"]]
    assert not list(client.runs(label=label, state="failed"))


def test_a_pareto_run_of_a_stored_instance_makes_a_front(client, label):
    run = client.wait(client.start_pareto(client.upload(TRADE), ["cost", "completion"], label=label))
    assert run.settings["objectives"] == ["cost", "completion"]
    assert sorted(points(client.result(run).to_document())) == TRADE_POINTS
    [entry] = client.fronts(label=label)
    assert (entry.id, entry.front, entry.points, entry.complete) == (run.entry, run.result, 3, True)


def test_a_run_starts_from_the_previous_plan(client):
    run = client.start_solve(TWINS, previous=ON_THE_THIRD_TWIN)
    assert places(client.result(run).to_document()) == {"job": "twin-2"}


@pytest.mark.parametrize(
    ("route", "query", "body", "words"),
    [
        ("solve", {}, {"jobs": [{"name": "train", "gpus": 1.5}]}, 'jobs[0] "train": gpus'),
        ("solve", {}, {"instance": EPOCH, "previous": {"placements": 3}}, "previous: placements"),
        ("solve", {}, TOO_FINE, "licence"),
        ("solve", {"solver": "greed"}, EPOCH, 'did you mean "greedy"'),
        ("solve", {"solver": "milp:nonesuch"}, EPOCH, "PuLP has no solver"),
        ("solve", {"time_limit": 1e6}, EPOCH, "time_limit"),
        ("solve", {"keep": "false"}, EPOCH, "keep: unknown parameter"),
        ("solve", {"policy": "nonesuch"}, EPOCH, "nonesuch"),
        ("solve", {"label": "two\nlines"}, EPOCH, "label: must be one line"),
        ("pareto", {"objectives": "cost"}, EPOCH, "objectives"),
        ("pareto", {"objectives": "cost,completion", "solver": "greedy"}, EPOCH, "unknown solver"),
    ],
)
def test_bad_input_makes_no_run(service, client, label, route, query, body, words):
    answer = service.client.post(f"/v1/runs/{route}", params={"label": label} | query, content=json.dumps(body))
    assert answer.status_code == 422
    assert words in answer.json()["detail"]
    assert not list(client.runs(label=label))


def test_a_cancelled_solve_keeps_its_best_so_far(service, client, hard):
    run = client.start_solve(hard, solver="search", **ENDLESS)
    seen = under_way(service, run)
    early = service.client.get(f"/v1/runs/{run.id}/result")
    assert (early.status_code, early.json()["code"]) == (409, "not_ended")
    assert service.client.get(f"/v1/runs/{run.id}", params={"wait": 0.05}).json()["ended"] is None

    ended = client.cancel(run)
    plan = client.result(run)
    assert (ended.state, client.epoch(ended.entry).plan) == ("cancelled", ended.result)
    assert check(hard, plan).valid
    assert plan.objectives["waiting"] <= seen["progress"]["waiting"] + 1e-6
    assert client.cancel(run) == ended


def test_a_cancelled_front_keeps_its_points(service, client, hard):
    run, seen = client.start_pareto(hard, "cost,completion,fragmentation", max_plans=5, **ENDLESS), []

    def cancel_once_it_has_a_point(now):
        seen.append(now.progress)
        if now.progress.get("points"):
            client.cancel(now)

    assert client.wait(run, cancel_once_it_has_a_point).state == "cancelled"
    assert seen[-1].keys() == {"seconds", "points", "complete"}
    front = client.result(run)
    assert not front.complete and check_front(hard, front).valid


def test_a_stopped_front_is_written_for_no_longer_than_it_may(hard):
    def stopped(**arguments):
        stop = threading.Event()
        watch = lambda progress: progress.points >= 20 and stop.set()  # noqa: E731
        return pareto(hard, "cost,completion,fragmentation", stop=stop, on_progress=watch, **ENDLESS, **arguments)

    with patch("optimizer.fronts.finding._GRACE", 0):
        assert len(stopped(stop_within=0).plans) == 1 < len(stopped().plans)


def test_limits_that_cannot_be_met_fail_a_run_and_leave_the_nearest_plan(service, client):
    run = client.wait(client.start_solve(OVER_ITS_LIMIT))
    assert (run.state, run.entry) == ("failed", None)
    assert service.client.get(f"/v1/runs/{run.id}/result").json()["code"] == "no_result"
    with pytest.raises(ServiceError, match=r"policy\.limits") as raised:
        client.result(run)
    assert raised.value.plan.unmet_limits[0].name == "spend"


@pytest.mark.parametrize(("method", "tail"), [("GET", ""), ("GET", "/result"), ("POST", "/cancel")])
def test_an_unknown_run(service, method, tail):
    answer = service.client.request(method, f"/v1/runs/nonesuch{tail}")
    assert (answer.status_code, answer.json()["code"]) == (404, "not_found")
