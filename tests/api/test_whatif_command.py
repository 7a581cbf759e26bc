import csv
import json
import shlex
from pathlib import Path

import pytest

from instances.reading import to_instance
from instances.store import Document, pack
from instances.writing import to_json
from tests.api.conftest import EPOCH, OVER_ITS_LIMIT, TWINS, write
from tests.api.test_manual import ROOT, blocks
from tests.support.stores import epoch

QUICK = ("--solver", "search", "--work-limit", 0.02, "--workers", 1)


def compared(berth, *arguments):
    ran = berth("whatif", *arguments, *QUICK, "--json")
    assert ran.code == 0, ran.err
    return json.loads(ran.out)["scenarios"]


def test_files_are_told_apart_by_content_and_each_saved_plan_passes_the_check(berth):
    write("a.json", {"scenarios": [{"name": "../dear", "price": "x2"}, {"changes": ["remove fast"]}]})
    write("b.json", TWINS)
    flags = ("--scenario", "demand 2", "--price", "-50%", "--add", "1 fast gpus=2", "--save", "saved")
    scenarios = compared(berth, "epoch.json", "a.json", "b.json", *flags)
    assert [(each["name"], each["hourly_price"]) for each in scenarios] == [
        ("base", 5),
        ("../dear", 10),
        ("remove fast", 2),
        ("b", 0),
        ("demand 2", 5),
        ("add 1 fast gpus=2; price -50%", 4),
    ]
    plans = sorted(Path("saved").glob("*.plan.json"))
    assert [json.loads(plan.read_text()) for plan in plans] == [each["plan"] for each in scenarios]
    assert [berth("check", str(plan).replace(".plan", ""), plan).code for plan in plans] == [0] * 6


def test_the_jobs_that_fare_differently_are_written_as_a_sheet(berth):
    compared(berth, "epoch.json", "--price", "4 slow", "--jobs-csv", "jobs.csv")
    [row] = csv.DictReader(Path("jobs.csv").read_text().splitlines())
    assert (row["scenario"], row["job"], row["after_nodes"]) == ("price 4 slow", "render", "slow")
    assert (row["before_cost"], row["after_cost"]) == ("2", "4")


def test_unmet_limits_are_printed_like_any_result(berth):
    ran = berth("whatif", write("over.json", OVER_ITS_LIMIT), "--price", "1", *QUICK)
    assert ran.code == 0
    assert "Better: it meets its limits" in ran.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["epoch.json", "--remove", "fats"], 'no node is called "fats"; did you mean "fast"?'),
        (["epoch.json", "--add", "1 fast prize=2"], '--add "1 fast prize=2": prize: unknown field'),
        (["epoch.json", "--scenario", "absent.yaml"], "absent.yaml: cannot be read"),
        (["epoch.json", "--time-limit", 1, "--work-limit", 1], "not both"),
        (["epoch.json", "--output", "epoch.json"], "is also the input"),
        (["epoch.json", "--save", "epoch.json"], "it is a file"),
        (["latest", "--data", "nowhere"], "nowhere: holds no store"),
    ],
)
def test_bad_input(berth, arguments, message):
    ran = berth("whatif", *arguments, "--workers", 1)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert [each.name for each in Path().iterdir()] == ["epoch.json"]


def test_epochs_come_from_the_store(berth, store, place):
    flag = ("--data", place["data"]) if "data" in place else ("--database", place["url"])
    assert "the store has no epoch" in berth("whatif", "latest", *flag).err
    saved = [
        epoch(instance=Document("instance", each.digest, pack(to_json(each))))
        for each in map(to_instance, (TWINS, EPOCH))
    ]
    for each in saved:
        store.epochs.add(*each)
    scenarios = compared(berth, "latest", saved[0][0].id, *flag)
    assert [each["plan"]["instance"] for each in scenarios] == [saved[1][0].instance, saved[0][0].instance]


def test_the_manuals_examples(berth):
    Path("instances").symlink_to(ROOT / "instances")
    Path("scenarios.yaml").write_text(blocks("docs/whatif.md", "yaml")[0])
    for line in blocks("docs/whatif.md", "sh")[0].splitlines():
        assert len(compared(berth, *shlex.split(line)[2:])) > 1
    assert compared(berth, "instances/samples/quickstart.yaml", "scenarios.yaml")[3]["plan"]["waiting"]
