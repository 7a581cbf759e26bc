"""Allocate a pod's ResourceClaims before it is bound, and take them back if it isn't.

The API server accepts one device in two claims. So a device is checked to be free before it is written, and again
once the watch has brought that write, and with it every allocation that anyone made earlier.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from threading import Lock

from dispatcher.acting.allocations import allocate, is_usable_on
from dispatcher.cluster.api import FORBORNE, PROTOBUF, Api, ApiError
from dispatcher.cluster.finalizers import with_finalizer
from dispatcher.cluster.mirror import Mirror
from instances.importers.kubernetes.devices import claims
from instances.importers.kubernetes.devices.allocating import Usage, held_by
from instances.importers.kubernetes.devices.slices import Device, devices_of
from instances.importers.kubernetes.objects import (
    DEVICE_CLAIM,
    DEVICE_CLASS,
    DEVICE_SLICE,
    NODE,
    POD,
    Kind,
    Object,
    key_of,
)
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.reading import UnmodelledError
from instances.plan import Replica

_WATCH_PATIENCE = 10.0  # seconds
_ATTEMPTS = 4  # at a release that others' writes keep overtaking

log = logging.getLogger(__name__)


class ClaimError(Exception):
    """A pod's devices could not be reserved, so it must not be bound."""


class Claims:
    """Safe to share among threads."""

    def __init__(self, api: Api, mirror: Mirror, reader: Reader) -> None:
        self._api, self._mirror, self._reader = api, mirror, reader
        self._lock = Lock()
        self._turn = Lock()  # a gang's pods that share a claim would otherwise overtake each other's writes
        self._slices: Mapping[str, Object] | None = None
        self._devices: dict[str | None, list[Device]] = {}  # by node
        self._holders: dict[tuple[str, str], set[str]] = defaultdict(set)  # claim keys, by driver and pool
        self._writing: dict[str, Object] = {}  # claims as they are about to be

    def reserve(self, pod: Object, replica: Replica) -> None:
        """Afterwards the pod may be bound to the replica's node. On a ClaimError it holds nothing."""
        if not pod["spec"].get("resourceClaims"):
            return
        try:
            self._reserve(pod, replica)
        except (ApiError, ClaimError, UnmodelledError) as error:
            self.release(pod)
            raise ClaimError(str(error)) from error

    def release(self, pod: Object) -> None:
        """Unless the pod turns out to be bound. What can't be taken back now is left for `sweep`."""
        if not pod["spec"].get("resourceClaims"):
            return
        try:
            now = self._api.find(POD, key_of(pod))
            if not (now and now["metadata"]["uid"] == pod["metadata"]["uid"] and now["spec"].get("nodeName")):
                for key in filter(None, claims.claim_keys(pod)):
                    self._withdraw(key, pod)
        except ApiError as error:
            if error.reason != FORBORNE:
                log.warning("The devices of %s could not be released yet: %s", key_of(pod), error)

    def sweep(self) -> None:
        """Release what a crash left reserved for our unbound pods. Call it only while no bind is under way."""
        objects, stranded = self._mirror.snapshot(), {}
        for claim in objects[DEVICE_CLAIM].values():
            for consumer in claims.consumers(claim):
                pod = objects[POD].get(f"{claim['metadata']['namespace']}/{consumer['name']}")
                if pod and pod["metadata"]["uid"] == consumer["uid"] and self._waits_for_us(pod["spec"]):
                    stranded[key_of(pod)] = pod
        self._api.each(self.release, stranded.values())

    def _waits_for_us(self, spec: Object) -> bool:
        return not spec.get("nodeName") and spec.get("schedulerName") == self._reader.scheduler_name

    def _reserve(self, pod: Object, replica: Replica) -> None:
        with self._lock:
            own, allocations = self._choose(pod, replica)
            self._writing |= {key: {"status": {"allocation": each}} for key, each in allocations.items()}
        try:
            for claim in own:
                if key_of(claim) in allocations:
                    self._grant(claim, pod, allocations[key_of(claim)])
                else:
                    self._join(claim, pod)
        finally:
            with self._lock:
                for key in allocations:
                    self._writing.pop(key, None)
        for key, allocation in allocations.items():
            self._confirm(key, allocation, replica.node)

    def _choose(self, pod: Object, replica: Replica) -> tuple[list[Object], dict[str, Object]]:
        if self._slices is None:
            self._mirror.subscribe(self._note)
            for claim in self._mirror.snapshot()[DEVICE_CLAIM].values():
                self._note(DEVICE_CLAIM, None, claim)
        objects = self._mirror.snapshot()
        self._take_stock(objects[DEVICE_SLICE])
        own, node = claims.claims_of(pod, objects[DEVICE_CLAIM]), objects[NODE].get(replica.node)
        for claim in own:
            if not (node and is_usable_on(claims.allocation(claim) or {}, node)):
                raise ClaimError(f"ResourceClaim {key_of(claim)} can't be used on {replica.node}")
            if key_of(claim) in self._writing:
                raise ClaimError(f"ResourceClaim {key_of(claim)} is being allocated for another pod")
        devices, bank = self._devices.get(replica.node, []), self._reader.accelerators.bank(replica.node)
        usage = Usage((self._writing | self._holding(devices)).values())
        unallocated = [claim for claim in own if claims.allocation(claim) is None]
        if (allocations := allocate(unallocated, objects[DEVICE_CLASS], replica, devices, bank, usage)) is None:
            raise ClaimError(f"{replica.node} has no free devices for its claims any more")
        return own, allocations

    def _take_stock(self, slices: Mapping[str, Object]) -> None:
        if slices is not self._slices:
            devices = defaultdict(list)
            for device in devices_of(slices.values()):
                devices[device.node].append(device)
            self._slices, self._devices = slices, dict(devices)

    def _note(self, kind: Kind, old: Object | None, new: Object | None) -> None:
        if kind is DEVICE_CLAIM and (claim := new or old):
            before, after = ({(each["driver"], each["pool"]) for each in claims.results(c or {})} for c in (old, new))
            for pool in after:
                self._holders[pool].add(key_of(claim))
            for pool in before - after:
                self._holders[pool].discard(key_of(claim))

    def _holding(self, devices: Iterable[Device]) -> dict[str, Object]:
        """The claims that hold anything in these devices' pools."""
        keys = set[str]().union(*(self._holders.get(device.id[:2], ()) for device in devices))
        return {key: claim for key in keys if (claim := self._mirror.get(DEVICE_CLAIM, key)) and claims.results(claim)}

    def _grant(self, claim: Object, pod: Object, allocation: Object) -> None:
        if not claims.ends_with_consumers(claim):
            path = self._api.path(DEVICE_CLAIM, key_of(claim))
            protected = with_finalizer(self._api.get_protobuf(path), claims.FINALIZER, claim["metadata"])
            claim = self._api.send("PUT", path, protected, PROTOBUF)
            self._mirror.assume(DEVICE_CLAIM, claim)
        self._patch(claim, {"allocation": allocation, "reservedFor": [_consumer(pod)]})

    def _join(self, claim: Object, pod: Object) -> None:
        with self._turn:
            newest = self._mirror.get(DEVICE_CLAIM, key_of(claim))
            if not newest or claims.allocation(newest) != claims.allocation(claim):
                raise ClaimError(f"ResourceClaim {key_of(claim)} has changed meanwhile")
            if not claims.is_reserved_for(newest, pod):
                self._patch(newest, {"reservedFor": [*claims.consumers(newest), _consumer(pod)]})

    def _confirm(self, key: str, allocation: Object, node: str) -> None:
        give_up = time.monotonic() + _WATCH_PATIENCE
        while not self._mirror.has_brought(DEVICE_CLAIM, key):
            if time.monotonic() > give_up:
                raise ClaimError("the watch of ResourceClaims is too far behind to tell that the devices are free")
            time.sleep(0.002)
        devices = {device.id: device for device in self._devices.get(node, ())}
        others = Usage(claim for other, claim in self._holding(devices.values()).items() if other != key)
        for name, share in map(held_by, allocation["devices"]["results"]):
            if name not in devices or not others.has_room(devices[name], share):
                raise ClaimError(f"device {'/'.join(name)} was taken meanwhile")

    def _withdraw(self, key: str, pod: Object) -> None:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                with self._turn:
                    if (claim := self._api.find(DEVICE_CLAIM, key)) and claims.is_reserved_for(claim, pod):
                        self._leave(claim, pod)
                return
            except ApiError as error:
                if error.status != 409 or attempt == _ATTEMPTS:
                    raise

    def _leave(self, claim: Object, pod: Object) -> None:
        """As with the controller, the last consumer ends an allocation that a scheduler made."""
        others = [consumer for consumer in claims.consumers(claim) if consumer["uid"] != pod["metadata"]["uid"]]
        if others or not claims.ends_with_consumers(claim):
            self._patch(claim, {"reservedFor": others})
            return
        claim = self._patch(claim, {"reservedFor": None, "allocation": None, "devices": None})
        with suppress(ApiError):  # a finalizer alone holds nothing, and the controller lifts it on deletion
            self._patch(
                claim, finalizers=[each for each in claim["metadata"]["finalizers"] if each != claims.FINALIZER]
            )

    def _patch(self, claim: Object, status: Object | None = None, **metadata: object) -> Object:
        """Refused if the claim has changed since it was read."""
        body = {"metadata": metadata | {name: claim["metadata"][name] for name in ("uid", "resourceVersion")}}
        path = self._api.path(DEVICE_CLAIM, key_of(claim), "status" if status else "")
        written = self._api.send("PATCH", path, body | ({"status": status} if status else {}))
        self._mirror.assume(DEVICE_CLAIM, written)
        return written


def _consumer(pod: Object) -> Object:
    return {"resource": "pods", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]}
