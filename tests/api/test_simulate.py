"""`berth simulate`, and the reports of replays and what-ifs."""

import csv
import json
from pathlib import Path

import pytest
import yaml

from instances.reading import to_instance
from optimizer import Runner, compare_replays, simulate
from tests.api.conftest import write
from tests.api.test_report_page import page  # noqa: F401

NODE = {"cpu": 8, "memory": "32Gi", "gpus": 1, "gpu_type": "T4"}
# One GPU at 2 an hour. `b` waits half an hour for `a`, and so ends at 2h, too late.
PAIR = {
    "nodes": [NODE | {"name": "n", "price": 2}],
    "jobs": [
        {"name": "a", "gpus": 1, "runtime": "1h"},
        {"name": "b", "gpus": 1, "runtime": "1h", "arrives": "30m", "deadline": "100m"},
    ],
}
SPOT = {
    "nodes": [NODE | {"name": "n", "price": 1, "state": "launchable", "spot": True, "interruptions_per_hour": 1}],
    "jobs": [{"name": "a", "gpus": 1, "runtime": "4h", "checkpoint_interval": "30m"}],
}
FIFO = ("--scheduler", "fifo-least-allocated", "--workers", 1)
MARKUP = "<b>x</b></script>%{y}&amp;"


def rows(name):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("flags", [(), ("--baselines", "--seeds", 2, "--workers", 1)])
def test_the_json_has_the_bill_and_the_jobs_at_the_top(berth, flags):
    result = json.loads(berth("simulate", write("pair.json", PAIR), "--json", *flags).out)
    assert (result["scheduler"], result["bill"]) == ("berth", 4)
    assert [(job["name"], job["start"], job["end"]) for job in result["jobs"]] == [("a", 0, 3600), ("b", 3600, 7200)]
    assert len(result["contenders"]) == (7 if flags else 1)


def test_the_summary_leads_with_the_bill(berth):
    out = berth("simulate", write("pair.json", PAIR), *FIFO).out
    assert out.startswith(
        "The bill is 4.00 over 2h, under fifo-least-allocated.\n2 of 2 jobs finished; 0 of 1 deadline"
    )
    assert "20m late" in out


def test_the_epoch_and_the_end_take_durations(berth):
    flags = ("--epoch", "25m", "--until", "90m", "--output", "out.yaml", "--jobs-csv", "jobs.csv")
    assert berth("simulate", write("pair.json", PAIR), *FIFO, *flags).code == 0
    assert yaml.safe_load(Path("out.yaml").read_text())["bill"] == 3
    assert [(row["start"], row["end"]) for row in rows("jobs.csv")] == [("0", "3600"), ("4500", "")]


def test_a_scenario_is_set_against_the_base(berth):
    out = berth("simulate", write("pair.json", PAIR), *FIFO, "--scenario", "add 1 n").out
    assert out.splitlines()[:3] == [
        "Lowest bill: base, at 4.00.",
        "It misses 1 of 1 deadline.",
        "For 6.00, add 1 n misses 0 of 1 deadline.",
    ]
    assert "+50.0%" in out


def test_without_prices_the_answer_is_about_waiting(berth):
    jobs = [{"name": name, "gpus": 1, "runtime": "1h"} for name in "ab"]
    file = write("free.json", {"nodes": [NODE | {"name": "n"}], "jobs": jobs})
    out = berth("simulate", file, *FIFO, "--scenario", "add 1 n").out
    assert out.startswith("No other does better than add 1 n, which keeps a job waiting 0s on average.\n")


def test_leaving_work_undone_does_not_win(berth):
    big = {"name": "big", "gpus": 2, "runtime": "1h"}
    instance = {"nodes": [*PAIR["nodes"], NODE | {"name": "wide", "gpus": 2, "price": 9}], "jobs": [*PAIR["jobs"], big]}
    ran = berth("simulate", write("three.json", instance), *FIFO, "--scenario", "remove wide", "--csv", "out.csv")
    base, narrow = rows("out.csv")
    assert float(narrow["bill"]) < float(base["bill"])
    assert ran.out.startswith("Lowest bill of those that leave the least unfinished: base,")


@pytest.mark.parametrize("runtime", ["1h", "forever"])
def test_starting_nothing_is_neither_cheapest_nor_promptest(berth, runtime):
    two = PAIR | {"jobs": [{"name": "a", "count": 2, "gpus": 1, "runtime": runtime}]}
    lead = berth("simulate", write("two.json", two), *FIFO, "--scenario", "remove n").out.partition("\n\n")[0]
    assert lead.startswith("Lowest bill of those that leave the least unfinished: base")
    assert "remove n" not in lead


def test_a_deadline_counted_from_the_arrival_is_warned_of(berth):
    trace = Path("jobs.csv")
    trace.write_text("arrives,runtime,gpus,deadline\n0,100,1,1h\n3h,100,1,1h\n")
    said = berth("simulate", trace, "--cluster", write("pair.json", PAIR), *FIFO).err
    assert '"job-1": deadline: has passed when the job arrives' in said
    assert "deadline" not in berth("simulate", "pair.json", *FIFO).err


@pytest.mark.parametrize(
    ("change", "doubts"),
    [
        ("add 1 n", []),
        ("price 2 n", ["leave the instance as it was"]),
        ("add 2 gpus=1 gpu_type=H100", ["H100 is new", '"added-0" (and 1 more) costs nothing']),
        ("add 1 n spot=true fixed_price=1", ["never interrupted", "pays a fixed price", "always up"]),
        ("add 1 n spot=true state=launchable interruptions_per_hour=0.1", []),
    ],
)
def test_a_replay_and_a_what_if_note_what_a_scenario_made_doubtful(berth, change, doubts):
    flags = (write("pair.json", PAIR), "--scenario", change, "--json")
    replayed = json.loads(berth("simulate", *flags, *FIFO).out)["contenders"][1]["replays"][0]
    solved = json.loads(berth("whatif", *flags, "--workers", 1, "--solver", "greedy").out)["scenarios"][1]
    assert replayed["notes"] == solved["notes"]
    assert all(words in note for words, note in zip(doubts, replayed["notes"], strict=True))


def test_queues_are_compared_one_by_one(berth):
    jobs = [job | {"queue": job["name"]} for job in PAIR["jobs"]]
    file = write("queues.json", PAIR | {"jobs": jobs, "queues": {"a": {}, "b": {}}})
    _, base, more = berth("simulate", file, *FIFO, "--scenario", "add 1 n").out.split("Queue b\n")[1].splitlines()[:3]
    assert base.split() == ["base", "1", "1", "30m", "30m", "1h30m", "1h30m"]
    assert more.split()[3:] == ["1", "0", "0s", "0s", "1h", "1h"]


def test_each_policy_is_replayed(berth):
    dear = {"nodes": [NODE | {"name": "n", "price": 2, "state": "launchable"}], "jobs": PAIR["jobs"][:1]}
    policies = ("--policy", write("any.json", {}), "--policy", write("mean.json", {"limits": {"spend": 1}}))
    ran = berth("simulate", write("dear.json", dear), *policies, "--until", "2h", "--workers", 1, "--json")
    done = {each["name"]: each["figures"]["done"]["mean"] for each in json.loads(ran.out)["contenders"]}
    assert done == {"berth (any.json)": 1, "berth (mean.json)": 0}


def test_means_and_ranges_are_those_of_the_seeds(berth):
    bills = [simulate(to_instance(SPOT), scheduler="fifo-least-allocated", seed=seed).bill for seed in (5, 6, 7)]
    assert len(set(bills)) == 3
    out = berth("simulate", write("spot.json", SPOT), *FIFO, "--seed", 5, "--seeds", 3, "--csv", "out.csv").out
    assert f"{sum(bills) / 3:.2f} ({min(bills):.2f} to {max(bills):.2f})" in out
    found = {row["seed"] or row["row"]: float(row["bill"]) for row in rows("out.csv")}
    spread = {"mean": sum(bills) / 3, "min": min(bills), "max": max(bills)}
    assert found == pytest.approx(dict(zip("567", bills, strict=True)) | spread)


def test_two_workers_and_a_resumed_run_give_what_one_does(tmp_path):
    runners = (Runner(1), Runner(2, resume=tmp_path), Runner(1, resume=tmp_path))
    results = {compare_replays(to_instance(SPOT), ["bin-packing"], 2, runner).model_dump_json() for runner in runners}
    assert len(results) == 1


def test_a_trace_is_replayed_on_a_cluster(berth):
    Path("trace.csv").write_text("name,arrives,gpus,runtime\na,0,1,3600\nb,1800,1,3600\n")
    cluster = write("cluster.json", {"nodes": PAIR["nodes"]})
    assert json.loads(berth("simulate", "trace.csv", "--cluster", cluster, *FIFO, "--json").out)["bill"] == 4


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--epoch", "0"), "--epoch"),
        (("--until", "soon"), "is not a duration"),
        (("--scheduler", "bin-pack"), 'did you mean "bin-packing"?'),
        (("--policy", "thrifty", *FIFO), "a policy is for the scheduler berth"),
        (("--scenario", "remove absent", *FIFO), "absent"),
        (("--cluster", "epoch.json"), "--cluster is only for a trace"),
        (("--csv", "pair.json"), "is also the input"),
        (("--csv", "out", "--report", "./out"), "--csv and --report would both write"),
        (("--csv", "-", "--json"), "would both write to standard output"),
    ],
)
def test_bad_input_is_named(berth, flags, words):
    ran = berth("simulate", write("pair.json", PAIR), *flags)
    assert (ran.code, ran.out) == (2, "")
    assert words in ran.err


def test_names_stay_text_in_sheets_and_on_the_terminal(berth):
    jobs = [PAIR["jobs"][0] | {"name": "=1+1[red]", "queue": "@lab"}]
    file = write("odd.json", PAIR | {"jobs": jobs, "queues": {"@lab": {}}})
    assert "=1+1[red]" in berth("simulate", file, *FIFO, "--csv", "out.csv", "--jobs-csv", "jobs.csv").out
    assert [(row["row"], row["queue"]) for row in rows("out.csv")] == [("replay", ""), ("queue", "'@lab")]
    assert rows("jobs.csv")[0]["name"] == "'=1+1[red]"


def test_a_what_if_leads_with_the_verdict_and_its_sheet_has_signed_numbers(berth):
    scenario = write("half.json", {"name": "-50%", "changes": ["price x0.5"]})
    one = write("one.json", PAIR | {"jobs": PAIR["jobs"][:1]})
    out = berth("whatif", one, scenario, "--workers", 1, "--csv", "out.csv", "--report", "out.html").out
    assert "<figcaption>Price of the cluster<" in Path("out.html").read_text(encoding="utf-8")
    assert out.startswith("-50%: better, beyond the solver's gap.\n0 jobs waiting, as before; 1.00 an hour, not 2.00.")
    assert [(row["name"], row["score_change"]) for row in rows("out.csv")] == [("base", ""), ("'-50%", "-1")]


def test_a_report_draws_offline_and_names_stay_text(berth, page):  # noqa: F811
    scenario = write("more.json", {"name": MARKUP, "changes": ["add 1 n"]})
    file, faults, requests = write("<b>.json", PAIR), [], []
    assert berth("simulate", file, "--scenario", scenario, *FIFO, "--report", "out.html").code == 0
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := Path("out.html").resolve().as_uri(), timeout=120_000)
    assert page.locator("figure .cartesianlayer").count() == page.locator("figure").count() > 2
    for place in (".ytick text", ".legendtext", "td"):
        assert MARKUP in [words.strip() for words in page.locator(place).all_text_contents()]
    assert page.locator("b").count() == 0
    assert (faults, requests) == ([], [address])


def test_learning_is_asked_for_by_flags_and_its_notes_are_shown(berth):
    from optimizer.learn.runtimes import fit

    untold = write("untold.json", PAIR | {"jobs": [{"name": "a", "gpus": 1, "true_runtime": "2h"}]})
    shown = berth(
        "simulate", untold, "--learned", write("m.json", fit([]).to_document()), "--learn", "--forecast", *FIFO
    )
    for note in ("had no predicted run time", "the learned model", "the jobs that ended", "history to forecast"):
        assert note in " ".join(shown.out.split())
    assert untold in berth("simulate", untold, "--learned", untold, *FIFO).err


def test_an_unknown_solver_is_refused_though_only_a_baseline_runs(berth):
    ran = berth("simulate", "epoch.json", "--scheduler", "bin-packing", "--solver", "cpsta")
    assert (ran.code, ran.out) == (2, "")
    assert 'unknown solver "cpsta"' in ran.err
