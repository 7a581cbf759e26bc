"""What the search may change in a policy. A candidate is a flat map of changes, such as `when.weights.cost`."""

import math
from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

from instances.instance import Instance
from instances.policy import OBJECTIVES, Policy
from instances.policy_files import laid_over, to_policy

Changes = dict[str, Any]
IN_CASE = "when."
CONDITIONS = ("when.load", "when.queue")
_OFF = 0.3  # decades below a knob's range, which stand for 0


class Knob(NamedTuple):
    """A number that is searched on a log scale. `usual` is where to look once it begins to matter."""

    path: str
    low: float
    high: float
    usual: float
    may_be_0: bool = True

    def gene(self, value: float) -> float:
        return math.log10(min(value, self.high)) if value >= self.low else math.log10(self.low) - _OFF

    def value(self, gene: float) -> float:
        """To two digits, so that the file holds exactly what was replayed."""
        if gene < math.log10(self.low) and self.may_be_0:
            return 0
        value = min(max(10**gene, self.low), self.high)
        return max(round(value / 300), 1) * 300 if self.path in ("wait", "idle") else tidy(value)


def tidy(value: float) -> float:
    rounded = float(f"{value:.2g}")
    return int(rounded) if rounded.is_integer() else rounded


def knobs_for(instance: Instance, forecast: bool) -> list[Knob]:
    """Only those that these jobs give something to act on. `cost` keeps its weight, so that the score stays money."""
    jobs, prices = instance.jobs, [node.price / node.gpus for node in instance.nodes if node.price and node.gpus]
    gpu_hour = (median(prices) if prices else 1.0) * (instance.policy.weights.cost or 1.0)
    deadlines = any(job.deadline is not None for job in jobs)
    weights = {  # each with its usual size in GPU-hours, and whether it matters here
        "waiting": (4, True),
        "completion": (0.5, True),
        "fragmentation": (0.03, True),
        "missed": (30, deadlines),
        "sla": (30, deadlines),
        "locality": (0.01, bool(instance.topology) and any(job.replicas > 1 for job in jobs)),
        "affinity": (0.1, any(job.prefer or job.near or job.apart or job.spread for job in jobs)),
        "disruption": (5, any(job.preemptible for job in jobs)),
        "migration": (1, any(job.movable or job.elastic for job in jobs)),
        "unfairness": (30, bool(instance.queues)),
        "interference": (1, any(job.uses_gpus and job.gpus < 1 for job in jobs)),
        "stranding": (0.3, forecast or bool(instance.expected)),
    }
    knobs = [
        Knob(f"weights.{name}", size * gpu_hour / 30, size * gpu_hour * 30, size * gpu_hour, name != "waiting")
        for name, (size, matters) in weights.items()
        if matters and name in OBJECTIVES
    ]
    return knobs + [Knob("idle", 300, 28800, 1800)] * bool(prices) + [Knob("wait", 600, 28800, 3600, False)] * deadlines


def limits_for(instance: Instance) -> list[Changes]:
    """A limit makes a replay solve whole epochs, which is slow, so a few are tried by themselves."""
    tried: list[Changes] = []
    if any(job.preemptible for job in instance.jobs) and len({job.priority for job in instance.jobs}) > 1:
        tried += [{"limits.evictions": count} for count in (0, 2)]
    if any(job.movable or job.elastic for job in instance.jobs):
        tried.append({"limits.moves": 0})
    if any(node.price for node in instance.nodes):
        tried.append({"limits.cost": {"times_least": 1.1}})
    # An operator's caps are not the search's to lift.
    stated = set(instance.policy.absolute_limits).union(*(case.absolute_limits for case in instance.policy.when))
    return [each for each in tried if all(path.removeprefix("limits.") not in stated for path in each)]


def value_at(policy: Policy, path: str) -> Any:
    field, _, name = path.partition(".")
    if field == "ranking":
        return list(policy.ranking)
    return dict(getattr(policy, field)).get(name) if name else getattr(policy, field)


def flattened(policy: Policy) -> Changes:
    def fields() -> Iterator[tuple[str, Any]]:
        for field, value in policy.to_document().items():
            inner = value.items() if isinstance(value, dict) else [("", value)]
            yield from ((f"{field}.{name}".rstrip("."), each) for name, each in inner)

    return dict(fields())


def policy_with(start: Policy, changes: Changes) -> Policy:
    """To lay over an instance's. Like `start`, it has only the fields that it means to set."""
    document: dict[str, Any] = {}
    for path, value in sorted(changes.items()):
        *parents, name = path.split(".")
        inner = document
        for parent in parents:
            inner = inner.setdefault(parent, {})
        inner[name] = value
    if "when" in document:
        document["when"] = [document["when"]]
    if "limits" in document:  # which would otherwise replace the ratio limits that there are
        document["limits"] = start.to_document().get("limits", {}) | document["limits"]
    laid = laid_over(start, to_policy(document)).to_document()
    return to_policy({field: value for field, value in laid.items() if value or field != "weights"})
