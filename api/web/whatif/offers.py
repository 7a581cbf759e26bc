"""What the form offers to change in an instance. Nodes and jobs are offered in groups, each a change's `where`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from instances.cluster import Node
from instances.errors import counted
from instances.instance import Instance
from instances.scenarios.selecting import NODE_FIELDS
from optimizer.report.words import number

_MOST_GROUPS = 200
_MOST_NAMES = 5000
_ZONE_LABELS = ("zone", "topology.kubernetes.io/zone")

Offer = dict[str, Any]


def offers(instance: Instance) -> dict[str, Any]:
    nodes = instance.nodes
    pending = [job for job in instance.jobs if not (job.running or job.promised)]
    places = dict.fromkeys((*instance.topology, *_ZONE_LABELS))
    return {
        "nodes": [node.name for node in nodes[:_MOST_NAMES]],
        "models": _models(nodes),
        "domains": [group for key in places for group in _labelled(nodes, key)],
        "types": _groups("gpu_type", "GPU type", (node.gpu_type for node in nodes), "node"),
        "risky": any(node.spot or node.interruptions_per_hour for node in nodes),
        "spot": any(node.spot for node in nodes),
        "priced": any(node.price or node.fixed_price for node in nodes),
        "pending": len(pending),
        "demands": _groups("queue", "queue", (job.queue for job in pending), "job"),
        "queues": list(instance.queues)[:_MOST_NAMES],
        "weights": dict(instance.policy_in_force.weights),
        "tiers": instance.policy_in_force.ranking,
    }


def _labelled(nodes: Sequence[Node], key: str) -> list[Offer]:
    selector = f"labels.{key}" if key in NODE_FIELDS or key.startswith("labels.") else key
    return _groups(selector, key.rpartition("/")[2], (node.labels.get(key) for node in nodes), "node")


def _groups(key: str, title: str, values: Iterable[str | None], noun: str) -> list[Offer]:
    sizes = Counter(value for value in values if value is not None)
    return [
        {"words": f"{title} {value}", "size": counted(size, noun), "where": {key: value}}
        for value, size in sorted(sizes.items())[:_MOST_GROUPS]
    ]


def _models(nodes: Sequence[Node]) -> list[Offer]:
    """One node of each kind, to add more like it."""
    first: dict[object, Node] = {}
    for node in nodes:
        zone = tuple(map(node.labels.get, _ZONE_LABELS))
        first.setdefault((node.gpus, node.gpu_type, node.cpu, node.spot, node.price, node.state, zone), node)
    return [{"name": node.name, "size": _described(node)} for node in list(first.values())[:_MOST_GROUPS]]


def _described(node: Node) -> str:
    size = f"{node.gpus} × {node.gpu_type or 'GPU'}" if node.gpus else f"{number(node.cpu)} cores"
    zone = next(filter(None, map(node.labels.get, _ZONE_LABELS)), None)
    parts = size, zone, node.spot and "spot", node.price and f"{number(node.price)} an hour"
    return ", ".join(part for part in parts if isinstance(part, str))
