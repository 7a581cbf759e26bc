"""Readings of small clusters, and the objects that go into them."""

from datetime import datetime

from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings
from optimizer import solve
from tests.kube.objects import GPU, GPU_TYPE, metadata, node, snapshot

CREATED = datetime.fromisoformat("2026-01-01T00:00:00Z").timestamp()
NOW = CREATED + 600
OWNER = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata("owner")}
DAEMON = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata("agent")}
POOLS = {"pools": {"big": {"max": 3, "labels": {"pool": "big", GPU_TYPE: "H100"}, "allocatable": {"cpu": 8, GPU: 4}}}}
WEB = {"matchLabels": {"app": "web"}}


def read(*items, **settings):
    return Reader(Settings.model_validate(settings)).read(snapshot(*items), NOW)


def job_of(item, *others, **settings):
    return read(node("n"), item, *others, **settings).instance.jobs_by_name[f"default/{item['metadata']['name']}"]


def plan_of(*items, **settings):
    return solve(read(*items, **settings).instance, solver="greedy")


def places(*items, **settings):
    return {each.job.removeprefix("default/"): each.replicas[0].node for each in plan_of(*items, **settings).placements}


def with_(item, part, **fields):
    return item | {part: item[part] | fields}


def required(*terms):
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": list(terms)}}}


def budget(name, allowed, selector, seen=1):
    header = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget"}
    status = {"disruptionsAllowed": allowed, "observedGeneration": seen}
    return header | {
        "metadata": metadata(name, "default", generation=1),
        "spec": {"selector": selector},
        "status": status,
    }


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def unnumbered(instance):
    """Its document, with the number of devices in use on each node in place of who has which."""
    document, used = instance.to_document(), {}
    for job in document.get("jobs", ()):
        for replica in filter(None, job.get("running", {}).get("replicas", ())):
            used.setdefault(replica["node"], set()).update(replica.pop("gpus", ()))
    return document, {name: len(devices) for name, devices in used.items()}
