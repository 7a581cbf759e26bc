"""A pod's ResourceClaims, and what they ask for."""

from collections.abc import Mapping
from typing import NamedTuple

from instances.importers.kubernetes.objects import Object
from instances.importers.kubernetes.reading import UnmodelledError
from instances.quantities import milli

FINALIZER = "resource.kubernetes.io/delete-protection"  # with it, the allocation ends when the last consumer does
MAX_CONSUMERS = 256
MAX_DEVICES = 32  # in one claim's allocation
NOT_READY = "claim_not_ready"

_KNOWN_FIELDS = {"deviceClassName", "selectors", "allocationMode", "count", "adminAccess", "tolerations", "capacity"}


class Request(NamedTuple):
    device_class: str
    selectors: tuple[str, ...]  # the class's, then its own
    capacity: tuple[tuple[str, int], ...]  # in thousandths
    count_: int


def claim_keys(pod: Object) -> list[str | None]:
    """None stands for a claim that has yet to be made from its template."""
    made = {entry["name"]: entry for entry in (pod.get("status") or {}).get("resourceClaimStatuses") or ()}
    keys: list[str | None] = []
    for entry in pod["spec"].get("resourceClaims") or ():
        source = entry if entry.get("resourceClaimName") else made.get(entry["name"])
        if source is None:
            keys.append(None)
        elif name := source.get("resourceClaimName"):  # a status with no name says that no claim is needed
            keys.append(f"{pod['metadata'].get('namespace', 'default')}/{name}")
    return list(dict.fromkeys(keys))


def claims_of(pod: Object, claims: Mapping[str, Object]) -> list[Object]:
    """A pending pod's claims, if it can use them all."""
    named = {entry.get("resourceClaimName") for entry in pod["spec"]["resourceClaims"]}
    found = []
    for key in claim_keys(pod):
        if key is None:
            raise UnmodelledError("a ResourceClaim has yet to be made from its template", NOT_READY)
        if key not in claims:
            raise UnmodelledError(f"ResourceClaim {key} does not exist", NOT_READY)
        if fault := _fault(claims[key], pod, generated=claims[key]["metadata"]["name"] not in named):
            raise UnmodelledError(f"ResourceClaim {key} {fault}", NOT_READY)
        found.append(claims[key])
    return found


def _fault(claim: Object, pod: Object, generated: bool) -> str | None:
    metadata, uid = claim["metadata"], pod["metadata"].get("uid")
    if metadata.get("deletionTimestamp"):
        return "is being deleted"
    if generated and not any(owner.get("uid") == uid for owner in metadata.get("ownerReferences") or ()):
        return "was made for another pod"
    if len(consumers(claim)) >= MAX_CONSUMERS and not is_reserved_for(claim, pod):
        return f"is shared by {MAX_CONSUMERS} pods already"
    if any(result.get("bindingConditions") for result in results(claim)):
        return "has a device with binding conditions, which Berth does not model"
    return None


def allocation(claim: Object) -> Object | None:
    found: Object | None = (claim.get("status") or {}).get("allocation")
    return found


def results(claim: Object) -> list[Object]:
    """The devices that it holds. Admin access holds none."""
    listed = ((allocation(claim) or {}).get("devices") or {}).get("results") or ()
    return [result for result in listed if not result.get("adminAccess")]


def consumers(claim: Object) -> list[Object]:
    return (claim.get("status") or {}).get("reservedFor") or []


def is_reserved_for(claim: Object, pod: Object) -> bool:
    return any(consumer.get("uid") == pod["metadata"].get("uid") for consumer in consumers(claim))


def ends_with_consumers(claim: Object) -> bool:
    return FINALIZER in (claim["metadata"].get("finalizers") or ())


def requests_of(claim: Object, classes: Mapping[str, Object]) -> dict[str, Request]:
    """By name."""
    devices, name = claim["spec"].get("devices") or {}, claim["metadata"]["name"]
    if devices.get("constraints"):
        raise UnmodelledError(f"ResourceClaim {name} has constraints, which Berth does not model")
    requests = {}
    for entry in devices.get("requests") or ():
        if feature := _unmodelled(entry):
            raise UnmodelledError(f"ResourceClaim {name} uses {feature}, which Berth does not model")
        requests[entry["name"]] = _request(entry["exactly"], classes)
    if sum(request.count_ for request in requests.values()) > MAX_DEVICES:
        raise UnmodelledError(f"ResourceClaim {name} asks for more than the {MAX_DEVICES} devices that a claim holds")
    return requests


def _unmodelled(entry: Object) -> str | None:
    if not (exactly := entry.get("exactly")):
        return "firstAvailable" if entry.get("firstAvailable") else "a request without `exactly`"
    if exactly.get("adminAccess"):
        return "adminAccess"
    if (mode := exactly.get("allocationMode", "ExactCount")) != "ExactCount":
        return f"allocationMode {mode}"
    return min(exactly.keys() - _KNOWN_FIELDS, default=None)


def _request(exactly: Object, classes: Mapping[str, Object]) -> Request:
    name = exactly["deviceClassName"]
    if name not in classes:
        raise UnmodelledError(f"DeviceClass {name} does not exist", NOT_READY)
    selectors = [*((classes[name].get("spec") or {}).get("selectors") or ()), *(exactly.get("selectors") or ())]
    if not all(selector.get("cel") for selector in selectors):
        raise UnmodelledError(f"a selector for DeviceClass {name} is not CEL")
    capacity = (exactly.get("capacity") or {}).get("requests") or {}
    return Request(
        name,
        tuple(selector["cel"]["expression"] for selector in selectors),
        tuple(sorted((key, milli(value)) for key, value in capacity.items())),
        exactly.get("count") or 1,
    )
