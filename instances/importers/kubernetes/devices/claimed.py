"""What DRA claims add to nodes and pods. Devices that no job of the instance holds are left out of their node."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from instances.importers.kubernetes.devices import claims
from instances.importers.kubernetes.devices.allocating import Share, Usage, held_by
from instances.importers.kubernetes.devices.cards import Card
from instances.importers.kubernetes.devices.inventory import Inventory, Need, amount_fields, room_for
from instances.importers.kubernetes.devices.slices import Device, DeviceId
from instances.importers.kubernetes.faults import ODDITIES, reason_for
from instances.importers.kubernetes.objects import (
    DEVICE_CLAIM,
    DEVICE_CLASS,
    DEVICE_SLICE,
    POD,
    Object,
    Objects,
    identical,
)
from instances.importers.kubernetes.pods import has_finished
from instances.importers.kubernetes.reading import Fields, UnmodelledError
from instances.importers.kubernetes.requests import requests_of
from instances.importers.kubernetes.selection import alternatives
from instances.plan import Reason


class Offer(NamedTuple):
    """What a node has."""

    bank: tuple[DeviceId, ...]  # by index in `gpus`
    card: Card | None
    counters: Mapping[str, int]


class Take(NamedTuple):
    """What a pod holds, or would."""

    fields: Fields
    cards: frozenset[Card] = frozenset()
    indices: tuple[int, ...] = ()
    counter: str | None = None
    places: tuple[list[list[Fields]], ...] = ()  # a node affinity for each claim that is allocated
    refusal: Reason | None = None


class Claimed:
    def __init__(self) -> None:
        self.offers: dict[str, Offer] = {}
        self.inventory = Inventory((), ())
        self._slices: tuple[Object, ...] = ()
        self._with_plugins: frozenset[str] = frozenset()
        self._objects: Objects = {}
        self._resources: Collection[str] = ()
        self._held: dict[str, list[tuple[Device, Share | None]]] = {}  # by pod key
        self._staying: set[str] = set()  # pods whose devices would not come free if they left
        self._first: dict[str, str] = {}  # by claim: the pending pod that is to have it allocated
        self._needs: dict[str, Need] = {}  # by counter
        self._takes: dict[str, tuple[Object, Take]] = {}

    def refresh(self, objects: Objects, with_plugins: Collection[str], resources: Collection[str]) -> bool:
        """`resources` are those that the plugins' nodes have as `gpus`. Is an earlier offer or take out of date?"""
        self._objects, self._resources = objects, resources
        if not (objects[DEVICE_SLICE] or objects[DEVICE_CLAIM] or self._slices or self._takes):
            return False
        self._take_stock(tuple(objects[DEVICE_SLICE].values()), frozenset(with_plugins))
        offers, takes = self.offers, self._takes
        usage, withheld = self._follow_allocations()
        self.offers = {node: _offer(bank, withheld) for node, bank in self.inventory.banks.items()}
        self._needs, self._takes, self._first = {}, {}, {}
        for key, pod in sorted(self._claimants(), key=_seniority):
            self.take(key, pod)
        self.inventory.forget_unasked()
        self._count_room(usage)
        unchanged = ((takes[key], now) for key, now in self._takes.items() if key in takes and takes[key][0] is now[0])
        return self.offers != offers or any(before[1] != now[1] for before, now in unchanged)

    def take(self, key: str, pod: Object) -> Take:
        if key not in self._takes or self._takes[key][0] is not pod:
            try:
                take = self._holding(key, pod) if pod["spec"].get("nodeName") else self._asking(key, pod)
            except ODDITIES as error:
                take = Take({}, refusal=reason_for(error))
            self._takes[key] = pod, take
        return self._takes[key][1]

    def holds_any(self, key: str) -> bool:
        return key in self._held

    def _take_stock(self, slices: tuple[Object, ...], with_plugins: frozenset[str]) -> None:
        if not identical(slices, self._slices) or with_plugins != self._with_plugins:
            self.inventory, self._slices, self._with_plugins = Inventory(slices, with_plugins), slices, with_plugins

    def _follow_allocations(self) -> tuple[Usage, set[DeviceId]]:
        usage, withheld = Usage(), set()
        self._held, self._staying = defaultdict(list), set()
        for claim in self._objects[DEVICE_CLAIM].values():
            try:
                held = [held_by(result) for result in claims.results(claim)]
                users = list(self._live_consumers(claim))
                ends = claims.ends_with_consumers(claim)
            except ODDITIES:  # nobody can tell what it holds
                held, users, ends = [(device, None) for device in self.inventory.devices], [], False
            if not users and ends and claims.consumers(claim):
                continue  # the controller is about to free its devices
            holder, node = next(((key, node) for key, node in users if node), ("", None))
            if len(users) > 1 or not ends:
                self._staying.update(key for key, _ in users)
            for name, share in held:
                usage.take(name, share)
                if (device := self.inventory.devices.get(name)) and node and device.node == node:
                    self._held[holder].append((device, share))
                else:
                    withheld.add(name)
        return usage, withheld

    def _live_consumers(self, claim: Object) -> Iterator[tuple[str, str | None]]:
        """Each with its node. One that is no pod has none."""
        pods = self._objects[POD]
        for consumer in claims.consumers(claim):
            key = f"{claim['metadata'].get('namespace', 'default')}/{consumer['name']}"
            if consumer.get("apiGroup") or consumer["resource"] != "pods":
                yield "", None
            elif (pod := pods.get(key)) and pod["metadata"].get("uid") == consumer["uid"] and not has_finished(pod):
                yield key, pod["spec"].get("nodeName")

    def _claimants(self) -> Iterator[tuple[str, Object]]:
        for key, pod in self._objects[POD].items():
            spec = pod.get("spec")
            if isinstance(spec, dict) and (spec.get("resourceClaims") or key in self._held) and _is_in_play(pod):
                yield key, pod

    def _holding(self, key: str, pod: Object) -> Take:
        """It never moves: its fields say what it holds, not what its claims would ask for elsewhere."""
        fields: Fields = {"movable": False} | ({"preemptible": False} if key in self._staying else {})
        offer = self.offers.get(pod["spec"]["nodeName"])
        held = [(device, share) for device, share in self._held.get(key, ()) if offer and device.id in offer.bank]
        if not (held and offer and offer.card):
            return Take(fields)
        indices = tuple(sorted({offer.bank.index(device.id) for device, _ in held}))
        fields |= amount_fields(dict(held)) if len(held) == 1 else {"gpus": len(indices)}
        return Take(fields, frozenset({offer.card}), indices)

    def _asking(self, key: str, pod: Object) -> Take:
        requests: list[claims.Request] = []
        places = []
        for claim in claims.claims_of(pod, self._objects[DEVICE_CLAIM]):
            if (allocation := claims.allocation(claim)) is None:
                requests += claims.requests_of(claim, self._objects[DEVICE_CLASS]).values()
                self._wait_for_turn(key, claim)
            elif allocation.get("nodeSelector"):
                places.append(alternatives(allocation["nodeSelector"]))
        if not requests:
            return Take({}, places=tuple(places))
        asked = requests_of(pod)
        need = self.inventory.need(tuple(sorted(requests)), not any(map(asked.get, self._resources)))
        if need.counter:
            self._needs[need.counter] = need
        return Take(need.fields, need.cards, (), need.counter, tuple(places))

    def _wait_for_turn(self, key: str, claim: Object) -> None:
        """Pods that share a claim need its devices once. So one is placed, and the others follow it."""
        name = claim["metadata"]["name"]
        if (first := self._first.setdefault(f"{key.partition('/')[0]}/{name}", key)) != key:
            message = f"it shares ResourceClaim {name} with {first}, which must be placed first"
            raise UnmodelledError(message, claims.NOT_READY)

    def _count_room(self, usage: Usage) -> None:
        for counter, need in self._needs.items():
            for node, room in room_for(need, usage).items():
                offer = self.offers.get(node) or Offer((), None, {})
                self.offers[node] = offer._replace(counters={**offer.counters, counter: room})


def _offer(bank: list[Device], withheld: Collection[DeviceId]) -> Offer:
    return Offer(tuple(device.id for device in bank if device.id not in withheld), bank[0].card, {})


def _is_in_play(pod: Object) -> bool:
    spec = pod["spec"]
    return bool(spec.get("nodeName")) or not (spec.get("schedulingGates") or pod["metadata"].get("deletionTimestamp"))


def _seniority(entry: tuple[str, Object]) -> tuple[str, str]:
    return str(entry[1]["metadata"].get("creationTimestamp")), entry[0]
