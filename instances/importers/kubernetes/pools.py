"""Nodes that are not there yet, and the pools that they and the real ones belong to."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

from instances.cluster import Node
from instances.importers.kubernetes.objects import Object
from instances.importers.kubernetes.selection import HOSTNAME, POOL_LABEL
from instances.importers.kubernetes.settings import Pool

_ON_EVERY_NODE = {"kubernetes.io/os": "linux"}


def pool_of(node: Node) -> str | None:
    """For a node of a reading, launchable or real."""
    return node.labels.get(POOL_LABEL)


def pool_with(labels: Mapping[str, str], pools: Mapping[str, Pool]) -> str | None:
    """The first pool that claims a real node with these labels."""
    return next(
        (name for name, pool in pools.items() if (pool.selector or pool.labels).items() <= labels.items()), None
    )


def launchable_names(
    pools: Mapping[str, Pool], real: Iterable[Node], held: Collection[str], without: Collection[str]
) -> Iterator[tuple[str, str]]:
    """The pool and name of each node that may still be added. No real node's name has a colon.

    As a pool fills up, the names that nothing is promised go first. A node given up on still counts as asked for.
    """
    sizes = Counter(map(pool_of, real))
    for name, pool in pools.items():
        if name not in without:
            names = [f"{name}:{index}" for index in range(pool.max)]
            kept = set(
                sorted(names, key=lambda each: (each not in held, each not in without))[: _room(pool, sizes[name])]
            )
            yield from ((name, each) for each in names if each in kept and each not in without)


def _room(pool: Pool, size: int) -> int:
    return max(0, pool.max - size)


def as_it_would_be(name: str, pool: Pool) -> Object:
    """The Node object of a pool's next node."""
    labels = _ON_EVERY_NODE | pool.labels | pool.selector | {HOSTNAME: name}
    return {
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": [taint.model_dump() for taint in pool.taints]},
        "status": {"allocatable": {resource: str(amount) for resource, amount in pool.allocatable.items()}},
    }
