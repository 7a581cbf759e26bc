"""Which parts of an object are kept, which changes are worth an epoch, and what we know ahead of the watch."""

from typing import Any

from instances.importers.kubernetes.objects import NODE, POD, Kind, Object

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_IDLE_IN_CONTAINER = frozenset(
    "args command env envFrom lifecycle livenessProbe readinessProbe securityContext startupProbe "  # noqa: SIM905
    "terminationMessagePath terminationMessagePolicy volumeMounts".split()
)
_METADATA = ("uid", "labels", "annotations", "ownerReferences")


def slim(kind: Kind, item: Object) -> Object:
    """In place. Much of a pod has no bearing on where it goes, and its environment may hold secrets."""
    item["metadata"].pop("managedFields", None)
    if kind is POD:
        item["metadata"].get("annotations", {}).pop(_LAST_APPLIED, None)
        for container in (*item["spec"].get("containers", ()), *item["spec"].get("initContainers", ())):
            for name in _IDLE_IN_CONTAINER.intersection(container):
                del container[name]
    return item


def version_of(item: Object) -> int:
    return int(item["metadata"].get("resourceVersion") or 0)


def matters(kind: Kind, old: Object | None, new: Object | None) -> bool:
    return old is None or new is None or _essence(kind, old) != _essence(kind, new)


def with_lasting(kind: Kind, item: Object, written: Object) -> Object:
    """A binding and a deletion are for ever: an object that lacks ours is from before them, whatever its version."""
    if kind is POD and (node := written["spec"].get("nodeName")) and not item["spec"].get("nodeName"):
        annotations = item["metadata"].get("annotations", {}) | written["metadata"].get("annotations", {})
        metadata = item["metadata"] | ({"annotations": annotations} if annotations else {})
        item = item | {"metadata": metadata, "spec": item["spec"] | {"nodeName": node}}
    if "deletionTimestamp" in written["metadata"] and "deletionTimestamp" not in item["metadata"]:
        deletion = {name: value for name, value in written["metadata"].items() if name.startswith("deletion")}
        item = item | {"metadata": item["metadata"] | deletion}
    return item


def _essence(kind: Kind, item: Object) -> list[Any]:
    metadata, status = item["metadata"], item.get("status") or {}
    essence = [metadata.get(name) or None for name in _METADATA]
    essence += ["deletionTimestamp" in metadata, item.get("spec")]
    if kind is POD:
        containers = (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ()))
        held = [each[name] for each in containers for name in ("resources", "allocatedResources") if name in each]
        return [*essence, status.get("phase"), status.get("resourceClaimStatuses"), held]
    if kind is NODE:
        conditions = {condition.get("type"): condition.get("status") for condition in status.get("conditions", ())}
        return [*essence, status.get("allocatable"), conditions]
    return [*essence, {name: value for name, value in item.items() if name != "metadata"}]
