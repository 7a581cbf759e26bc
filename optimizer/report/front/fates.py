"""What becomes of each job at each point, in a form that stays small however many points repeat it."""

from collections.abc import Hashable, Sequence
from typing import Any

from formulations.checker import evaluate
from formulations.standing.times import TIME_TOLERANCE
from instances.instance import Instance
from instances.plan import Placement, Plan
from optimizer.report.jobs import where

_Fate = tuple[str, float | None, float | None, bool]  # in words, hours to finish, cost, and whether it is late


def fates(instance: Instance, plans: Sequence[Plan]) -> dict[str, Any]:
    """Each job lists its distinct `fates`. For each point, `fate` is an index into those, and `on` into `nodes`."""
    changed = {
        entry.job for plan in plans for entries in (plan.evictions, plan.moves, plan.resizes) for entry in entries
    }
    names = [job.name for job in instance.jobs if not job.running or job.name in changed]
    by_plan = [_decided(instance, plan, names) for plan in plans]
    nodes: dict[Hashable, int] = {}
    jobs = []
    for name, outcomes in zip(names, zip(*by_plan, strict=True), strict=True):
        known: dict[Hashable, int] = {}
        fate = [known.setdefault(fate, len(known)) for fate, _ in outcomes]
        on = [nodes.setdefault(on, len(nodes)) for _, on in outcomes]
        jobs.append({"name": name, "fates": list(known), "fate": fate, "on": on})
    return {"jobs": jobs, "nodes": list(nodes)}


def _decided(instance: Instance, plan: Plan, names: Sequence[str]) -> list[tuple[_Fate, str]]:
    terms, jobs = evaluate(instance, plan).jobs, instance.jobs_by_name
    placed = {entry.job: entry for entry in (*plan.placements, *plan.moves, *plan.resizes)}
    evicted = {entry.job for entry in plan.evictions}

    def outcome(name: str) -> tuple[_Fate, str]:
        job, entry = jobs[name], placed.get(name)
        if entry is None:
            return ("evicted" if name in evicted else "stays" if job.running else "waits", None, None, False), ""
        finish, cost = terms[name].finish, terms[name].cost
        late = job.deadline is not None and finish > job.deadline / 3600 + TIME_TOLERANCE
        hours = None if job.never_ends else round(finish, 4)
        return (_hardware(instance, entry), hours, round(cost, 4), late), where(entry.replicas)

    return list(map(outcome, names))


def _hardware(instance: Instance, entry: Placement) -> str:
    nodes = [(instance.nodes_by_name[replica.node], replica.gpus) for replica in entry.replicas]
    kind = next((node.gpu_type or "GPUs" for node, gpus in nodes if gpus), "CPUs")
    return f"spot {kind}" if any(node.spot for node, _ in nodes) else kind
