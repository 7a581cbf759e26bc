"""The GPU types that a cluster's cards come to, and which of them a pod accepts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from instances.cluster import GpuType
from instances.errors import quote
from instances.importers.kubernetes.devices.cards import Card
from instances.importers.kubernetes.objects import PREFIX, Object
from instances.importers.kubernetes.reading import UnmodelledError
from instances.quantities import amount

TYPES_ANNOTATION = PREFIX + "gpu-types"
MEMORY_ANNOTATION = PREFIX + "gpu-memory"

_LEAST_SPEED = 0.001


class Catalogue:
    def __init__(self, cards: Iterable[Card], configured: Mapping[str, GpuType]) -> None:
        self.names = _names(cards)
        alike = defaultdict(list)
        for card, name in self.names.items():
            alike[name].append(card)
        self.types = dict(configured) | {name: _type(name, like, configured) for name, like in sorted(alike.items())}

    def accepted(self, pod: Object, cards: Collection[Card], several: bool = False) -> list[str]:
        """Two slots may be on one device, so a pod that wants `several` GPUs gets slots only by naming their type."""
        annotations = pod["metadata"].get("annotations") or {}
        named = set(filter(None, map(str.strip, annotations.get(TYPES_ANNOTATION, "").split(","))))
        least = _least_memory(annotations)
        if named:
            found = {self.names[card] for card in cards if not named.isdisjoint(self._aliases(card))}
        else:
            found = {self.names[card] for card in cards if not (several and card.time_shared)}
        if accepted := sorted(name for name in found if (self.types[name].memory or 0) >= least):
            return accepted
        there = ", ".join(sorted({self.names[card] for card in cards}))
        if found:
            cause = f"no GPU type that it accepts is known to have {annotations[MEMORY_ANNOTATION]} of memory"
        elif named:
            cause = f"{TYPES_ANNOTATION} is {quote(annotations[TYPES_ANNOTATION])}, but no node offers it such a type"
        else:
            cause = "it asks for several GPUs, and the nodes offer only slots of shared ones"
        raise UnmodelledError(f"{cause} (there are: {there})", "no_matching_node")

    def _aliases(self, card: Card) -> tuple[str, ...]:
        return (self.names[card], card.product) if card.part == 1 else (self.names[card],)


def is_choosy(pod: Object) -> bool:
    annotations = pod["metadata"].get("annotations") or ()
    return TYPES_ANNOTATION in annotations or MEMORY_ANNOTATION in annotations


def _least_memory(annotations: Mapping[str, str]) -> float:
    try:
        return amount(annotations.get(MEMORY_ANNOTATION, 0))
    except ValueError as error:
        raise UnmodelledError(f"the annotation {MEMORY_ANNOTATION}: {error}", "invalid") from None


def _names(cards: Iterable[Card]) -> dict[Card, str]:
    """Cards of one name are one type, unless they are two makers', or shares of them would differ in size."""

    def identity(card: Card) -> tuple[bool, str, float]:
        return card.kind != "gpu", card.source, (card.memory or 0) if card.kind == "dra" else 0

    seen: dict[str, list[tuple[bool, str, float]]] = defaultdict(list)
    names = {}
    for card in sorted(cards, key=identity):
        if identity(card) not in seen[card.name]:
            seen[card.name].append(identity(card))
        names[card] = card.name if len(seen[card.name]) == 1 else f"{card.name}-{len(seen[card.name])}"
    return names


def _type(name: str, cards: list[Card], configured: Mapping[str, GpuType]) -> GpuType:
    """What is configured for this very type, or else its part of what is for the whole device."""
    card = min(cards, key=lambda card: (card.part, card.product))
    own, whole = configured.get(name) or GpuType(), configured.get(card.product) or GpuType()
    found = min((card.memory for card in cards if card.memory), default=None)
    stated = own.memory or found or (whole.memory and whole.memory * card.part // 1)
    memory = found if card.kind == "dra" else stated  # a share is worked out from what the driver says
    speed = own.speed if "speed" in own.model_fields_set else max(whole.speed * card.part, _LEAST_SPEED)
    return GpuType(memory=memory, speed=speed, kind=card.kind, max_sharers=own.max_sharers or whole.max_sharers)
