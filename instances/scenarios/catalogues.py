"""An instance's nodes in a price catalogue."""

import re
from collections.abc import Sequence

from instances.cluster import Node
from instances.errors import InputError, quote
from instances.instance import Instance
from instances.scenarios.changes import Listed, Price
from instances.scenarios.selecting import nearest

MACHINE_LABEL = "node.kubernetes.io/instance-type"


def own_gpu_type(instance: Instance, listed: str) -> str:
    """The instance's spelling of a catalogue's GPU type, if it has the type."""
    own = sorted({*instance.gpu_types, *(node.gpu_type for node in instance.nodes if node.gpu_type)})
    return listed if listed in own else next((name for name in own if _plain(name) == _plain(listed)), listed)


def listed_price(node: Node, change: Price) -> float:
    """That of the machine that its label names, or else of the cheapest that has its GPUs and no less of the rest."""
    machines = [each for each in change.listed if each.machine == node.labels.get(MACHINE_LABEL)]
    machines = machines or _large_enough(node, change.listed)
    prices = [price for each in machines if (price := each.spot_price if node.spot else each.price) is not None]
    if not prices:
        raise InputError(f"the catalogue has no {'spot ' * node.spot}price for a machine like {quote(node.name)}")
    return min(prices)


def _large_enough(node: Node, listed: Sequence[Listed]) -> list[Listed]:
    alike = [each for each in listed if not node.gpus or _plain(each.gpu_type) == _plain(node.gpu_type)]
    if not alike:
        hint = nearest(node.gpu_type or "", (each.gpu_type for each in listed if each.gpu_type))
        raise InputError(f"the catalogue has no {quote(node.gpu_type)}, the GPU type of {quote(node.name)}{hint}")
    return [each for each in alike if each.gpus == node.gpus and each.cpu >= node.cpu and each.memory >= node.memory]


def _plain(gpu_type: str | None) -> str:
    return re.sub(r"nvidia|tesla|[^a-z0-9]", "", (gpu_type or "").lower())
