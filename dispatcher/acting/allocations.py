"""Choose devices for a pod's claims on one node, and write the choice down as Kubernetes expects it."""

import uuid
from collections.abc import Mapping, Sequence

from instances.importers.kubernetes.devices import claims
from instances.importers.kubernetes.devices.allocating import Share, Suited, Usage, choose, suited
from instances.importers.kubernetes.devices.slices import Device, DeviceId
from instances.importers.kubernetes.objects import Object, key_of
from instances.importers.kubernetes.selection import alternatives, labels_of
from instances.plan import Replica
from instances.selectors import Expression


def allocate(
    unallocated: Sequence[Object],
    classes: Mapping[str, Object],
    replica: Replica,
    devices: Sequence[Device],
    bank: Sequence[DeviceId],
    usage: Usage,
) -> dict[str, Object] | None:
    """An allocation by claim key, with the plan's devices if they are free and suit, or else others of their type."""
    planned = {bank[index] for index in replica.gpus if index < len(bank)}
    ordered = sorted(devices, key=lambda device: device.id not in planned)
    slots: list[tuple[str, str, Suited]] = []
    for claim in unallocated:
        for name, request in claims.requests_of(claim, classes).items():
            options = suited(request, ordered)
            banked = {device: share for device, share in options.items() if replica.gpus and device.id in bank}
            slots += [(key_of(claim), name, banked or options)] * request.count_
    if (chosen := choose([options for _, _, options in slots], usage)) is None:
        return None
    results: dict[str, list[Object]] = {key_of(claim): [] for claim in unallocated}
    for (key, name, options), device in zip(slots, chosen, strict=True):
        results[key].append(_result(name, device, options[device]))
    return {key_of(claim): _allocation(claim, classes, results[key_of(claim)], replica.node) for claim in unallocated}


def is_usable_on(allocation: Object, node: Object) -> bool:
    if not allocation.get("nodeSelector"):
        return True
    labels = labels_of(node)
    terms = alternatives(allocation["nodeSelector"])
    return any(all(Expression(**each).holds(labels) for each in term) for term in terms)


def _result(request: str, device: Device, share: Share | None) -> Object:
    result: Object = {"request": request, **device.id._asdict()}
    if share is not None:
        consumed = {name: f"{taken}m" if taken % 1000 else str(taken // 1000) for name, taken in share.items()}
        result |= {"shareID": str(uuid.uuid4()), "consumedCapacity": consumed}
    return result


def _allocation(claim: Object, classes: Mapping[str, Object], results: list[Object], node: str) -> Object:
    devices = claim["spec"].get("devices") or {}
    config = [
        {**entry, "source": "FromClass", "requests": [request["name"]]}
        for request in devices.get("requests") or ()
        for entry in (classes[request["exactly"]["deviceClassName"]].get("spec") or {}).get("config") or ()
    ]
    config += [{**entry, "source": "FromClaim"} for entry in devices.get("config") or ()]
    allocation: Object = {"devices": {"results": results, "config": config}}
    if results:
        here = {"key": "metadata.name", "operator": "In", "values": [node]}
        allocation["nodeSelector"] = {"nodeSelectorTerms": [{"matchFields": [here]}]}
    return allocation
