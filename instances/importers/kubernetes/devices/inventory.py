"""The cluster's DRA devices by node, and what a pod's requests come to in Berth's terms."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from instances.importers.kubernetes.devices.allocating import Share, Suited, Usage, choose, is_selected, suited
from instances.importers.kubernetes.devices.cards import Card
from instances.importers.kubernetes.devices.claims import Request
from instances.importers.kubernetes.devices.slices import Device, devices_of
from instances.importers.kubernetes.objects import Object
from instances.importers.kubernetes.reading import Fields, UnmodelledError

_MOST_PODS = 256  # on one node


class Need(NamedTuple):
    """`counter` names a resource, for requests that `fields` and `cards` don't describe exactly.

    A node has as much of it as it has free devices for such pods.
    """

    fields: Fields
    cards: frozenset[Card]
    counter: str | None
    wanted: tuple[Mapping[str, Suited], ...]  # by node, for each device to be chosen


class Inventory:
    """A node's bank is its largest set of like accelerators, which become its `gpus`."""

    def __init__(self, slices: Iterable[Object], with_plugins: Collection[str]) -> None:
        self.devices = {device.id: device for device in devices_of(slices)}
        alike: dict[str, dict[Card, list[Device]]] = defaultdict(lambda: defaultdict(list))
        for device in self.devices.values():
            if device.node and device.card and device.node not in with_plugins:
                alike[device.node][device.card].append(device)
        self.banks = {node: max(groups.values(), key=len) for node, groups in alike.items()}
        self._banked = {device: device.card for bank in self.banks.values() for device in bank if device.card}
        self.cards = set(self._banked.values())
        self._needs: dict[tuple[tuple[Request, ...], bool], Need | UnmodelledError] = {}
        self._asked: set[tuple[tuple[Request, ...], bool]] = set()

    def forget_unasked(self) -> None:
        self._needs, self._asked = {key: self._needs[key] for key in self._asked}, set()

    def need(self, requests: tuple[Request, ...], may_bank: bool) -> Need:
        """A pod that takes `gpus` from a device plugin can't take them from a bank as well."""
        key = requests, may_bank
        if key not in self._needs:
            try:
                self._needs[key] = self._need(requests, may_bank)
            except UnmodelledError as error:
                self._needs[key] = error
        self._asked.add(key)
        if isinstance(found := self._needs[key], UnmodelledError):
            raise found.with_traceback(None)
        return found

    def _need(self, requests: tuple[Request, ...], may_bank: bool) -> Need:
        wanted: list[Suited] = []
        banked: list[Suited] = []
        for request in requests:
            options = self._options(request)
            if in_banks := {device: share for device, share in options.items() if may_bank and device in self._banked}:
                parts = {device: share for device, share in in_banks.items() if part_of(device, share) < 1}
                options = parts if parts and request.capacity else in_banks
                banked += [options] * request.count_
            wanted += [options] * request.count_
        if sum(map(_is_shared, wanted)) > 1 or (len(banked) > 1 and any(map(_is_shared, banked))):
            raise UnmodelledError("it asks for a share of a device beside other devices, which Berth does not model")
        kinds = [{self._banked[device] for device in options} for options in banked]
        cards = frozenset(set.intersection(*kinds) if kinds else ())
        if banked and not cards:
            raise UnmodelledError("it asks for accelerators of unlike types, which Berth does not model")
        every = {device for device, card in self._banked.items() if card in cards}
        exact = len(banked) == len(wanted) and all(every <= options.keys() for options in banked)
        fields = amount_fields(banked[0]) if len(banked) == 1 else {"gpus": len(banked)} if banked else {}
        return Need(fields, cards, None if exact else _counter(requests, may_bank), tuple(map(_by_node, wanted)))

    def _options(self, request: Request) -> Suited:
        if options := suited(request, self.devices.values()):
            return options
        for device in self.devices.values():
            if device.fault and is_selected(request, device):
                raise UnmodelledError(f"the device that it selects, {'/'.join(device.id)}, {device.fault}")
        raise UnmodelledError(f"no device of DeviceClass {request.device_class} suits its claim", "no_matching_node")


def part_of(device: Device, share: Share | None) -> Fraction:
    """The largest part that it takes of any capacity."""
    if share is None:
        return Fraction(1)
    parts = (Fraction(share.get(name, 0), whole) for name, whole in device.capacity.items() if whole)
    return max(parts, default=Fraction(0))


def amount_fields(options: Suited) -> Fields:
    """Enough for one of these devices, whichever it is. Memory is exact on every type, where it is what counts."""
    parts = {device: part_of(device, share) for device, share in options.items()}
    if (most := max(parts.values())) >= 1:
        return {"gpus": 1}
    memory = {device: (share or {}).get(device.memory_name or "", 0) for device, share in options.items()}
    taken = max(memory.values())
    if taken and all(
        memory[device] == taken == part * device.capacity[device.memory_name or ""] for device, part in parts.items()
    ):
        return {"gpu_memory": taken / 1000}
    return {"gpus": max(math.ceil(most * 1000), 1) / 1000}


def room_for(need: Need, usage: Usage) -> Counter[str]:
    """How many more pods with this need each node has free devices for."""
    room: Counter[str] = Counter()
    for node in set.intersection(*map(set, need.wanted)):
        wanted = [options[node] for options in need.wanted]
        left = usage.of(device for options in wanted for device in options)
        while room[node] < _MOST_PODS and (chosen := choose(wanted, left)):
            room[node] += 1
            for device, options in zip(chosen, wanted, strict=True):
                left.take(device.id, options[device])
    return room


def _is_shared(options: Suited) -> bool:
    return all(part_of(device, share) < 1 for device, share in options.items())


def _by_node(options: Suited) -> Mapping[str, Suited]:
    nodes: dict[str, dict[Device, Share | None]] = defaultdict(dict)
    for device, share in options.items():
        nodes[device.node or ""][device] = share
    return dict(nodes)


def _counter(requests: Sequence[Request], may_bank: bool) -> str:
    digest = hashlib.sha256(repr((requests, may_bank)).encode()).hexdigest()[:10]
    return f"{requests[0].device_class} devices ({digest})"
