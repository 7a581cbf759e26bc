"""A catalogue's offers as nodes of one instance."""

from collections.abc import Iterable, Mapping
from itertools import count

from instances.cluster import Node
from instances.importers.prices import SPOT_INTERRUPTIONS_PER_HOUR, Offer
from instances.instance import Instance
from instances.scenarios.catalogues import own_gpu_type
from instances.validation import validated
from optimizer.report.words import some

NEW_DOMAIN = "new"


def as_node(instance: Instance, offer: Offer, labels: Mapping[str, str]) -> Node:
    """At its price by the hour whatever its terms, and with the instance's spelling of its GPU type."""
    spot = offer.terms == "spot"
    entry = {
        "name": unused_name(instance, offer.name),
        "cpu": offer.cpu,
        "memory": offer.memory,
        "gpus": offer.gpus,
        "gpu_type": offer.gpu_type and own_gpu_type(instance, offer.gpu_type),
        "labels": dict(labels),
        "price": offer.price,
        "state": "launchable",
        "spot": spot,
        "interruptions_per_hour": SPOT_INTERRUPTIONS_PER_HOUR if spot else 0.0,
    }
    return validated(Node, entry)


def new_domain(instance: Instance) -> dict[str, str]:
    """Labels that put new nodes together, and apart from the others. Without any, `within` would rule them out."""
    keys = {demand.within for job in instance.jobs for demand in (job, *job.roles)} - {"node"}
    return dict.fromkeys([*instance.topology, *sorted(filter(None, keys))], NEW_DOMAIN)


def unused_name(instance: Instance, wanted: str) -> str:
    """Nor does it clash when numbered."""
    taken = {part for name in instance.nodes_by_name for part in (name, name.rpartition("-")[0])}
    return next(name for extra in count() if (name := wanted + "-new" * extra) not in taken)


def unknown_types(instance: Instance, nodes: Iterable[Node]) -> list[str]:
    """A note on the types whose speed and memory the instance doesn't give, if it gives those of others."""
    names = sorted({node.gpu_type for node in nodes if node.gpu_type} - instance.gpu_types.keys())
    if not (names and instance.gpu_types):
        return []
    return [f"gpu_types has no entry for {some(names)}, so speed 1 and unknown memory were assumed."]
