"""Accelerators that device plugins offer as extended resources, as Berth's `gpus` and GPU types."""

from collections.abc import Iterable, Mapping

from instances.cluster import GpuType
from instances.importers.kubernetes.cards import NVIDIA, SORTS, Card, card_of
from instances.importers.kubernetes.objects import NODE, PREFIX, Object, Objects
from instances.importers.kubernetes.reading import Fields, UnmodelledError
from instances.quantities import amount


class Accelerators:
    """The reader puts every extended resource in `resources`. This aspect moves accelerators from there to `gpus`."""

    def __init__(self, configured: Mapping[str, GpuType], launchable: Iterable[Object] = ()) -> None:
        self._configured, self._launchable = configured, tuple(launchable)
        self._cards: dict[str, Card] = {}

    def refresh(self, objects: Objects) -> bool:
        before = self._cards
        found = (_offered(node) for node in (*objects[NODE].values(), *self._launchable))
        self._cards = {card.name: card for cards in found for card in cards[:1]}
        return self._cards != before

    def gpu_types(self) -> dict[str, GpuType]:
        found = {name: GpuType(kind=card.kind, memory=card.memory) for name, card in self._cards.items()}
        return found | dict(self._configured)

    def node(self, node: Object, fields: Fields) -> None:
        for card in _offered(node)[:1]:
            fields.update(gpus=int(amount(fields["resources"].pop(card.source))), gpu_type=card.name)

    def pod(self, pod: Object, fields: Fields) -> None:
        resources = fields.get("resources", {})
        resource = next((name for name in SORTS if resources.get(name)), None)
        if resource is None:
            return
        fields["gpus"] = resources.pop(resource)
        named = (pod["metadata"].get("annotations") or {}).get(PREFIX + "gpu-types")
        if not pod["spec"].get("nodeName") and (named or resource != NVIDIA):
            types = [name for name, card in self._cards.items() if card.source == resource]
            fields["gpu_types"] = [name for name in types if not named or name in named.split(",")]
            if not fields["gpu_types"]:
                raise UnmodelledError(f"no node offers {resource} of a type that it accepts", "no_matching_node")


def _offered(node: Object) -> list[Card]:
    allocatable, labels = node.get("status", {}).get("allocatable", {}), node["metadata"].get("labels", {})
    return [card_of(name, labels) for name in SORTS if amount(allocatable.get(name, 0))]
