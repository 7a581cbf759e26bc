import asyncio
import gzip

import pytest

from api.http.keeper import Keeper
from api.http.policies.known import KnownPolicies
from api.http.settings import Settings
from instances.store import StoreError
from tests.support.policies import EPOCH, HASTY, node_of
from tests.support.service import serving


def test_history_says_who_changed_what_and_a_lost_update_is_refused(service):
    client, path = service.client, "/v1/policies/history"
    assert client.put(path, json={"policy": HASTY, "expected_version": 0}).json()["version"] == 1
    client.put(path, json={"policy": "weights: {completion: 2}\nwait: 2h", "note": "calmer"}).raise_for_status()
    assert client.put(path, json={"policy": {}, "expected_version": 1}).status_code == 409
    assert client.post(f"{path}/rollback", json={"version": 1, "expected_version": 1}).status_code == 409
    assert client.post(f"{path}/rollback", json={"version": 9}).status_code == 404
    assert client.post(f"{path}/rollback", json={"version": 1}).json()["policy"] == HASTY
    page = client.get(f"{path}/versions", params={"before": 3, "limit": 1}).json()
    (second,) = page["versions"]
    assert (second["by"], second["note"], page["next"]) == ("local", "calmer", "2")
    assert second["differences"] == [
        {"field": "wait", "before": None, "after": 7200},
        {"field": "weights.completion", "before": 100, "after": 2},
    ]
    assert client.get("/v1/policy-changes").json()["changes"][0]["action"] == "roll_back"


@pytest.mark.parametrize(
    ("name", "body", "status", "words"),
    [
        ("bad", b'{"policy": {"weights": {"cots": 1}}}', 422, "policy: weights.cots"),
        ("bad", b'{"policy": {"nodes": []}}', 422, "is an instance"),
        ("bad", b'{"policy": "a: ["}', 422, "policy"),
        ("bad", b'{"policy": null}', 422, "policy"),
        ("bad", b'{"policy": {}, "note": "a\\u0000"}', 422, "note"),
        ("bad", b"{}", 422, "policy"),
        ("bad", b"[]", 422, ""),
        ("bad", gzip.compress(b"{}", mtime=0), 422, "gzipped"),
        pytest.param("bad", b" " * 20_000, 413, "larger", id="large"),
        ("active", b'{"policy": {}}', 422, "is kept"),
    ],
)
def test_a_bad_policy_is_refused_and_not_kept(service, name, body, status, words):
    answer = service.client.put(f"/v1/policies/{name}", content=body)
    assert (answer.status_code, words in answer.json()["detail"]) == (status, True), answer.text
    assert service.client.get(f"/v1/policies/{name}").status_code == 404


def test_a_solve_is_under_the_policy_that_it_names(service):
    client = service.client

    def solved(policy):
        answer = client.post("/v1/solve", params={"policy": policy}, json=EPOCH)
        return node_of(answer.json()), client.get(f"/v1/epochs/{answer.headers['Berth-Epoch']}").json()["policy"]

    client.put("/v1/policies/named", json={"policy": HASTY})
    assert client.put("/v1/active-policy", json={"name": "absent"}).status_code == 404
    client.put("/v1/active-policy", json={"name": "named"})
    assert solved("active") == ("fast", "named@1")
    client.put("/v1/policies/named", json={"policy": {}})
    assert (solved("active"), solved("named@1")) == (("slow", "named@2"), ("fast", "named@1"))
    assert client.delete("/v1/active-policy").json() == {"active": None}
    assert solved("active") == ("slow", None)
    assert {client.post("/v1/solve", params={"policy": bad}, json=EPOCH).status_code for bad in ("no", "@")} == {422}


def test_a_preview_is_a_run(service):
    client = service.client
    epoch = client.post("/v1/solve", json=EPOCH).headers["Berth-Epoch"]
    assert client.post("/v1/runs/preview", json={"policy": HASTY, "seconds": 1e9}).status_code == 422
    where = client.post("/v1/runs/preview", json={"policy": HASTY, "epochs": 1, "seconds": 20}).headers["Location"]
    assert client.get(where, params={"wait": 60}).json()["state"] == "done"
    (compared,) = client.get(f"{where}/result").json()["epochs"]
    assert (compared["epoch"], compared["verdict"]) == (epoch, "beyond_gap")


def test_what_was_known_outlives_the_store(tmp_path):
    async def lose_the_store():
        keeper = Keeper(Settings(data=tmp_path))
        await keeper.start()
        async with KnownPolicies(keeper) as known:
            await known.change(lambda store: store.policies.put("kept", HASTY, "ann"))
            await known.change(lambda store: store.policies.activate("kept", "ann"))
            await keeper.close()
            with pytest.raises(StoreError):
                await known.find("unheard-of")
            return [await known.find(*each) for each in (("active",), ("kept",), ("kept", 1))]

    assert [each.policy for each in asyncio.run(lose_the_store())] == [HASTY] * 3


def test_a_preview_cuts_its_default_time_to_the_limit_and_refuses_more():
    with serving("--workers=1", "--max-time-limit=0.5") as served:
        served.until(lambda: "Berth-Epoch" in served.client.post("/v1/solve", json=EPOCH).headers)
        asked = {"policy": {"weights": {"cost": 3}}}
        refused = served.client.post("/v1/runs/preview", json=asked | {"seconds": 1})
        assert refused.status_code == 422 and "allows 0.5" in refused.json()["detail"]
        run = served.client.get(served.client.post("/v1/runs/preview", json=asked).headers["Location"] + "?wait=60")
        assert (run.json()["state"], run.json()["settings"]["seconds"]) == ("done", 0.25)
