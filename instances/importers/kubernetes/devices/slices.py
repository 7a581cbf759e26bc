"""The devices that DRA drivers publish in ResourceSlices, and which of them may be handed out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from instances.importers.kubernetes.devices.cards import Card
from instances.importers.kubernetes.devices.device_selectors import view_of
from instances.importers.kubernetes.faults import ODDITIES
from instances.importers.kubernetes.objects import Object
from instances.limits import MAX_AMOUNT
from instances.quantities import milli

_ACCELERATOR_DRIVERS = {"gpu", "tpu", "neuron", "gaudi"}  # the first word of a name such as gpu.nvidia.com
_PRODUCT_ATTRIBUTES = ("productName", "model", "product")


class DeviceId(NamedTuple):
    driver: str
    pool: str
    device: str


@dataclass(frozen=True, eq=False)
class Device:
    id: DeviceId
    node: str | None
    spec: Object
    fault: str | None  # why it is never handed out

    @property
    def shareable(self) -> bool:
        return bool(self.spec.get("allowMultipleAllocations"))

    @cached_property
    def capacity(self) -> dict[str, int]:
        """In thousandths."""
        return {name: milli(entry["value"]) for name, entry in (self.spec.get("capacity") or {}).items()}

    @cached_property
    def view(self) -> Object:
        return view_of(self.id.driver, self.spec)

    @cached_property
    def memory_name(self) -> str | None:
        return next((name for name in ("memory", f"{self.id.driver}/memory") if self.capacity.get(name)), None)

    @cached_property
    def card(self) -> Card | None:
        """None for what is no whole accelerator, such as a network card or a MIG instance."""
        driver = self.id.driver
        if self.fault or driver.partition(".")[0] not in _ACCELERATOR_DRIVERS or self._text("type") == "mig":
            return None
        product = "-".join(next(filter(None, map(self._text, _PRODUCT_ATTRIBUTES)), driver).split())
        product = product if product and product.isprintable() else driver
        memory = self.capacity[self.memory_name] / 1000 if self.memory_name else None
        return Card(driver, "dra", f"{product}-DRA", product, memory if memory and 1 <= memory <= MAX_AMOUNT else None)

    def _text(self, name: str) -> str:
        attributes = self.spec.get("attributes") or {}
        return str((attributes.get(name) or attributes.get(f"{self.id.driver}/{name}") or {}).get("string", ""))


def devices_of(slices: Iterable[Object]) -> Iterator[Device]:
    """Those of each pool's newest generation, in an order that does not depend on the slices'."""
    pools = defaultdict(list)
    for item in sorted(filter(_is_readable, slices), key=lambda item: item["metadata"]["name"]):
        pools[item["spec"]["driver"], item["spec"]["pool"]["name"]].append(item["spec"])
    for (driver, pool), specs in sorted(pools.items()):
        newest = max(spec["pool"].get("generation", 0) for spec in specs)
        current = [spec for spec in specs if spec["pool"].get("generation", 0) == newest]
        pool_fault = _pool_fault(current)
        for spec in current:
            for device in spec.get("devices") or ():
                node = spec.get("nodeName") or device.get("nodeName")
                yield Device(DeviceId(driver, pool, device["name"]), node, device, pool_fault or _fault(device, node))


def _is_readable(item: Object) -> bool:
    """One that is not leaves its pool incomplete."""
    try:
        spec = item["spec"]
        texts = [spec["driver"], spec["pool"]["name"], spec.get("nodeName") or ""]
        for device in spec.get("devices") or ():
            texts += [device["name"], device.get("nodeName") or ""]
            view_of(spec["driver"], device)
            _fault(device, "any")
        return isinstance(spec["pool"].get("generation", 0), int) and all(isinstance(text, str) for text in texts)
    except ODDITIES:
        return False


def _pool_fault(specs: list[Object]) -> str | None:
    if any(spec["pool"].get("resourceSliceCount") != len(specs) for spec in specs):
        return "is in a pool that its driver has not published whole"
    names = [device["name"] for spec in specs for device in spec.get("devices") or ()]
    return "is in a pool that names a device twice" if len(set(names)) < len(names) else None


def _fault(device: Object, node: str | None) -> str | None:
    if not node:
        return "is network-attached, which Berth does not model"
    if device.get("consumesCounters"):
        return "is partitionable, which Berth does not model"
    if any(taint.get("effect") != "None" for taint in device.get("taints") or ()):
        return "is tainted, and Berth does not model device tolerations"
    if device.get("bindingConditions"):
        return "has binding conditions, which Berth does not model"
    return None
