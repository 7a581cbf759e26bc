"""What the demo asks of its service, through the routes that any caller has."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx

from api.web.demo.series import epochs
from instances import samples

# Limits on work, not on time, so that a slow machine gets the same plans and fronts, only later.
_EPOCH_WORK = 0.2
_FRONT_WORK = 4
_POLL_SECONDS = 0.2
_POLICY = "everyday"
_VERSIONS = {
    "Berth's own weights": {"weights": {"cost": 1, "completion": 1}},
    "An hour sooner is worth 2": {"weights": {"cost": 1, "completion": 2}},
}


def fill(service: httpx.Client, on_first_epoch: Callable[[], None]) -> None:
    def post(path: str, instance: bytes, **query: Any) -> Any:
        return service.post(path, content=instance, params=query).raise_for_status().json()

    for name in samples.names():
        post("/v1/solve", samples.path(name).read_bytes(), label=f"sample: {name}", work_limit=1)
        if name == samples.names()[0]:
            on_first_epoch()
    trade = samples.path("tradeoff").read_bytes()
    runs = [
        post("/v1/runs/pareto", trade, label="sample: tradeoff", objectives="cost,completion", work_limit=_FRONT_WORK)
    ]
    for note, policy in _VERSIONS.items():
        service.put(f"/v1/policies/{_POLICY}", json={"policy": policy, "note": note}).raise_for_status()
    service.put("/v1/active-policy", json={"name": _POLICY}).raise_for_status()

    series, bodies = epochs(), []
    instance = next(series)
    with suppress(StopIteration):
        while True:
            bodies.append(json.dumps(instance).encode())
            label = f"generated cluster, step {len(bodies)}"
            instance = series.send(post("/v1/solve", bodies[-1], label=label, work_limit=_EPOCH_WORK, policy="active"))
    front = {"objectives": "cost,completion,locality", "work_limit": _FRONT_WORK, "max_plans": 100}
    runs.append(post("/v1/runs/pareto", bodies[3], label="generated cluster, step 4", policy="active", **front))
    for run in runs:
        while not service.get(f"/v1/runs/{run['id']}").raise_for_status().json().get("ended"):
            time.sleep(_POLL_SECONDS)
