import json
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from api.cli import main
from tests.support.service import BERTH, serving

__all__ = ["BERTH", "serving"]

EPOCH = {
    "gpu_types": {"A100": {"speed": 2}, "T4": {}},
    "nodes": [
        {"name": "fast", "gpus": 1, "gpu_type": "A100", "price": 3},
        {"name": "slow", "gpus": 1, "gpu_type": "T4", "price": 2},
    ],
    "jobs": [
        {"name": "render", "gpus": 1, "runtime": "1h"},
        {"name": "tune", "gpus": 1, "runtime": "8h"},
        {"name": "giant", "gpus": 2},
    ],
}
BEST_PLACES = {"render": "slow", "tune": "fast"}
BEST_SCORE = 19  # 12 + 2 in money, and 4 + 1 hours

TRADE = {
    "nodes": [
        {"name": "fast", "gpus": 2, "gpu_type": "A100", "price": 8},
        {"name": "slow", "gpus": 2, "gpu_type": "T4", "price": 2, "spot": True},
    ],
    "jobs": [
        {"name": "eager", "gpus": 1, "runtime": {"A100": "1h", "T4": "3h"}},
        {"name": "calm", "gpus": 1, "runtime": {"A100": "2h", "T4": "3h"}},
    ],
    "policy": {"idle": 0, "weights": {"completion": 0.01}},
}
TRADE_POINTS = [(6, 6), (7, 4), (12, 3)]  # cost and completion with neither job on the A100s, with eager, and with both
AT_THE_KNEE = {"eager": "fast", "calm": "slow"}

TWINS = {"nodes": [{"name": "twin", "count": 4, "gpus": 1}], "jobs": [{"name": "job", "gpus": 1}]}
ON_THE_THIRD_TWIN = {
    "placements": [{"job": "job", "replicas": [{"node": "twin-2", "gpus": [0]}]}],
    "objectives": {},
    "score": 0,
}

OVER_ITS_LIMIT = {
    "nodes": [{"name": "box", "gpus": 1, "price": 3}],
    "jobs": [{"name": "busy", "gpus": 1, "running": {"replicas": [{"node": "box"}]}}],
    "policy": {"limits": {"spend": 2}},
}


def places(plan):
    return {entry["job"]: entry["replicas"][0]["node"] for entry in plan["placements"]}


def points(front):
    return [tuple(round(plan["objectives"][name], 6) for name in front["objectives"]) for plan in front["plans"]]


def write(name, document):
    Path(name).write_text(json.dumps(document))
    return str(name)


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def berth(tmp_path, monkeypatch, capfd):
    """The command, in this process so that the solvers load once, and in a folder that holds `epoch.json`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    write("epoch.json", EPOCH)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["berth", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code, *capfd.readouterr())

    return run
