"""Instances, decisions and plans, in a line each."""

import os

from formulations.checker import evaluate
from formulations.standing import standing
from instances.plan import Decisions, Plan
from instances.reading import to_instance


def seeds(count):
    """BERTH_PROPERTY_SEEDS multiplies how many."""
    return range(round(count * float(os.environ.get("BERTH_PROPERTY_SEEDS", 1))))


def node(name, gpus=8, **fields):
    return {"name": name, **({"gpus": gpus, "gpu_type": "A100"} if gpus else {}), **fields}


def job(name, gpus=0, **fields):
    return {"name": name, "gpus": gpus, **fields}


def replicas(*places):
    """Each is a node's name, a tuple of that and its devices, a replica spelt out, or None for a lost one."""
    places = [(place,) if isinstance(place, str) else place for place in places]
    return [{"node": place[0], "gpus": place[1:]} if isinstance(place, tuple) else place for place in places]


def running(name, gpus, *places, since_checkpoint=0, remaining=None, exiting=False, **fields):
    state = {"since_checkpoint": since_checkpoint, "remaining": remaining, "exiting": exiting}
    size = {} if "roles" in fields else {"replicas": len(places)}
    return job(name, gpus, **{**size, **fields}, running={"replicas": replicas(*places), **state})


def instance(nodes, jobs, **sections):
    return to_instance({"nodes": nodes, "jobs": jobs, **sections})


def put(name, *places, after=()):
    """An entry of `placements`, `moves` or `resizes`."""
    return {"job": name, "replicas": replicas(*places), "after": after}


def evict(name, *served):
    return {"job": name, "for": served}


def decisions(*placements, **lists):
    return Decisions.model_validate({"placements": placements, **lists})


def truthful_plan(epoch, decided):
    """The decisions, with all that a plan must say about them."""
    figures, known = evaluate(epoch, decided), standing(epoch)
    settled = {entry.job for entry in (*decided.placements, *decided.resizes, *decided.evictions)}
    reason = {"code": "no_room", "message": "No room."}
    damaged = [name for name, each in known.running.items() if each.damaged]
    return Plan(
        **dict(decided),
        instance=epoch.digest,
        waiting=[{"job": name, "reason": reason} for name in known.pending if name not in settled],
        unrepaired=[{"job": name, "reason": reason} for name in damaged if name not in settled],
        unmet_limits=figures.unmet_limits,
        objectives=figures.objectives,
        score=figures.score,
    )


def nodes_of(entries):
    """By job, for `placements`, `moves` or `resizes`."""
    return {entry.job: [replica.node for replica in entry.replicas] for entry in entries}
