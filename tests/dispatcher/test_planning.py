import pytest
from fastapi.testclient import TestClient

from api.http.app import create_app
from dispatcher import planning, remote
from dispatcher.planning import Planner
from instances.errors import InputError
from instances.importers.kubernetes.settings import Settings
from instances.reading import to_instance
from optimizer import solving
from tests.dispatcher.scripted import HANG_UP, SILENCE, in_turn, scripted

NODES = [{"name": "box", "gpus": 1, "price": 3}]
SMALL = to_instance({"nodes": NODES, "jobs": [{"name": "a", "gpus": 1}]})
BUSY = {"name": "busy", "gpus": 1, "running": {"replicas": [{"node": "box"}]}}
OVERSPENT = to_instance({"nodes": NODES, "jobs": [BUSY], "policy": {"limits": {"spend": 2}}})


def placed(plan):
    return [placement.job for placement in plan.placements]


def test_the_real_service_plans_even_when_a_limit_cannot_be_met():
    fallbacks = []

    def relay(request):
        answer = service.post(request.path, content=request.body)
        return answer.status_code, answer.content

    with TestClient(create_app()) as service, scripted(relay) as server:
        service.post("/v1/solve", json=SMALL.to_document())  # which waits until it is warm
        planner = Planner(server.address, Settings(), lambda: fallbacks.append(1))
        assert placed(planner.plan(SMALL)) == ["a"]
        assert planner.plan(OVERSPENT).unmet_limits
    assert (len(server.requests), fallbacks) == (2, [])


def overfilled():
    roomy = to_instance({"nodes": [{"name": "elsewhere", "gpus": 1}], "jobs": [{"name": "a", "gpus": 1}]})
    return 200, solving.solve(roomy, solver="greedy").to_document()


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda: HANG_UP, "closed"),
        (lambda: SILENCE, "no answer in"),
        (lambda: (503, {"detail": "loading"}), "503: loading"),
        (lambda: (200, b"<html>"), "not with a JSON object"),
        (lambda: (200, {"hello": 1}), "not a plan"),
        (overfilled, "fails the check"),
    ],
)
def test_a_server_that_is_down_slow_or_wrong_is_left_alone_for_a_while(answer, words, caplog, monkeypatch):
    monkeypatch.setattr(remote, "GRACE_SECONDS", 0.1 if "no answer" in words else 60)
    fallbacks = []
    with scripted(in_turn(answer())) as server:
        planner = Planner(server.address, Settings(), lambda: fallbacks.append(1))
        assert placed(planner.plan(SMALL)) == placed(planner.plan(SMALL)) == ["a"]
    assert (len(server.requests), len(fallbacks)) == (1, 2)
    assert words in caplog.text


def test_and_is_then_tried_again(monkeypatch):
    monkeypatch.setattr(planning, "_FIRST_REST", 0.0)
    fallbacks = []
    with scripted(in_turn(HANG_UP, (200, solving.solve(SMALL).to_document()))) as server:
        planner = Planner(server.address, Settings(), lambda: fallbacks.append(1))
        assert placed(planner.plan(SMALL)) == placed(planner.plan(SMALL)) == ["a"]
    assert (len(server.requests), len(fallbacks)) == (2, 1)


def test_an_unmet_limit_is_told_once_and_stops_nothing(caplog):
    planner = Planner(None, Settings())
    assert all(planner.plan(OVERSPENT).unmet_limits for _ in range(2))
    assert caplog.text.count("spend is 3") == 1


def test_jobs_that_have_been_waiting_add_nothing_to_the_time_limit(monkeypatch):
    calls, solve = [], solving.solve
    monkeypatch.setattr(solving, "solve", lambda instance, **given: calls.append(given) or solve(SMALL))
    planner = Planner(None, Settings())
    jobs = [{"name": f"job-{number}", "gpus": 1} for number in range(2001)]
    first, _ = (planner.plan(to_instance({"nodes": NODES, "jobs": queue})) for queue in (jobs[1:], jobs))
    assert calls[1]["time_limit"] < calls[0]["time_limit"] / 2
    assert calls[1]["previous"] is first


@pytest.mark.parametrize("address", ["solver:8080", "ftp://solver", "http://", "http://solver:x", "http://a b"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(InputError, match="--server"):
        Planner(address, Settings())
