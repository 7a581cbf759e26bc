"""A pod's volumes: whether they are ready, where they can be reached, and how many a node can attach."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from instances.errors import quote
from instances.importers.kubernetes.faults import ODDITIES, reason_for
from instances.importers.kubernetes.objects import (
    CSI_NODE,
    POD,
    VOLUME,
    VOLUME_ATTACHMENT,
    VOLUME_CLAIM,
    Object,
    Objects,
)
from instances.importers.kubernetes.pods import has_finished
from instances.importers.kubernetes.reading import Fields, UnmodelledError
from instances.importers.kubernetes.rules.affinity import namespace_of
from instances.importers.kubernetes.rules.disks import in_tree_driver, inline_disks, zones
from instances.importers.kubernetes.rules.marks import EVERYWHERE, MARK, Alternatives, both, may_arrive, take
from instances.importers.kubernetes.selection import alternatives

ATTACHMENTS = "attachable-volumes-csi-"  # a resource, before the name of a driver
_NO_LIMIT = 10**6
_MOST_ALTERNATIVES = 1000
_PROVISIONER = "volume.kubernetes.io/storage-provisioner"


class _Claim(NamedTuple):
    """All that placement needs to know of a PersistentVolumeClaim and its volume."""

    trouble: str = ""
    owner: str | None = None
    alone: bool = False
    driver: str | None = None
    reach: Alternatives = ()


class Volumes:
    def __init__(self) -> None:
        self._objects: Objects = {}
        self._consulted: dict[str, tuple[tuple[Object | None, Object | None], _Claim]] = {}
        self._limits: Mapping[str, Mapping[str, int]] = {}  # by node, then driver
        self._csi_nodes: Mapping[str, Object] = {}
        self._limited: list[str] = []
        self._lingering: Counter[tuple[str, str]] = Counter()

    def refresh(self, objects: Objects) -> bool:
        self._objects, before = objects, (self._limits, self._lingering)
        if objects[CSI_NODE] != self._csi_nodes:
            self._csi_nodes = dict(objects[CSI_NODE])
            self._limits = {name: limits for name, each in self._csi_nodes.items() if (limits := _limits(each))}
            self._limited = sorted(set().union(*self._limits.values()))
        self._lingering = _lingering(objects) if self._limited and objects[VOLUME_ATTACHMENT] else Counter()
        changed = (known != self._claim(key) for key, (_, known) in list(self._consulted.items()))
        if stale := (self._limits, self._lingering) != before or any(changed):
            self._consulted.clear()
        return stale

    def node(self, node: Object, fields: Fields) -> None:
        if self._limited:
            name = node["metadata"]["name"]
            room = {ATTACHMENTS + driver: _NO_LIMIT for driver in self._limited}
            for driver, limit in self._limits.get(name, {}).items():
                room[ATTACHMENTS + driver] = max(0, limit - self._lingering[name, driver])
            fields["resources"] = {**fields.get("resources", {}), **room}

    def pod(self, pod: Object, fields: Fields) -> None:
        drivers: dict[str, str | None] = {}  # by claim or inline volume, so that one mounted twice counts once
        for volume in pod["spec"].get("volumes") or ():
            if _is_claimed(volume):
                key = _claim_key(pod, volume)
                if key not in drivers:
                    drivers[key] = self._use(pod, fields, key, "ephemeral" in volume).driver
            else:
                drivers[volume.get("name", "")] = in_tree_driver(volume)
                for held, clashing in inline_disks(volume):
                    take(fields, held, clashing)
        if asked := Counter(f"{ATTACHMENTS}{driver}" for driver in drivers.values() if driver in self._limited):
            fields["resources"] = {**fields.get("resources", {}), **asked}

    def _use(self, pod: Object, fields: Fields, key: str, ephemeral: bool) -> _Claim:
        claim = self._claim(key)
        if claim.alone:
            take(fields, [label := f"{MARK}read-write-once-pod/{key}"], [label], EVERYWHERE)
        if "running" not in fields:
            if claim.trouble:
                raise UnmodelledError(f"its volume claim {quote(key)} {claim.trouble}", "volume")
            if ephemeral and claim.owner != pod["metadata"].get("uid"):
                raise UnmodelledError(
                    f"the claim {quote(key)} of its ephemeral volume was not made for this pod", "volume"
                )
        if claim.reach and may_arrive(fields):
            reach = both(fields.get("node_affinity", ()), claim.reach)
            if len(reach) <= _MOST_ALTERNATIVES:
                fields["node_affinity"] = reach
            elif "running" in fields:
                fields["movable"] = False
            else:
                raise UnmodelledError(f"its node affinity and its volumes' come to over {_MOST_ALTERNATIVES:,} terms")
        return claim

    def _claim(self, key: str) -> _Claim:
        claim = self._objects[VOLUME_CLAIM].get(key)
        volume = self._objects[VOLUME].get((claim.get("spec") or {}).get("volumeName", "")) if claim else None
        known = self._consulted.get(key)
        if not known or known[0][0] is not claim or known[0][1] is not volume:
            try:
                read = _read_claim(claim, volume)
            except ODDITIES as error:
                read = _Claim(f"is of no use: {reason_for(error).message}")
            known = self._consulted[key] = (claim, volume), read
        return known[1]


def _is_claimed(volume: Object) -> bool:
    return "ephemeral" in volume or "persistentVolumeClaim" in volume


def _claim_key(pod: Object, volume: Object) -> str:
    if "ephemeral" in volume:
        return f"{namespace_of(pod)}/{pod['metadata']['name']}-{volume['name']}"
    return f"{namespace_of(pod)}/{volume['persistentVolumeClaim']['claimName']}"


def _lingering(objects: Objects) -> Counter[tuple[str, str]]:
    """By node and driver, the volumes that are still attached though no pod there uses them."""
    used = set()
    for pod in objects[POD].values():
        with suppress(*ODDITIES):
            if (node := pod["spec"].get("nodeName")) and not has_finished(pod):
                for volume in filter(_is_claimed, pod["spec"].get("volumes") or ()):
                    if claim := objects[VOLUME_CLAIM].get(_claim_key(pod, volume)):
                        used.add((node, claim["spec"].get("volumeName")))
    found: Counter[tuple[str, str]] = Counter()
    for attachment in objects[VOLUME_ATTACHMENT].values():
        with suppress(*ODDITIES):
            spec = attachment["spec"]
            if (spec["nodeName"], spec["source"]["persistentVolumeName"]) not in used:
                found[spec["nodeName"], spec["attacher"]] += 1
    return found


def _limits(csi_node: Object) -> dict[str, int]:
    try:
        drivers = (csi_node.get("spec") or {}).get("drivers") or ()
        counts = {driver["name"]: (driver.get("allocatable") or {}).get("count") for driver in drivers}
    except ODDITIES:
        return {}
    return {name: count for name, count in counts.items() if type(count) is int and isinstance(name, str)}


def _read_claim(claim: Object | None, volume: Object | None) -> _Claim:
    if claim is None:
        return _Claim("does not exist")
    metadata, source = claim["metadata"], (volume or {}).get("spec") or {}
    owner = next((each.get("uid") for each in metadata.get("ownerReferences") or () if each.get("controller")), None)
    alone = "ReadWriteOncePod" in ((claim.get("spec") or {}).get("accessModes") or ())
    if volume is None:
        return _Claim(_trouble(claim, volume), owner, alone, (metadata.get("annotations") or {}).get(_PROVISIONER))
    required = (source.get("nodeAffinity") or {}).get("required")
    reach = both(alternatives(required) if required else (), zones(volume))
    driver = (source.get("csi") or {}).get("driver") or in_tree_driver(source)
    return _Claim(_trouble(claim, volume), owner, alone, driver, reach)


def _trouble(claim: Object, volume: Object | None) -> str:
    metadata, name = claim["metadata"], (claim.get("spec") or {}).get("volumeName")
    if metadata.get("deletionTimestamp"):
        return "is being deleted"
    if (claim.get("status") or {}).get("phase") == "Lost":
        return f"has lost its volume {quote(name)}"
    if not name:
        return "is not bound; if its class is WaitForFirstConsumer it will stay so, as Berth picks no node for a claim"
    if "pv.kubernetes.io/bind-completed" not in (metadata.get("annotations") or {}):
        return f"is not yet bound to its volume {quote(name)}"
    return "" if volume else f"is bound to the volume {quote(name)}, which does not exist"
