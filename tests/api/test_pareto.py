import json
import re
from pathlib import Path

import pytest

from instances.reading import to_instance
from instances.writing import to_json
from optimizer import pareto
from tests.api.conftest import AT_THE_KNEE, TRADE, TRADE_POINTS, places, points, write

FIND = ("pareto", "trade.json", "--objectives", "cost,completion")
SAVED = ("pareto", "trade.json", "--front", "front.json")


@pytest.fixture(scope="module")
def front():
    return to_json(pareto(to_instance(TRADE), ["cost", "completion"], solver="exact", time_limit=60))


@pytest.fixture(autouse=True)
def saved(berth, front):
    write("trade.json", TRADE)
    Path("front.json").write_bytes(front)


def read(name):
    return json.loads(Path(name).read_text())


def test_it_writes_a_front_that_check_accepts(berth):
    ran = berth(*FIND, "--time-limit", 60, "--output", "new.json")
    assert ran.out.startswith("3 plans trade cost and completion.\nComplete: it is proved")
    assert "on the CPU" in ran.out
    assert "berth pareto trade.json --front new.json --pick" in ran.err
    assert points(read("new.json")) == TRADE_POINTS
    checked = berth("check", "trade.json", "new.json")
    assert (checked.code, checked.out[:27]) == (0, "The front is valid: 3 plans")


def test_the_table_and_the_plot_mark_the_knee_and_the_extremes(berth):
    out = berth(*SAVED).out
    assert re.findall(r"^ +(\d) +(\d+) +(\d+)  (.*)", out, re.MULTILINE) == [
        ("0", "6", "6", "least cost"),
        ("1", "7", "4", "knee"),
        ("2", "12", "3", "least completion"),
    ]
    drawn = [row.rstrip() for row in re.findall(r"\| ?(.*)", out)]
    assert [(row, len(line), line[-1]) for row, line in enumerate(drawn) if line] == [
        (0, 1, "E"),
        (8, 10, "K"),
        (12, 56, "E"),
    ]


@pytest.mark.parametrize(("gap", "words"), [(0.031201, "at most 3.13% better"), (None, "no bound")])
def test_it_says_how_far_the_true_front_can_be(berth, gap, words):
    write("front.json", read("front.json") | {"complete": False, "gap": gap})
    assert words in berth(*SAVED).out


@pytest.mark.parametrize(("which", "index"), [("knee", 1), ("cost", 0), ("completion", 2), ("2", 2)])
def test_a_point_of_a_saved_front_is_a_plan_that_check_accepts(berth, which, index):
    ran = berth(*SAVED, "--pick", which, "--output", "plan.json")
    assert f"Point {index}\n  2 of 2 pending jobs start" in ran.out
    assert read("plan.json") == read("front.json")["plans"][index]
    assert berth("check", "trade.json", "plan.json").code == 0


def test_json_is_the_front_or_the_plan_picked(berth):
    assert points(json.loads(berth(*SAVED, "--json", "--report", "front.html").out)) == TRADE_POINTS
    assert places(json.loads(berth(*SAVED, "--pick", "knee", "--output", "-").out)) == AT_THE_KNEE


def test_an_adopted_policy_makes_the_same_trade_in_every_command(berth):
    assert places(json.loads(berth("solve", "trade.json", "--json").out)) != AT_THE_KNEE
    assert "policy of point 1" in berth(*SAVED, "--adopt", "policy.yaml").err
    adopted = ("--policy", "policy.yaml")
    berth("solve", "trade.json", *adopted, "--output", "plan.json")
    assert places(read("plan.json")) == AT_THE_KNEE
    assert berth("check", "trade.json", "plan.json", *adopted).code == 0
    assert berth("check", "trade.json", "plan.json").code == 1
    assert berth("explain", "trade.json", "eager", "--plan", "plan.json", *adopted).code == 0
    assert f"scores {read('plan.json')['score']:.6g}" in berth("export", "trade.json", *adopted).err
    assert "--policy policy.yaml --front" in berth(*FIND, *adopted, "--solver", "exact", "-o", "new.json").err
    assert berth("check", "trade.json", "new.json", *adopted).code == 0


def test_a_front_with_a_false_figure_is_neither_valid_nor_picked_from(berth):
    front = read("front.json")
    front["plans"][1]["objectives"]["cost"] = 6.5
    write("front.json", front)
    checked, picked = berth("check", "trade.json", "front.json"), berth(*SAVED, "--pick", 1, "--output", "plan.json")
    assert (checked.code, picked.code) == (1, 2)
    assert "plans[1]: objectives.cost" in checked.out
    assert "front.json: plans[1]: objectives.cost" in picked.err
    assert not Path("plan.json").exists()


def test_a_number_beyond_the_front_just_found_still_shows_it(berth):
    ran = berth(*FIND, "--solver", "exact", "--pick", 7, "--output", "plan.json", "--report", "front.html")
    assert ran.code == 2
    assert "3 plans trade" in ran.out
    assert (Path("front.html").exists(), Path("plan.json").exists()) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (FIND[:2], "say what to trade"),
        ((*FIND[:3], "cost"), "a front needs 2 to 6"),
        ((*FIND[:3], "cost,cost"), "named twice"),
        ((*FIND[:3], "cost,completon"), 'did you mean "completion"?'),
        ((*FIND, "--solver", "nsga"), 'did you mean "nsga2"?'),
        ((*FIND, "--device", "tpu"), "unknown device"),
        ((*FIND, "--pick", "kne"), 'did you mean "knee"?'),
        ((*FIND, "--pick", "sla"), "names no point"),
        ((*FIND, "--pick", 2, "--max-plans", 2), "there is no point 2"),
        ((*FIND, "--report", "nowhere/front.html"), "cannot be written"),
        ((*FIND, "--adopt", "trade.json"), "is also the input"),
        ((*FIND, "--output", "a", "--report", "./a"), "--output and --report would both write"),
        ((*FIND, "--json", "--adopt", "-"), "--json and --adopt would both write"),
        ((*FIND, "--policy", "absent.yaml"), "absent.yaml"),
        ((*SAVED, "--pick", 3), "there is no point 3"),
        ((*SAVED, "--pick", 1, "--output", "front.json"), "is also the input"),
        ((*SAVED, "--max-plans", 2), "--max-plans is for finding a front"),
        ((*SAVED, "--objectives", "cost,sla"), "it trades cost,completion"),
        (("pareto", "epoch.json", "--front", "front.json"), "another instance"),
    ],
)
def test_bad_input_is_named_and_touches_no_file(berth, arguments, message):
    before = {file: file.read_bytes() for file in Path().iterdir()}
    ran = berth(*arguments)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


@pytest.mark.parametrize(("gap", "words"), [(0.03, "at most 3% better"), (0, "The bounds leave no room for a plan")])
def test_an_incomplete_front_says_how_far_off_it_can_be(berth, gap, words):
    write("front.json", {**read("front.json"), "complete": False, "gap": gap})
    assert words in berth(*SAVED).out
