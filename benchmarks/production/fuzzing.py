"""Requests that schemathesis makes up from the OpenAPI document, legal and not.

Left to itself it spends minutes on the first operation that takes an instance, with a case for each rule of each field,
and all of them end at a 404 for the made-up digest beside the body. So the bodies get a pass of their own.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.inputs import AbsentError, generated
from benchmarks.rows import Finding, Run
from benchmarks.service import Service, serving

EXAMPLES = 10  # for each operation, beside the cases at the edges of its schema
BODY_SECONDS = 30  # for the cases at the edges of an instance's schema
_SCENARIOS = ("remove 1", "demand x2", "lose zone=nowhere")
_PATIENCE = 600  # seconds for a pass
_PROGRAM = Path(sys.executable).with_name("schemathesis")

Document = dict[str, Any]


def server_errors(run: Run) -> Finding:
    """Counted in its record of the traffic, whatever it makes of them itself."""
    if not _PROGRAM.exists():
        raise AbsentError("schemathesis is not installed")
    with serving("--max-time-limit=0.2", "--max-work-limit=0.02") as service:
        service.solve(epoch := generated(10, 1, run.seed), 0.2)
        published, seed = service.client.get("/openapi.json"), f"--seed={run.seed}"
        passes = [
            _fuzz(service, with_real_epochs(published.json(), [json.loads(epoch)]), seed, "--phases=coverage,fuzzing"),
            _fuzz(service, only_bodies(published.json()), seed, "--phases=coverage", f"--max-time={BODY_SECONDS}"),
        ]
        operations = {
            (method.upper(), path) for path, methods in published.json()["paths"].items() for method in methods
        }
        reached = operations & _answered(service)
    statuses = [status for sent, _ in passes for status in sent]
    failed, code = sum(status >= 500 for status in statuses), max((code for _, code in passes), key=abs)
    ending = f"; it ended with status {code}" if code else ""
    words = f"{failed} of {len(statuses):,} requests, to {len(reached)} of {len(operations)} operations{ending}"
    return Finding(words, all(sent for sent, _ in passes) and reached == operations and not failed and not code)


def with_real_epochs(document: Document, epochs: list[Document]) -> Document:
    """Instances are slow to make up, and seldom legal, so that few would reach a solver."""
    for operation in (each for methods in document["paths"].values() for each in methods.values()):
        body = operation.get("requestBody", {})
        if any(f'/{name}"' in json.dumps(body) for name in ("Instance", "CheckRequest")):
            body["content"] = {"application/json": {"schema": {"enum": epochs}}}
        elif '/WhatIfRequest"' in json.dumps(body):
            asked = [{"instance": epoch, "scenarios": [words]} for epoch in epochs for words in _SCENARIOS]
            body["content"] = {"application/json": {"schema": {"enum": asked}}}
    return document


def only_bodies(document: Document) -> Document:
    """`/v1/solve` alone, with no parameter that could be refused before its instance is read."""
    solve = document["paths"]["/v1/solve"]["post"]
    bare = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Instance"}}}, "required": True}
    return document | {"paths": {"/v1/solve": {"post": solve | {"parameters": [], "requestBody": bare}}}}


def _fuzz(service: Service, document: Document, *flags: str) -> tuple[list[int], int]:
    """The status of each answer, and the program's own."""
    command = [
        *(str(_PROGRAM), "run", "openapi.json", f"--url={service.url}", "--checks=not_a_server_error", *flags),
        *(f"--max-examples={EXAMPLES}", "--no-shrink", "--continue-on-failure", "--generation-database=none"),
        *("--suppress-health-check=all", "--request-timeout=90", "--report=har", "--report-har-path=sent.har"),
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "openapi.json").write_text(json.dumps(document))
        env = os.environ | {"NO_PROXY": "*"}
        done = subprocess.run(command, cwd=folder, capture_output=True, env=env, timeout=_PATIENCE, check=False)
        entries = json.loads(Path(folder, "sent.har").read_bytes())["log"]["entries"]
    return [entry["response"]["status"] for entry in entries], done.returncode


def _answered(service: Service) -> set[tuple[str, str]]:
    """Methods and routes, by the service's own count."""
    families = text_string_to_metric_families(service.client.get("/metrics").text)
    counts = (sample for family in families for sample in family.samples if sample.name == "berth_http_requests_total")
    return {(count.labels["method"], count.labels["route"]) for count in counts}
