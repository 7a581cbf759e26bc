"""Requests made up from the OpenAPI document, legal and not: none gets a 5xx, and every answer is as documented."""

import os
import subprocess
import sys
from pathlib import Path

from tests.api.conftest import EPOCH, TRADE, serving

EXAMPLES = int(os.environ.get("BERTH_FUZZ_EXAMPLES", "0"))  # for each operation, in the long run
SECRET = "made-up-for-the-fuzzer-0123456789"
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,"
    "response_schema_conformance,unsupported_method"
)


def test_no_made_up_request_breaks_the_service_or_its_document(tmp_path):
    limits = ("--max-time-limit=0.2", "--max-work-limit=0.02")
    token = {"Authorization": f"Bearer {SECRET}"}
    with serving(*limits, env={"BERTH_TOKENS": f"fuzzer write {SECRET}"}, headers=token) as service:
        service.client.post("/v1/solve", json=EPOCH).raise_for_status()  # so that the lists have entries to conform
        service.client.post("/v1/runs/pareto?objectives=cost,completion", json=TRADE).raise_for_status()
        service.client.put("/v1/policies/thrifty", json={"policy": {"weights": {"cost": 2}}}).raise_for_status()
        command = [
            Path(sys.executable).with_name("schemathesis"),
            *("run", f"{service.url}/openapi.json", f"--header=Authorization: Bearer {SECRET}", f"--checks={CHECKS}"),
            f"--phases={'examples,coverage,fuzzing,stateful' if EXAMPLES else 'fuzzing'}",
            f"--max-examples={EXAMPLES or 3}",
            *("--seed=7", "--no-shrink", "--generation-database=none", "--suppress-health-check=all", "--no-color"),
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | {"NO_PROXY": "*"})
        assert done.returncode == 0, done.stdout + done.stderr
        assert service.log.count('"caller": "fuzzer"') > 40
        assert "Traceback" not in service.log
