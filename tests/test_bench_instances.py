"""The benchmark instances, judged by the reference checker. Limits are on work, so nothing here depends on a clock."""

import json
import os
import subprocess

import pytest

from instances.errors import InputError
from instances.reading import to_instance
from optimizer import load, solve
from tests.api.conftest import BERTH
from tests.conftest import SHARED

WORK = 0.3
WITH_A_NEGATIVE_AMOUNT = "packing-triplet-classc-60-3"
SLOW_TO_JUDGE = () if os.environ.get("BERTH_HUGE") else ("cloud-huge-roomy",)
NAMES = sorted(path.name.removesuffix(".json.gz") for path in (SHARED / "bench").glob("*.json.gz"))


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "bench" / "reference.json").read_text())


def test_every_instance_with_a_reference_is_found(reference):
    assert set(NAMES) >= set(reference)


@pytest.mark.parametrize("name", [name for name in NAMES if name != WITH_A_NEGATIVE_AMOUNT])
def test_the_reference_checker_accepts_the_plan(name, shared, check_plan, reference):
    if name in SLOW_TO_JUDGE:
        pytest.skip("it takes long: set BERTH_HUGE, as make release-check does")
    path = shared / "bench" / f"{name}.json.gz"
    plan = solve(load(path), work_limit=WORK)
    figures = check_plan.verify(check_plan.Epoch(check_plan.read(path)), plan.to_document())
    assert plan.placements
    known = reference.get(name, {})
    best = known.get("optimal_score") or known.get("best_known_score")
    if best and figures["tiers"] == known.get("tiers", [0] * len(figures["tiers"])):
        assert (plan.bounds.score or 0) <= best * (1 + 1e-5), "a known plan is below the bound"


def test_a_negative_amount_is_refused_even_in_a_benchmark(shared, check_plan):
    """With that amount as 0, the plan is one that the reference checker accepts for the file as it stands."""
    path = shared / "bench" / f"{WITH_A_NEGATIVE_AMOUNT}.json.gz"
    with pytest.raises(InputError, match=r"jobs\[23\].*resources.r2: must be 0 or more"):
        load(path)
    mended = check_plan.read(path)
    mended["jobs"][23]["resources"]["r2"] = 0
    plan = solve(to_instance(mended), work_limit=WORK)
    assert plan.placements
    check_plan.verify(check_plan.Epoch(check_plan.read(path)), plan.to_document())


def test_the_alibaba_trace_is_imported_and_placed_nearly_to_its_bound(shared, check_plan, reference, tmp_path):
    trace = shared / "data" / "openb"
    epoch, plan = tmp_path / "openb.json", tmp_path / "plan.json"
    tables = trace / "openb_node_list_gpu_node.csv", trace / "openb_pod_list_default.csv"
    subprocess.run([BERTH, "import", "alibaba", *tables, "--output", epoch], check=True)
    subprocess.run([BERTH, "solve", epoch, "--work-limit", "3", "--output", plan], check=True)

    judge = check_plan.Epoch(check_plan.read(epoch))
    assert (len(judge.nodes), len(judge.jobs)) == (1213, 8152)
    placed = sum(map(judge.weight, judge.jobs.values())) - check_plan.verify(judge, check_plan.read(plan))["waiting"]
    assert placed >= 0.995 * reference["openb-default"]["placed_at_most"]
