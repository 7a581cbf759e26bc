"""Accelerators, from device plugins and from DRA, as Berth's `gpus` and GPU types."""

from collections.abc import Collection, Iterable, Mapping
from itertools import product

from instances.cluster import GpuType
from instances.importers.kubernetes.devices.cards import NVIDIA, SORTS, Card, cards_on, foreign_share
from instances.importers.kubernetes.devices.claimed import Claimed, Take
from instances.importers.kubernetes.devices.gpu_types import Catalogue, is_choosy
from instances.importers.kubernetes.devices.slices import DeviceId
from instances.importers.kubernetes.faults import ODDITIES
from instances.importers.kubernetes.objects import NODE, Object, Objects, key_of
from instances.importers.kubernetes.reading import Fields, UnmodelledError


class Accelerators:
    """The reader puts every extended resource in `resources`. This aspect moves accelerators from there to `gpus`.

    A node's `gpus` are of one type. So a sort that any node has beside another stays a plain resource everywhere.
    """

    def __init__(self, configured: Mapping[str, GpuType], launchable: Iterable[Object] = ()) -> None:
        self._configured = configured
        self._launchable = [_cards_if_readable(node) for node in launchable]
        self._nodes: dict[str, tuple[Object, tuple[Card, ...]]] = {}
        self._cards: dict[str, set[Card]] = {}  # by each resource that counts as `gpus`
        self._has_slots = self._has_other_kinds = False
        self._catalogue = Catalogue((), configured)
        self._claimed = Claimed()

    def refresh(self, objects: Objects) -> bool:
        known, cards, names = self._nodes, self._cards, self._catalogue.names
        self._nodes = {
            name: known[name] if name in known and known[name][0] is node else (node, _cards_if_readable(node))
            for name, node in objects[NODE].items()
        }
        offered = {*(found for _, found in self._nodes.values()), *self._launchable}
        plain = {card.source for found in offered for card in found[1:]}
        self._cards = {
            resource: {card for found in offered for card in found if card.source == resource}
            for resource in SORTS
            if resource not in plain
        }
        self._has_slots = any(card.time_shared for card in self._cards.get(NVIDIA, ()))
        with_plugins = [name for name, (_, found) in self._nodes.items() if found]
        outdated = self._claimed.refresh(objects, with_plugins, self._cards)
        if (every := self._claimed.inventory.cards.union(*self._cards.values())) != names.keys():
            self._catalogue = Catalogue(every, self._configured)
            self._has_other_kinds = any(card.kind != "gpu" for card in every)
        return outdated or self._cards != cards or self._catalogue.names != names

    def gpu_types(self) -> dict[str, GpuType]:
        return self._catalogue.types

    def bank(self, node: str) -> tuple[DeviceId, ...]:
        """The DRA devices that the node's GPU indices stood for in the last reading."""
        return offer.bank if (offer := self._claimed.offers.get(node)) else ()

    def node(self, node: Object, fields: Fields) -> None:
        resources = fields.setdefault("resources", {})
        counts = {resource: resources.pop(resource, 0) for resource in self._cards}
        if offer := self._claimed.offers.get(node["metadata"]["name"]):
            resources.update(offer.counters)
            if offer.card and offer.bank:
                fields.update(gpus=len(offer.bank), gpu_type=self._catalogue.names[offer.card])
        for card in cards_on(node):
            if card.source in counts:
                fields.update(gpus=int(counts[card.source]), gpu_type=self._catalogue.names[card])

    def pod(self, pod: Object, fields: Fields) -> None:
        resources, pending = fields.setdefault("resources", {}), "running" not in fields
        if share := foreign_share(pod, resources):
            if pending:
                raise UnmodelledError(f"it asks for a share of a GPU by {share[0]}, which only {share[1]} can allocate")
            fields["movable"] = False
        for resource, cards in self._cards.items():
            if resources.get(resource):
                fields["gpus"] = resources.pop(resource)
                if resource != NVIDIA or self._needs_types(pod, fields):
                    fields["gpu_types"] = self._types(pod, fields, cards) if cards else [resource]
                break
        if pod["spec"].get("resourceClaims") or self._claimed.holds_any(fields["name"]):
            self._add_claims(pod, fields, self._claimed.take(key_of(pod), pod))

    def _needs_types(self, pod: Object, fields: Fields) -> bool:
        """Without a list, an NVIDIA pod takes any type of kind `gpu`, or in a gang any that its fellows list."""
        if self._has_other_kinds:
            return True
        return is_choosy(pod) or (self._has_slots and fields["gpus"] > 1) or isinstance(fields.get("runtime"), dict)

    def _types(self, pod: Object, fields: Fields, cards: Collection[Card]) -> list[str]:
        try:
            return self._catalogue.accepted(pod, cards, several=fields.get("gpus", 0) > 1)
        except UnmodelledError:
            if "running" not in fields:
                raise
        fields["movable"] = False
        return sorted({self._catalogue.names[card] for card in cards})

    def _add_claims(self, pod: Object, fields: Fields, take: Take) -> None:
        if "running" in fields and not pod["spec"].get("nodeName"):
            return  # another scheduler's nominee: what it has been allocated is withheld already
        if take.refusal and "running" not in fields:
            raise UnmodelledError(take.refusal.message, take.refusal.code)
        fields.update(take.fields)
        if take.cards:
            fields["gpu_types"] = self._types(pod, fields, take.cards)
        if take.indices:
            fields["running"]["replicas"][0]["gpus"] = take.indices
        if take.counter:
            fields["resources"][take.counter] = 1
        for place in take.places:
            fields["node_affinity"] = [[*a, *b] for a, b in product(fields.get("node_affinity") or [[]], place)]


def _cards_if_readable(node: Object) -> tuple[Card, ...]:
    """The fault comes out when the node itself is read, and closes it."""
    try:
        return cards_on(node)
    except ODDITIES:
        return ()
