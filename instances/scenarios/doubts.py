"""What a scenario's changes made doubtful."""

from collections.abc import Iterator, Sequence

from instances.cluster import Node
from instances.errors import quote
from instances.instance import Instance


def doubts(changed: Instance, base: Instance) -> tuple[str, ...]:
    if changed.digest == base.digest:
        return ("The changes leave the instance as it was.",)
    notes = [warning for warning in changed.warnings if warning not in base.warnings]
    known = {*changed.gpu_types, *(node.gpu_type for node in base.nodes)}
    for gpu_type in sorted({node.gpu_type for node in changed.nodes if node.gpu_type} - known):
        notes.append(f"The GPU type {gpu_type} is new, and has speed 1: give `gpu_speed` if it is faster.")
    added = [node for node in changed.nodes if node.name not in base.nodes_by_name]
    return (*notes, *_about_added(added, base.nodes))


def _about_added(added: Sequence[Node], others: Sequence[Node]) -> Iterator[str]:
    priced = any(node.price or node.fixed_price for node in others)
    suspects = {
        "costs nothing: give `price` or `fixed_price`": [
            node for node in added if priced and not (node.price or node.fixed_price)
        ],
        "is spot but never interrupted: give `interruptions_per_hour`": [
            node for node in added if node.spot and not node.interruptions_per_hour
        ],
        "is spot but pays a fixed price, up or not: give `fixed_price=0` if it is rented": [
            node for node in added if node.spot and node.fixed_price
        ],
        "is spot but always up and paid for: give `state=launchable` if it is rented as needed": [
            node for node in added if node.spot and node.state != "launchable"
        ],
    }
    for doubt, nodes in suspects.items():
        if nodes:
            more = f" (and {len(nodes) - 1:,} more)" if len(nodes) > 1 else ""
            yield f"The added node {quote(nodes[0].name)}{more} {doubt}."
