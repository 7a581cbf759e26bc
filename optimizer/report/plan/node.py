"""One node in full: what it has, and who comes, stays and goes."""

from collections.abc import Iterator
from typing import Any

from instances.cluster import Node
from optimizer.report.layout import grouped
from optimizer.report.plan.tenants import STAYING, Tenant, amounts, used
from optimizer.report.words import duration, money, number, size


def node_view(node: Node, here: list[Tenant]) -> dict[str, Any]:
    groups = grouped(here, lambda tenant: (tenant.job, tenant.state))
    return {
        "facts": [*_room(node, here), *_terms(node)],
        "labels": [f"{key}={value}" for key, value in node.labels.items()],
        "tenants": [
            {
                "job": job,
                "state": state,
                "replicas": len(like),
                "devices": sorted({device for each in like for device in each.devices}),
                "share": min((each.share for each in like if each.devices), default=0),
            }
            for (job, state), like in groups.items()
        ],
    }


def _room(node: Node, here: list[Tenant]) -> Iterator[tuple[str, str]]:
    if node.gpus:
        gpus = sum(each.share * len(each.devices) for each in here if each.state in STAYING)
        yield "GPUs in use", f"{number(gpus)} of {node.gpus} {node.gpu_type or ''}".rstrip()
    taken = used(here)
    for name, has in amounts(node).items():
        spelt = size if name == "memory" else number
        if has or taken[name]:
            yield f"{name} in use", f"{spelt(taken[name]) if taken[name] else 0} of {spelt(has)}"


def _terms(node: Node) -> Iterator[tuple[str, str]]:
    yield "price an hour", money(node.price)
    if node.interruptions_per_hour:
        yield "interruptions an hour", number(node.interruptions_per_hour)
    if node.state == "launchable" and node.boot_time:
        yield "boots in", duration(node.boot_time)
    if node.closes_in is not None:
        yield "closes in", duration(node.closes_in)
    if node.taints:
        yield (
            "taints",
            ", ".join(f"{each.key}{f'={each.value}' * bool(each.value)}:{each.effect}" for each in node.taints),
        )
    if node.datasets:
        yield "datasets cached", ", ".join(node.datasets)
