"""The kinds of object that Berth reads. Objects stay plain data, and are replaced, never changed."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from operator import is_
from typing import Any, NamedTuple

Object = dict[str, Any]

PREFIX = "berth/"  # of Berth's own annotations and labels


class Kind(NamedTuple):
    group: str
    name: str
    plural: str
    optional: bool = False  # a cluster may not serve it


NODE = Kind("", "Node", "nodes")
POD = Kind("", "Pod", "pods")
NAMESPACE = Kind("", "Namespace", "namespaces")
VOLUME = Kind("", "PersistentVolume", "persistentvolumes")
VOLUME_CLAIM = Kind("", "PersistentVolumeClaim", "persistentvolumeclaims")
CSI_NODE = Kind("storage.k8s.io", "CSINode", "csinodes")
VOLUME_ATTACHMENT = Kind("storage.k8s.io", "VolumeAttachment", "volumeattachments")
RUNTIME_CLASS = Kind("node.k8s.io", "RuntimeClass", "runtimeclasses")
PRIORITY_CLASS = Kind("scheduling.k8s.io", "PriorityClass", "priorityclasses")
BUDGET = Kind("policy", "PodDisruptionBudget", "poddisruptionbudgets")
DEVICE_CLAIM = Kind("resource.k8s.io", "ResourceClaim", "resourceclaims", optional=True)
DEVICE_SLICE = Kind("resource.k8s.io", "ResourceSlice", "resourceslices", optional=True)
DEVICE_CLASS = Kind("resource.k8s.io", "DeviceClass", "deviceclasses", optional=True)
PLUGINS_GROUP = Kind("scheduling.x-k8s.io", "PodGroup", "podgroups", optional=True)
VOLCANO_GROUP = Kind("scheduling.volcano.sh", "PodGroup", "podgroups", optional=True)
KAI_GROUP = Kind("scheduling.run.ai", "PodGroup", "podgroups", optional=True)
NATIVE_GROUP = Kind("scheduling.k8s.io", "PodGroup", "podgroups", optional=True)
WORKLOAD = Kind("scheduling.k8s.io", "Workload", "workloads", optional=True)

KINDS = tuple(value for value in list(globals().values()) if isinstance(value, Kind))

Objects = Mapping[Kind, Mapping[str, Object]]  # has every kind; by `key_of`


def key_of(item: Object) -> str:
    metadata = item["metadata"]
    return f"{metadata['namespace']}/{metadata['name']}" if metadata.get("namespace") else metadata["name"]


def uid_of(item: Object) -> str:
    return str(item["metadata"]["uid"])


def node_of(pod: Object) -> str | None:
    return pod["spec"].get("nodeName") or None


def timestamp(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def identical(these: Sequence[object], those: Sequence[object]) -> bool:
    """The very same objects, in order. Since none is ever changed, what was read of them still holds."""
    return len(these) == len(those) and all(map(is_, these, those))
