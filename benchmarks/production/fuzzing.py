"""Requests that schemathesis makes up from the OpenAPI document, legal and not."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.inputs import AbsentError, generated
from benchmarks.rows import Finding, Run
from benchmarks.service import serving

EXAMPLES = 50  # for each operation
PHASES = "examples,coverage,fuzzing,stateful"


def server_errors(run: Run) -> Finding:
    """Counted in its record of the traffic, whatever it makes of them itself."""
    if not (program := Path(sys.executable).with_name("schemathesis")).exists():
        raise AbsentError("schemathesis is not installed")
    with serving("--max-time-limit=0.2", "--max-work-limit=0.02") as service, tempfile.TemporaryDirectory() as folder:
        service.solve(generated(10, 1, run.seed), 0.2)
        command = [
            *(str(program), "run", f"{service.url}/openapi.json", "--checks=not_a_server_error", f"--phases={PHASES}"),
            *(f"--max-examples={EXAMPLES}", f"--seed={run.seed}", "--no-shrink", "--continue-on-failure"),
            *(
                "--generation-database=none",
                "--suppress-health-check=all",
                "--report=har",
                "--report-har-path=sent.har",
            ),
        ]
        done = subprocess.run(command, cwd=folder, capture_output=True, env=os.environ | {"NO_PROXY": "*"}, check=False)
        entries = json.loads(Path(folder, "sent.har").read_bytes())["log"]["entries"]
    failed = sum(entry["response"]["status"] >= 500 for entry in entries)
    ending = f"; it ended with status {done.returncode}" if done.returncode else ""
    return Finding(f"{failed} of {len(entries):,} requests{ending}", bool(entries) and not failed and not ending)
