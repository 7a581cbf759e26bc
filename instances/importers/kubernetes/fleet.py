"""The nodes of a reading. While none changes they stay the same objects, so the solvers keep what they know of them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from instances.cluster import Dataset, Node
from instances.columns import Columns
from instances.importers.kubernetes.faults import ODDITIES, reason_for
from instances.importers.kubernetes.images import images_on
from instances.importers.kubernetes.nodes import less, node_fields, usual_topology
from instances.importers.kubernetes.objects import Object, identical
from instances.importers.kubernetes.pools import as_it_would_be, launchable_names, pool_with
from instances.importers.kubernetes.reading import Aspect, Fields
from instances.importers.kubernetes.selection import NAME_LABEL, POOL_LABEL
from instances.importers.kubernetes.settings import Pool, Settings
from instances.jobs import Job
from instances.selectors import Taint


class _Read(NamedTuple):
    source: Object
    node: Node
    images: Mapping[str, int]
    fault: str | None = None


class Fleet:
    def __init__(self, settings: Settings, aspects: Sequence[Aspect]) -> None:
        self._settings, self._aspects = settings, aspects
        self._read: dict[str, _Read] = {}
        self._launchable: dict[str, Node] = {}
        self._reduced: dict[str, tuple[Sequence[Node | Job], Node]] = {}
        self._stale = False
        self.real: dict[str, Node] = {}
        self.images: dict[str, Dataset] = {}
        self.soft_taints: dict[str, list[Taint]] = {}  # by key
        self.faults: dict[str, str] = {}
        self.columns: Columns[Node] = Columns(())

    def forget(self) -> None:
        self._stale, self._launchable = True, {}

    def follow(self, objects: Mapping[str, Object]) -> None:
        before, self._read = self._read, {}
        changed = before.keys() != objects.keys()
        for name in sorted(objects):
            known = before.get(name)
            if known is None or known.source is not objects[name] or self._stale:
                fresh = self._node(name, objects[name])
                if known and known[1:] == fresh[1:]:
                    known = known._replace(source=fresh.source)
                else:
                    known, changed = fresh, True
            self._read[name] = known
        self._stale = False
        if changed:
            self.real = {name: each.node for name, each in self._read.items()}
            self.faults = {name: each.fault for name, each in self._read.items() if each.fault}
            self.soft_taints = _soft_taints(self.real.values(), self._settings.pools.values())
            sizes = {image: size for each in self._read.values() for image, size in each.images.items()}
            if sizes != {image: each.size for image, each in self.images.items()}:
                self.images = {image: Dataset(size=size) for image, size in sizes.items()}

    def settle(
        self,
        residents: Mapping[str, Sequence[Job]],
        closed: Collection[str],
        held: Collection[str],
        without: Collection[str],
    ) -> None:
        """Makes `columns`: the real nodes less their residents, and then the launchable ones."""
        nodes = dict(self.real)
        before, self._reduced = self._reduced, {}
        for name, jobs in residents.items():
            parts: list[Node | Job] = [nodes[name], *jobs]
            known = before.get(name)
            self._reduced[name] = known if known and identical(known[0], parts) else (parts, less(nodes[name], jobs))
            nodes[name] = self._reduced[name][1]
        for name in closed:
            nodes[name] = nodes[name].model_copy(update={"state": "cordoned"})
        for pool, name in launchable_names(self._settings.pools, self.real.values(), held, without):
            if name not in self._launchable:
                self._launchable[name] = self._to_launch(pool, name)
            nodes[name] = self._launchable[name]
        if (rows := tuple(nodes.values())) != self.columns.rows:
            self.columns = Columns(rows)

    @property
    def topology(self) -> tuple[str, ...]:
        if self._settings.topology is not None:
            return self._settings.topology
        return self.columns.kept("usual topology", lambda: usual_topology(self.columns.rows))

    def _node(self, name: str, source: Object) -> _Read:
        try:
            fields = self._fields(source)
            if pool := pool_with(fields["labels"], self._settings.pools):
                fields["labels"][POOL_LABEL] = pool
            return _Read(source, Node.model_validate(fields), images_on(source))
        except ODDITIES as error:
            return _Read(source, _closed(name, source), {}, reason_for(error).message)

    def _to_launch(self, pool_name: str, name: str) -> Node:
        pool = self._settings.pools[pool_name]
        fields = self._fields(as_it_would_be(name, pool))
        fields["labels"][POOL_LABEL] = pool_name
        return Node.model_validate(fields | {"state": "launchable", "boot_time": pool.boot_time})

    def _fields(self, source: Object) -> Fields:
        fields = node_fields(source, self._settings)
        for aspect in self._aspects:
            aspect.node(source, fields)
        fields["resources"].pop("gpus", None)  # not a legal name in Kubernetes, and a field of its own in Berth
        return fields


def _closed(name: str, source: Object) -> Node:
    """Stands in for a node that can't be read. It keeps its labels, so that its pods still count in their zone."""
    labels = source["metadata"].get("labels")
    try:
        return Node(name=name, labels=labels | {NAME_LABEL: name}, state="cordoned")
    except ODDITIES:
        return Node(name=name, labels={NAME_LABEL: name}, state="cordoned")


def _soft_taints(nodes: Iterable[Node], pools: Iterable[Pool]) -> dict[str, list[Taint]]:
    by_key: dict[str, list[Taint]] = {}
    every = [taint for node in nodes for taint in node.taints] + [taint for pool in pools for taint in pool.taints]
    for taint in dict.fromkeys(taint for taint in every if not taint.forbids):
        by_key.setdefault(taint.key, []).append(taint)
    return by_key
