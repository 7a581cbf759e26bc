"""Builds Kubernetes objects, as plain data. None of it needs a server."""

import uuid
from typing import Any

from instances.importers.kubernetes.objects import KINDS, Kind, Object, key_of

GPU = "nvidia.com/gpu"
GPU_TYPE = "nvidia.com/gpu.product"
CREATED = "2026-01-01T00:00:00Z"


def metadata(name: str, namespace: str | None = None, **fields: Any) -> Object:
    """With a UID and a time of creation, which a server replaces with its own."""
    given = {"namespace": namespace, **fields}
    made_up = {"uid": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{namespace}/{name}")), "creationTimestamp": CREATED}
    return {"name": name, **made_up, **{field: value for field, value in given.items() if value}}


def node(
    name: str,
    gpus: int = 8,
    *,
    cpu: object = 64,
    memory: object = "512Gi",
    gpu_type: str | None = "A100",
    labels: Object | None = None,
    annotations: Object | None = None,
    allocatable: Object | None = None,
    ready: bool = True,
    **spec: Any,
) -> Object:
    """Further keywords go in the spec: `taints=[...]`, `unschedulable=True`."""
    amounts = {"cpu": cpu, "memory": memory, "pods": 110} | ({GPU: gpus} if gpus else {}) | (allocatable or {})
    room = {resource: str(amount) for resource, amount in amounts.items()}
    usual = {"kubernetes.io/hostname": name} | ({GPU_TYPE: gpu_type} if gpus and gpu_type else {})
    conditions = [{"type": "Ready", "status": str(ready)}]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": metadata(name, labels=usual | (labels or {}), annotations=annotations),
        "spec": spec,
        "status": {"capacity": dict(room), "allocatable": room, "conditions": conditions},
    }


def pod(
    name: str,
    gpus: int = 1,
    *,
    cpu: object = 1,
    memory: object = "1Gi",
    namespace: str = "default",
    labels: Object | None = None,
    annotations: Object | None = None,
    requests: Object | None = None,
    scheduler: str = "berth",
    node: str | None = None,
    phase: str | None = None,
    owner: Object | None = None,
    **spec: Any,
) -> Object:
    """Further keywords go in the spec: `nodeSelector={...}`, `priorityClassName="high"`."""
    amounts = {"cpu": cpu, "memory": memory} | ({GPU: gpus} if gpus else {}) | (requests or {})
    asked = {resource: str(amount) for resource, amount in amounts.items()}
    resources = {"requests": asked, "limits": {resource: asked[resource] for resource in asked if "/" in resource}}
    containers = [{"name": "main", "image": "trainer", "resources": resources}]
    owners = [_reference(owner)] if owner else None
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata(name, namespace, labels=labels, annotations=annotations, ownerReferences=owners),
        "spec": {"schedulerName": scheduler, "containers": containers} | ({"nodeName": node} if node else {}) | spec,
        "status": {"phase": phase} if phase else {},
    }


def job(name: str, size: int, gpus: int = 1, *, gang: bool = True, **of_pods: Any) -> Object:
    """A Job of `size` pods at once, which makes a pod again as soon as it is evicted or lost."""
    template = pod(name, gpus, restartPolicy="Never", **of_pods)
    labels, annotations = (dict(template["metadata"].get(field, {})) for field in ("labels", "annotations"))
    if gang:
        labels["kueue.x-k8s.io/pod-group-name"] = name
        annotations["kueue.x-k8s.io/pod-group-total-count"] = str(size)
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata(name, template["metadata"]["namespace"]),
        "spec": {
            "parallelism": size,
            "completions": size,
            "backoffLimit": 1000,
            "template": {"metadata": {"labels": labels, "annotations": annotations}, "spec": template["spec"]},
        },
    }


def namespace(name: str, labels: Object | None = None) -> Object:
    labels = {"kubernetes.io/metadata.name": name} | (labels or {})
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata(name, labels=labels)}


def priority_class(name: str, value: int, **fields: Any) -> Object:
    header = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    return header | {"metadata": metadata(name), "value": value, **fields}


def snapshot(*items: Object) -> dict[Kind, dict[str, Object]]:
    """Objects by kind and key, as the reader takes them."""
    kinds = {(kind.group, kind.name): kind for kind in KINDS}
    objects: dict[Kind, dict[str, Object]] = {kind: {} for kind in KINDS}
    for item in items:
        objects[kinds[item["apiVersion"].rpartition("/")[0], item["kind"]]][key_of(item)] = item
    return objects


def _reference(owner: Object) -> Object:
    named = {field: owner["metadata"][field] for field in ("name", "uid")}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True, **named}
