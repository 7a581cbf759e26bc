"""Berth adds no node. It asks an autoscaler by marking pods, and gives up on a pool that does not deliver."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from dispatcher.acting.starts import Start
from instances.cluster import Node
from instances.importers.kubernetes.pools import pool_of
from instances.importers.kubernetes.settings import Dispatch
from instances.instance import Instance

log = logging.getLogger(__name__)


class _Order(NamedTuple):
    nodes: int  # still to come
    until: float


class Launches:
    def __init__(self, settings: Dispatch) -> None:
        self._settings = settings
        self._orders: dict[tuple[str, str], _Order] = {}  # by job and pool
        self._left_out: dict[str, float] = {}  # by pool, until

    @property
    def left_out(self) -> tuple[str, ...]:
        return tuple(sorted(self._left_out))

    @property
    def deadlines(self) -> list[float]:
        return [*(order.until for order in self._orders.values()), *self._left_out.values()]

    def expire(self, now: float) -> None:
        self._left_out = {pool: until for pool, until in self._left_out.items() if until > now}
        for pool in {pool for (_, pool), order in self._orders.items() if order.until <= now}:
            log.warning("No node came from pool %s. It is left out for %g s", pool, self._settings.pool_backoff)
            self._left_out[pool] = now + self._settings.pool_backoff
        self._orders = {key: order for key, order in self._orders.items() if key[1] not in self._left_out}

    def note(self, starts: Sequence[Start], instance: Instance, now: float) -> None:
        """All the starts of a plan. A job's patience starts anew whenever it needs fewer nodes than ever before."""
        before, self._orders = self._orders, {}
        for start in starts:
            pools = [pool_of(instance.nodes_by_name[name]) or name for name in start.launches]
            for pool in set(pools):
                order, wanted = before.get((start.name, pool)), pools.count(pool)
                if order is None or wanted < order.nodes:
                    order = _Order(wanted, now + self._settings.launch_timeout)
                self._orders[start.name, pool] = order


def arrivals(awaited: Sequence[Node], instance: Instance, promised: Collection[str]) -> Mapping[str, str]:
    """For launchable nodes, by name, the real ones that have come in their place: ready, alike, and still empty."""
    running = (job.running for job in instance.jobs if job.running)
    used = {*promised, *(replica.node for each in running for replica in each.replicas if replica)}
    empty = [node for node in instance.nodes if node.state == "ready" and node.name not in used and pool_of(node)]
    found = {}
    for wanted in awaited:
        if node := next((node for node in empty if _is_like(node, wanted)), None):
            found[wanted.name] = node.name
            empty.remove(node)
    return found


def _is_like(node: Node, wanted: Node) -> bool:
    """A new node reports its GPUs, and sheds its start-up taints, some time after it is ready."""
    taints = {taint.key for taint in node.taints if taint.forbids} <= {taint.key for taint in wanted.taints}
    return pool_of(node) == pool_of(wanted) and node.gpus >= wanted.gpus and taints and node.takes_new_work
