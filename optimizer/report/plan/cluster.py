"""The cluster after a plan, by domain, node and device. Nodes that look alike share one description."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from instances.cluster import Node
from instances.instance import Instance
from instances.plan import Plan
from optimizer.report.plan.tenants import STAYING, State, Tenant, amounts, used

_DIGITS = re.compile(r"\d+")


class _Gauge(NamedTuple):
    """A device, or a node's fullest other resource: the parts in each state of STAYING, and who has gone from it."""

    running: float
    moved: float
    new: float
    gone: State | None


class _Look(NamedTuple):
    type: str
    spot: bool
    state: str
    devices: tuple[_Gauge, ...]
    load: _Gauge


_FREE = _Gauge(0, 0, 0, None)


def in_order(instance: Instance) -> list[Node]:
    """By domain, with r2 before r10 and the unlabelled last, and within one as in the file."""

    def order(path: tuple[str | None, ...]) -> list[tuple[bool, str, str]]:
        return [(each is None, _DIGITS.sub(lambda run: run[0].zfill(20), each or ""), each or "") for each in path]

    by_path = defaultdict(list)
    for node in instance.nodes:
        by_path[_path(instance, node)].append(node)
    return [node for path in sorted(by_path, key=order) for node in by_path[path]]


def _path(instance: Instance, node: Node) -> tuple[str | None, ...]:
    return tuple(map(node.labels.get, instance.topology))


def cluster(
    instance: Instance, plan: Plan, nodes: Sequence[Node], tenants: Mapping[str, list[Tenant]]
) -> dict[str, Any]:
    """Each of `domains` is a path and how many of the nodes, which are in order, it holds. `look` indexes `looks`."""
    changed = dict.fromkeys(plan.launches, "launched") | dict.fromkeys(plan.releases, "released")
    looks: dict[_Look, int] = {}
    look = [looks.setdefault(_look(node, tenants.get(node.name, []), changed), len(looks)) for node in nodes]
    return {
        "topology": instance.topology,
        "domains": [(path, len(list(run))) for path, run in groupby(_path(instance, node) for node in nodes)],
        "names": [node.name for node in nodes],
        "look": look,
        "looks": [each._asdict() for each in looks],
    }


def _look(node: Node, here: list[Tenant], changed: Mapping[str, str]) -> _Look:
    state = changed.get(node.name) or ("closing" if node.state == "ready" and not node.takes_new_work else node.state)
    on_device = defaultdict(list)
    for tenant in here:
        for device in tenant.devices:
            on_device[device].append((tenant.state, tenant.share))
    devices = tuple([_device(*on_device[at]) if at in on_device else _FREE for at in range(node.gpus)])
    kind = (node.gpu_type or "GPU") if node.gpus else ""
    return _Look(kind, node.spot, state, devices, _load(node, here) if here else _FREE)


@lru_cache(maxsize=1024)
def _device(*parts: tuple[State, float]) -> _Gauge:
    return _gauge(parts)


def _load(node: Node, here: list[Tenant]) -> _Gauge:
    has, taken = amounts(node), used(here)
    name = max(has, key=lambda name: taken[name] / has[name] if has[name] else 0)
    parts = [(each.state, amounts(each.demand).get(name, 0) / has[name] if has[name] else 0) for each in here]
    return _gauge(parts, steps=20)


def _gauge(parts: Sequence[tuple[State, float]], steps: int = 1000) -> _Gauge:
    """Whatever is there shows as a step at least."""
    total: dict[State, float] = {}
    for state, part in parts:
        total[state] = total.get(state, 0) + part
    running, moved, new = (max(1, round(total[state] * steps)) / steps if state in total else 0 for state in STAYING)
    return _Gauge(running, moved, new, "evicted" if "evicted" in total else "left" if "left" in total else None)
