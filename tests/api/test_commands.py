import gzip
import json
from pathlib import Path

import highspy
import pytest

from instances import samples
from instances.reading import load, load_plan
from tests.api.conftest import BEST_PLACES, BEST_SCORE, EPOCH, ON_THE_THIRD_TWIN, OVER_ITS_LIMIT, TWINS, places, write

COMMANDS = [
    "",
    "solve",
    "pareto",
    "simulate",
    "check",
    "explain",
    "export",
    "generate",
    "demo",
    "serve",
    "import",
    "import tables",
    "import alibaba",
    "import gavel",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(berth, command):
    ran = berth(*command.split(), "--help")
    assert ran.code == 0
    assert f"berth {command}" in ran.out.split("Example:")[1]


def test_solve_writes_a_plan_that_check_accepts(berth):
    solved = berth("solve", "epoch.json", "--output", "plan.json")
    assert solved.code == 0
    assert solved.out.startswith("2 of 3 pending jobs start")
    assert places(load_plan("plan.json").to_document()) == BEST_PLACES
    assert berth("check", "epoch.json", "plan.json")[:2] == (
        0,
        "The plan is valid, and its figures are right. It scores 19.00.\n",
    )


@pytest.mark.parametrize("flags", [["--json"], ["--output", "-"], ["--json", "--output", "plan.json"]])
def test_json_is_alone_on_standard_output(berth, flags):
    assert json.loads(berth("solve", "epoch.json", *flags).out)["score"] == pytest.approx(BEST_SCORE)


@pytest.mark.parametrize("solver", ["greedy", "search"])
def test_the_solver_named_is_used(berth, solver):
    ran = berth("solve", "epoch.json", "--solver", solver, "--time-limit", 0.2, "--threads", 1, "--gap", 0.1, "--json")
    assert json.loads(ran.out)["solver"]["name"] == solver


def test_a_work_limit_repeats(berth):
    berth("generate", "--nodes", 30, "--load", 2, "--output", "made.json")
    first, second = (json.loads(berth("solve", "made.json", "--work-limit", 0.2, "--json").out) for _ in range(2))
    assert first["placements"]
    assert first | {"solver": None} == second | {"solver": None}


def test_the_previous_plan_breaks_ties_and_may_be_overwritten(berth):
    plan = write("plan.json", ON_THE_THIRD_TWIN)
    assert berth("solve", write("twins.json", TWINS), "--previous", plan, "--output", plan).code == 0
    assert places(load_plan(plan).to_document()) == {"job": "twin-2"}


def test_an_unmet_limit_fails_with_the_nearest_plan(berth):
    ran = berth("solve", write("over.json", OVER_ITS_LIMIT), "--output", "plan.json")
    assert ran.code == 2
    assert "error:" in ran.err
    assert "spend is 3, above 2" in ran.out
    assert [limit.name for limit in load_plan("plan.json").unmet_limits] == ["spend"]


def test_a_likely_mistake_is_a_warning(berth):
    typo = EPOCH | {"jobs": [{"name": "train", "gpus": 1, "gpu_types": ["A10O"]}]}
    ran = berth("solve", write("typo.json", typo), "--json")
    assert ran.code == 0
    assert 'did you mean "A100"?' in ran.err
    assert [entry["job"] for entry in json.loads(ran.out)["waiting"]] == ["train"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve missing.json", "missing.json: cannot be read"),
        ("solve bad.json", 'bad.json: jobs[0] "train": gpus: must be a whole number'),
        ("solve epoch.json --solver cpsta", "cpsat"),
        ("solve epoch.json --time-limit nan", "--time-limit"),
        ("solve epoch.json --gap -1", "--gap"),
        ("solve epoch.json --previous epoch.json", "is an instance, not a plan"),
        ("export bad.json --format lp", "gpus: must be a whole number"),
        ("export epoch.json", "neither .lp nor .mps"),
        ("generate --nodes 0", "nodes: must be from 1"),
        ("generate --with queus", 'did you mean "queues"?'),
        ("import alibaba epoch.json bad.json", "epoch.json: "),
        ("import gavel epoch.json", "epoch.json: "),
    ],
)
def test_bad_input_is_named_and_costs_no_file(berth, arguments, message):
    write("bad.json", {"jobs": [{"name": "train", "gpus": 1.5}]})
    Path("out").write_text("precious")
    ran = berth(*arguments.split(), "--output", "out")
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert Path("out").read_text() == "precious"
    assert sorted(path.name for path in Path().iterdir()) == ["bad.json", "epoch.json", "out"]


@pytest.mark.parametrize(
    ("output", "message"), [("epoch.json", "is also the input"), (".", "is a folder"), ("no/plan.json", "No such file")]
)
def test_a_bad_output_is_refused(berth, output, message):
    ran = berth("solve", "epoch.json", "--output", output)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert json.loads(Path("epoch.json").read_text()) == EPOCH


def test_check_tells_a_broken_rule_from_a_wrong_figure(berth):
    plan = json.loads(berth("solve", "epoch.json", "--json").out)
    flattering = berth("check", "epoch.json", write("low.json", plan | {"score": 1}), "--json")
    assert flattering.code == 1
    assert json.loads(flattering.out)["score"] == pytest.approx(BEST_SCORE)

    plan["placements"][0]["replicas"] = plan["placements"][1]["replicas"]
    crowded = berth("check", "epoch.json", write("crowded.json", plan))
    assert crowded.code == 1
    assert crowded.out.startswith("The plan is not valid")


def test_explain_a_given_plan_or_a_fresh_one(berth):
    berth("solve", "epoch.json", "--output", "plan.json")
    placed = json.loads(berth("explain", "epoch.json", "tune", "--plan", "plan.json", "--json").out)
    assert (placed["nodes"], placed["runner_up"]["nodes"]) == (["fast"], ["slow"])
    assert "No node is big enough" in berth("explain", "epoch.json", "giant").out


def test_explain_suggests_the_job_meant(berth):
    ran = berth("explain", "epoch.json", "tuen")
    assert ran.code == 2
    assert 'did you mean "tune"?' in ran.err


@pytest.mark.parametrize("name", ["model.lp", "model.mps", "model.mps.gz"])
def test_another_solver_finds_the_same_optimum_in_the_export(berth, name):
    assert berth("export", "epoch.json", "--output", name).code == 0
    if name.endswith(".gz"):
        Path(name[:-3]).write_bytes(gzip.decompress(Path(name).read_bytes()))
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(name.removesuffix(".gz"))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(BEST_SCORE)


def test_generate_follows_its_seed(berth):
    first, again, other = (
        berth("generate", "--nodes", 9, "--with", "queues,elastic", "--seed", n).out for n in (1, 1, 2)
    )
    assert first == again != other
    assert json.loads(first)["queues"]


def test_import_alibaba(berth):
    Path("nodes.csv").write_text("sn,cpu_milli,memory_mib,gpu,model\nn0,64000,262144,2,T4\n")
    Path("pods.csv").write_text("name,cpu_milli,memory_mib,num_gpu,gpu_milli\np0,4000,1024,1,250\n")
    assert berth("import", "alibaba", "nodes.csv", "pods.csv", "--output", "trace.yaml").code == 0
    assert [(job.name, job.gpus) for job in load("trace.yaml").jobs] == [("p0", 0.25)]


def test_import_gavel_into_an_instance(berth):
    write("gavel.json", {"t4": {"('lstm', 1)": {"null": 10, "('lstm', 1)": [5, 5]}}})
    assert berth("import", "gavel", "gavel.json", "--into", "epoch.json", "--output", "both.json").code == 0
    both = load("both.json")
    assert (both.slowdowns, len(both.jobs)) == ({"T4": {"lstm": {"lstm": 2}}}, 3)


def test_demo(berth):
    ran = berth("demo")
    assert ran.code == 0
    assert "Proved optimal" in ran.out
    assert "plans trade cost and completion" in ran.out
    assert [line.split()[0] for line in berth("demo", "--list").out.splitlines()] == samples.names()
    assert berth("demo", "nonesuch").code == 2
