"""Which devices suit a request, how much of each is taken, and a choice of free ones for a pod's requests."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from instances.errors import quote
from instances.importers.kubernetes.devices.claims import Request, results
from instances.importers.kubernetes.devices.device_selectors import selects
from instances.importers.kubernetes.devices.slices import Device, DeviceId
from instances.importers.kubernetes.objects import Object
from instances.importers.kubernetes.reading import UnmodelledError
from instances.quantities import milli

Share = Mapping[str, int]  # of each of a device's capacities, in thousandths
Suited = Mapping[Device, Share | None]  # what a request would consume of each; None where it takes the device alone


def suited(request: Request, devices: Iterable[Device]) -> Suited:
    """Those that may be handed out for the request, taken or not."""
    found: dict[Device, Share | None] = {}
    for device in devices:
        if not device.fault and is_selected(request, device) and (share := _consumed(request, device)) is not None:
            found[device] = share if device.shareable else None
    return found


def is_selected(request: Request, device: Device) -> bool:
    for selector in request.selectors:
        try:
            if not selects(selector, device.view):
                return False
        except ValueError as error:
            message = f"the selector {quote(selector)} can't be evaluated on device {'/'.join(device.id)}: {error}"
            raise UnmodelledError(message) from None
    return True


def _consumed(request: Request, device: Device) -> Share | None:
    """None if the device is too small, or its policy allows no such amount."""
    asked = dict(request.capacity)
    if not asked.keys() <= device.capacity.keys():
        return None
    share = {}
    for name, whole in device.capacity.items():
        taken = _rounded(asked.get(name), whole, device.spec["capacity"][name].get("requestPolicy") or {})
        if taken is None or taken > whole:
            return None
        share[name] = taken
    return share


def _rounded(asked: int | None, whole: int, policy: Object) -> int | None:
    if asked is None:
        return milli(policy["default"]) if "default" in policy else whole
    if values := policy.get("validValues"):
        return min((value for value in map(milli, values) if value >= asked), default=None)
    limits = {name: milli(value) for name, value in (policy.get("validRange") or {}).items()}
    least, step = limits.get("min", 0), limits.get("step") or 1
    taken = max(asked, least)
    taken += (least - taken) % step
    return taken if taken <= limits.get("max", whole) else None


def held_by(result: Object) -> tuple[DeviceId, Share | None]:
    consumed = {name: milli(value) for name, value in (result.get("consumedCapacity") or {}).items()}
    name = DeviceId(result["driver"], result["pool"], result["device"])
    if not all(isinstance(part, str) for part in name):
        raise TypeError("a device is named by text")
    return name, consumed if result.get("shareID") else None


class Usage:
    """What allocated claims hold, whoever allocated them."""

    def __init__(self, claims: Iterable[Object] = ()) -> None:
        self._held: dict[DeviceId, list[Share | None]] = defaultdict(list)
        for claim in claims:
            for result in results(claim):
                self.take(*held_by(result))

    def take(self, device: DeviceId, share: Share | None) -> None:
        self._held[device].append(share)

    def of(self, devices: Iterable[Device]) -> "Usage":
        """A copy that knows only these devices."""
        part = Usage()
        part._held.update({device.id: list(self._held.get(device.id, ())) for device in devices})
        return part

    def has_room(self, device: Device, share: Share | None) -> bool:
        if not (held := self._held.get(device.id)):
            return True
        if share is None or None in held:
            return False
        total = Counter(share)
        for other in held:
            total.update(other)
        return all(total[name] <= whole for name, whole in device.capacity.items())


def choose(wanted: Sequence[Suited], usage: Usage) -> list[Device] | None:
    """A different device for each entry, the earlier in it the better, or None if there is no such choice.

    A bipartite matching, since a request that any device suits must leave a choosier one its device.
    """
    free = [[device for device, share in options.items() if usage.has_room(device, share)] for options in wanted]
    takers: dict[Device, int] = {}

    def seat(entry: int, seen: set[Device]) -> bool:
        for device in sorted(free[entry], key=takers.__contains__):
            if device not in seen:
                seen.add(device)
                if device not in takers or seat(takers[device], seen):
                    takers[device] = entry
                    return True
        return False

    if not all(seat(entry, set()) for entry in range(len(wanted))):
        return None
    return sorted(takers, key=takers.__getitem__)
