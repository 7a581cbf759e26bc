"""Runs through a killed server, a shutdown, a second replica and a lost database."""

from contextlib import closing

import pytest

from formulations.checker import check
from instances.reading import parse_plan
from instances.store import Store
from optimizer import Client, ServiceError
from tests.api.conftest import BEST_PLACES, EPOCH, places
from tests.api.runs.conftest import ENDLESS, once, under_way
from tests.support.service import serving

SMALL = ("--workers=1", "--queue=1")  # one run at a time, and one that waits


def test_a_full_queue_a_kill_and_a_shutdown(tmp_path, hard):
    flags = ("--data", tmp_path, *SMALL)
    with serving(*flags) as first, Client(first.url, retry_for=0) as client:
        finished = client.wait(client.start_solve(EPOCH))
        under_way(first, running := client.start_solve(hard, solver="search", **ENDLESS))
        withdrawn = client.start_solve(EPOCH)
        with pytest.raises(ServiceError) as refused:
            client.start_solve(EPOCH, label="refused")
        assert (refused.value.status, list(client.runs(label="refused"))) == (429, [])
        assert places(client.solve(EPOCH).to_document()) == BEST_PLACES

        withdrawn = client.cancel(withdrawn)
        assert (withdrawn.state, withdrawn.started, withdrawn.result) == ("cancelled", None, None)
        queued = client.start_solve(EPOCH)
        first.process.kill()
        first.process.wait()

    with serving(*flags, ready=False) as second, Client(second.url) as client:
        states = {run.id: run.state for run in client.runs()}
        assert states == {finished.id: "done", withdrawn.id: "cancelled"} | dict.fromkeys(
            [running.id, queued.id], "interrupted"
        )
        assert client.run(finished) == finished
        assert places(client.result(finished).to_document()) == BEST_PLACES
        with pytest.raises(ServiceError, match="its server stopped"):
            client.result(running)

        under_way(second, again := client.start_solve(running.instance, solver="search", **ENDLESS))
        with closing(Store.open(data=tmp_path)) as store:
            assert store.runs.interrupt_orphans() == []
            second.process.terminate()
            assert second.process.wait(60) == 0
            ended = store.runs.get(again.id)
            assert (ended.state, ended.error) == ("interrupted", "the service was shut down")
            assert check(hard, parse_plan(store.documents.get("plan", ended.result))).valid


def test_two_replicas_and_a_database_that_goes_away(postgres, postgres_url, hard):
    flags = ("--database", postgres_url, *SMALL)
    with (
        serving(*flags) as owner,
        serving(*flags, ready=False) as other,
        Client(owner.url) as own,
        Client(other.url) as far,
    ):

        def start():
            under_way(other, run := own.start_solve(hard, solver="search", **ENDLESS))
            return run

        run = far.cancel(start())
        assert run.state == "cancelled" and check(hard, far.result(run)).valid

        run = start()
        with postgres.stopped():
            assert owner.client.post(f"/v1/runs/{run.id}/cancel?wait=0").status_code == 200
            assert once(owner, run, lambda now: now["progress"].get("keeping"))["ended"] is None
            held = owner.client.get(f"/v1/runs/{run.id}/result")
            assert held.headers["Berth-Kept"] == "false"
            assert owner.client.post("/v1/runs/solve", json=EPOCH).json()["code"] == "store_unavailable"
        ended = once(other, run, lambda now: now["ended"])
        assert (ended["state"], "keeping" in ended["progress"]) == ("cancelled", False)
        assert far.plan(far.epoch(ended["entry"]).plan) == parse_plan(held.content)

        run = start()
        owner.process.kill()
        owner.process.wait()
        assert far.wait(run).state == "interrupted"
        assert [each.state for each in far.runs()] == ["interrupted", "cancelled", "cancelled"]
