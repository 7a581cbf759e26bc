"""Requests made up from the OpenAPI document, legal and not: none gets a 5xx, and every answer is as documented."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.production.fuzzing import only_bodies, with_real_epochs
from tests.api.conftest import EPOCH, OVER_ITS_LIMIT, TRADE, serving

EXAMPLES = int(os.environ.get("BERTH_FUZZ_EXAMPLES", "0"))  # for each operation, in the long run
LONG = pytest.mark.skipif(not EXAMPLES, reason="it takes long: set BERTH_FUZZ_EXAMPLES, as make release-check does")
SECRET = "made-up-for-the-fuzzer-0123456789"
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,"
    "response_schema_conformance,unsupported_method"
)


@pytest.fixture(scope="module")
def fuzzed():
    limits = ("--max-time-limit=0.2", "--max-work-limit=0.02")
    token = {"Authorization": f"Bearer {SECRET}"}
    with serving(*limits, env={"BERTH_TOKENS": f"fuzzer write {SECRET}"}, headers=token) as served:
        served.client.post("/v1/solve", json=EPOCH).raise_for_status()  # so that the lists have entries to conform
        served.client.post("/v1/runs/pareto?objectives=cost,completion", json=TRADE).raise_for_status()
        served.client.put("/v1/policies/thrifty", json={"policy": {"weights": {"cost": 2}}}).raise_for_status()
        yield served


def fuzz(served, document, folder, phases, *flags):
    (folder / "openapi.json").write_text(json.dumps(document))
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *("run", "openapi.json", f"--url={served.url}", f"--header=Authorization: Bearer {SECRET}"),
        *(f"--checks={CHECKS}", f"--phases={phases}", f"--max-examples={EXAMPLES or 3}"),
        *("--seed=7", "--no-shrink", "--generation-database=none", "--suppress-health-check=all", "--no-color"),
        *flags,
    ]
    calls = served.log.count('"caller": "fuzzer"')
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=os.environ | {"NO_PROXY": "*"})
    assert done.returncode == 0, done.stdout + done.stderr
    assert served.log.count('"caller": "fuzzer"') > calls + 20
    assert "Traceback" not in served.log


def about_real_epochs(served):
    return with_real_epochs(served.client.get("/openapi.json").json(), [EPOCH, TRADE, OVER_ITS_LIMIT])


def test_made_up_requests_about_real_epochs(fuzzed, tmp_path):
    fuzz(fuzzed, about_real_epochs(fuzzed), tmp_path, "fuzzing")


@LONG
def test_requests_at_the_edges_of_each_schema(fuzzed, tmp_path):
    fuzz(fuzzed, about_real_epochs(fuzzed), tmp_path, "coverage")


@LONG
def test_requests_that_follow_from_answers(fuzzed, tmp_path):
    fuzz(fuzzed, about_real_epochs(fuzzed), tmp_path, "stateful", f"--max-time={10 + EXAMPLES}")


@LONG
def test_made_up_instances(fuzzed, tmp_path):
    fuzz(fuzzed, only_bodies(fuzzed.client.get("/openapi.json").json()), tmp_path, "coverage,fuzzing")
