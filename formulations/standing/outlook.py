"""The jobs that are expected, as each GPU type sees them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from formulations.standing.cluster import Cluster
from instances.cluster import GpuType
from instances.expected import Expected
from instances.quantities import milli

FEEDING = ("cpu", "memory")  # the resources that an expected shape asks for beside its GPUs
SHARE_TOLERANCE = 5e-10
_NEGLIGIBLE = 1e-100  # to divide by less could overflow


class Prospect(NamedTuple):
    gpus: float
    amounts: tuple[int, ...]  # thousandths of each of FEEDING


class Outlook(NamedTuple):
    """What may come to the GPUs of one type."""

    chances: Mapping[Prospect, float]  # they add up to less than 1 if some shapes refuse the type
    appetite: tuple[float, ...]  # the GPUs that a thousandth of each of FEEDING serves, on average. 0: none is needed


def outlooks(
    expected: Sequence[Expected], cluster: Cluster, gpu_types: Mapping[str | None, GpuType]
) -> dict[str | None, Outlook]:
    """For each type that takes new work. Empty if no shape asks for any of those.

    A shape's chance is its count for each GPU that it accepts, so one that has few to choose from counts for more.
    """
    supply: Counter[str | None] = Counter()
    for kind in cluster.kinds if expected else ():
        if kind.takes_work and kind.node.gpus:
            supply[kind.node.gpu_type] += kind.node.gpus * len(kind.nodes)
    ordinary = [name for name in supply if gpu_types[name].kind == "gpu"]
    pressures: dict[str | None, dict[Prospect, float]] = {name: {} for name in supply}
    most, total = max((shape.count for shape in expected), default=0), 0.0
    for shape in expected:
        accepted = [name for name in supply if name in shape.gpu_types] if shape.gpu_types else ordinary
        if shape.gpus and shape.count and accepted:
            total += (pressure := shape.count / most / sum(supply[name] for name in accepted))
            prospect = Prospect(shape.gpus, tuple(milli(getattr(shape, name)) for name in FEEDING))
            for name in accepted:
                pressures[name][prospect] = pressures[name].get(prospect, 0.0) + pressure
    return {name: _outlook(on_type, total) for name, on_type in pressures.items()} if total else {}


def _outlook(pressures: Mapping[Prospect, float], total: float) -> Outlook:
    chances = {prospect: pressure / total for prospect, pressure in pressures.items()}
    gpus = sum(chance * each.gpus for each, chance in chances.items())
    asked = (sum(chance * each.amounts[at] for each, chance in chances.items()) for at in range(len(FEEDING)))
    return Outlook(chances, tuple(gpus / amount if amount > _NEGLIGIBLE else 0.0 for amount in asked))
