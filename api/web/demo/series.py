"""Epochs that follow one another on one generated cluster: each plan is carried out, some jobs end and others come."""

from collections.abc import Generator
from random import Random
from typing import Any

from instances.generator import generate

Document = dict[str, Any]

NODES = 48
ARRIVALS = (14, 10, 12, 16, 22, 34, 48, 52, 40, 24, 14, 10, 12, 15, 11, 18)  # jobs: a quiet start, a rush, and after
_ENDING = 0.22  # the share of the running jobs that end between two epochs
_SEED = 1


def epochs() -> Generator[Document, Document, None]:
    """Yields each instance, and must be sent its plan."""
    rng = Random(_SEED)
    instance = generate(NODES, load=8, seed=_SEED).to_document()
    coming = [job for job in instance["jobs"] if "running" not in job]
    instance["jobs"] = [job for job in instance["jobs"] if "running" in job]
    for count in ARRIVALS:
        instance["jobs"] += coming[:count]
        del coming[:count]
        instance = _carried_out(instance, (yield instance))
        instance["jobs"] = [job for job in instance["jobs"] if "running" not in job or rng.random() > _ENDING]


def _carried_out(instance: Document, plan: Document) -> Document:
    placed = {entry["job"]: entry["replicas"] for entry in (*plan["placements"], *plan.get("moves", ()))}
    evicted = {entry["job"] for entry in plan["evictions"]}

    def after(job: Document) -> Document:
        if job["name"] in placed:
            return _without(job, "deadline") | {"running": {"replicas": placed[job["name"]]}}
        return _without(job, "running") if job["name"] in evicted else job

    nodes = [_without(node, "state") if node["name"] in plan["launches"] else node for node in instance["nodes"]]
    return instance | {"nodes": nodes, "jobs": [after(job) for job in instance["jobs"]]}


def _without(document: Document, key: str) -> Document:
    return {name: value for name, value in document.items() if name != key}
