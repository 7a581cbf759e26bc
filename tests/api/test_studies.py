"""`berth whatif sweep`, `size` and `worth`."""

import csv
import json
from pathlib import Path

import pytest

from instances.errors import InputError
from optimizer.whatif.grids import grid

EPOCH = {
    "nodes": [{"name": "box", "gpus": 1, "gpu_type": "T4", "price": 2}],
    "jobs": [{"name": "job", "count": 3, "gpus": 1, "runtime": "1h"}],
}
PRICES = """machine_type,gpu,gpus,vcpus,ram_gb,region,usd_hour,usd_hour_spot
=single,t4,1,4,16,north,1.5,0.5
<b>double,t4,2,8,32,north,2.5,2
"""


@pytest.fixture
def study(berth):
    Path("epoch.json").write_text(json.dumps(EPOCH))
    Path("prices.csv").write_text(PRICES)
    return lambda name, *words: berth("whatif", name, "epoch.json", "--workers", "1", "--csv", "out.csv", *words)


def columns(*names):
    with Path("out.csv").open(newline="") as file:
        return [tuple(row[name] for name in names) for row in csv.DictReader(file)]


def test_a_change_that_cannot_be_made_is_told_by_its_line(study, berth):
    Path("s.yaml").write_text("name: x\nchanges:\n  - demand x2\n  - lose zone=nowhere\n")
    assert "s.yaml: line 4: " in berth("whatif", "epoch.json", "s.yaml").err


def test_a_grid_has_every_combination():
    axes, points = grid(["demand x{1..1.2..0.1}", "{,lose zone=a}", "price x2"])
    assert axes == ["demand x{}", "change"]
    assert [values for values, _ in points] == [(x, y) for x in ("1", "1.1", "1.2") for y in ("", "lose zone=a")]
    assert [len(scenario.changes) for _, scenario in points[:2]] == [2, 3]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("add 1 box", "needs choices"),
        ("add {1,2 box", "don't pair up"),
        ("add {} box", "no choices"),
        ("add {4..1} box", "must rise"),
        ("add {1..200} box; demand x{1..200}", "40,000 points"),
        ("ad {1,2} box", "unknown change"),
    ],
)
def test_a_bad_grid_is_refused(change, words):
    with pytest.raises(InputError, match=words):
        grid([change])


def test_a_sweep_of_plans_and_the_same_resumed(study):
    words = ["--vary", "add {0..2} box", "--vary", "price x{1,2}", "--resume", "saved", "--json"]
    first = study("sweep", *words, "--report", "out.html")
    expected = [(str(n), str(x), str(2 - n), str(6 * x)) for n in range(3) for x in (1, 2)]
    assert columns("add {} box", "price x{}", "jobs_waiting", "cost") == expected
    saved = {path: path.stat().st_mtime_ns for path in Path("saved").iterdir()}
    assert study("sweep", *words).out == first.out
    assert saved == {path: path.stat().st_mtime_ns for path in Path("saved").iterdir()}
    assert len(saved) == 6
    assert json.loads(first.out)["scenarios"][0]["name"] == "base"
    assert "Solved 6 points" in Path("out.html").read_text()


def test_a_sweep_of_replays(study):
    done = study("sweep", "--vary", "{,add 2 box}", "--replay", "--scheduler", "bin-packing", "--seeds", "2")
    # One after another on one node, or all at once on three: three node-hours either way.
    assert columns("change", "bill", "waiting_mean") == [("", "6", "3600"), ("add 2 box", "6", "0")]
    assert "Replayed 2 points" in done.out


def test_a_sweep_warns_of_arrivals_only_if_it_does_not_replay(study):
    Path("epoch.json").write_text(json.dumps(EPOCH | {"jobs": [{"name": "late", "gpus": 1, "arrives": "1h"}]}))
    assert "only in a replay" in study("sweep", "--vary", "{,add 1 box}").err
    assert "only in a replay" not in study("sweep", "--vary", "{,add 1 box}", "--replay").err


def test_sizing_writes_an_instance_in_which_nothing_waits(study, berth):
    done = study("size", "--prices", "prices.csv", "--save", "sized.json", "--report", "out.html")
    assert "With 1 more machine, for 2.50 an hour" in done.out
    assert "<b>double" not in Path("out.html").read_text()
    assert not json.loads(berth("solve", "sized.json", "--json").out)["waiting"]
    study("size", "--prices", "prices.csv", "--terms", "on-demand,spot")
    assert columns("offer", "count", "status") == [("'=single-spot", "2", "optimal")]


def test_an_unreachable_target_is_exit_1(study):
    done = study("size", "--prices", "prices.csv", "--machine", "=*", "--most", "1")
    assert (done.code, columns("status")) == (1, [("unreachable",)])
    assert "No mix can meet" in done.out


def test_worth_stands_beside_the_price(study):
    done = study("worth", "--report", "out.html")
    assert columns("gpu_type", "price", "worth", "certainty") == [("T4", "2", "101", "proved")]
    assert "starts 1 more job" in done.out


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["sweep", "--vary", "add {0,1} crate"], "crate"),
        (["sweep", "--vary", "add {0,1} box", "--seeds", "2"], "--seeds needs --replay"),
        (["size", "--prices", "prices.csv", "--machine", "a2-*"], "no machine like"),
        (["size", "--prices", "prices.csv", "--terms", "3y"], "no 3y price"),
        (["size", "--prices", "prices.csv", "--save", "epoch.json"], "also the input"),
        (["worth", "--resume", "epoch.json"], "as a folder"),
    ],
)
def test_what_matches_nothing_is_an_error(study, words, complaint):
    done = study(*words)
    assert (done.code, complaint in done.err) == (2, True)
