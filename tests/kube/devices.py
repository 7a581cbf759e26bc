"""Builders of DRA objects."""

from instances.importers.kubernetes.devices.claims import FINALIZER
from tests.kube.objects import metadata, pod

DRIVER = "gpu.example.com"


def _object(kind, name, namespace=None, **fields):
    return {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": metadata(name, namespace), **fields}


def device(index, model="H100", memory="80Gi", shared=False, policy=None, **fields):
    capacity = {"memory": {"value": memory} | ({"requestPolicy": policy} if policy else {})}
    attributes = {"model": {"string": model}, "index": {"int": index}, "driverVersion": {"version": "1.2.3"}}
    fields |= {"allowMultipleAllocations": True} if shared else {}
    return {"name": f"gpu-{index}", "attributes": attributes, "capacity": capacity, **fields}


def device_slice(node, devices=2, *, name=None, driver=DRIVER, generation=1, slices=1, **of_devices):
    if isinstance(devices, int):
        devices = [device(index, **of_devices) for index in range(devices)]
    pool = {"name": node, "generation": generation, "resourceSliceCount": slices}
    spec = {"driver": driver, "nodeName": node, "pool": pool, "devices": devices}
    return _object("ResourceSlice", name or f"{node}-{driver}", spec=spec)


def device_class(name="gpu", driver=DRIVER, **spec):
    selectors = [{"cel": {"expression": f"device.driver == '{driver}'"}}]
    return _object("DeviceClass", name, spec={"selectors": selectors, **spec})


def request(name="gpu", count=1, *, of="gpu", where=None, memory=None, **exactly):
    exactly |= {"selectors": [{"cel": {"expression": where}}]} if where else {}
    exactly |= {"capacity": {"requests": {"memory": memory}}} if memory else {}
    return {"name": name, "exactly": {"deviceClassName": of, "count": count, **exactly}}


def claim(name, *requests, **devices):
    return _object(
        "ResourceClaim", name, "default", spec={"devices": {"requests": [*requests] or [request()], **devices}}
    )


def template(name, *requests):
    return _object("ResourceClaimTemplate", name, "default", spec={"spec": claim(name, *requests)["spec"]})


def claiming(name, *claims, template=None, **of_pod):
    entries = [{"name": each, "resourceClaimName": each} for each in claims]
    entries += [{"name": "made", "resourceClaimTemplateName": template}] if template else []
    return pod(name, of_pod.pop("gpus", 0), resourceClaims=entries, **of_pod)


def allocated(claim, node, indices, *consumers, memory=None):
    """As a scheduler would leave it."""
    share = {"shareID": claim["metadata"]["uid"], "consumedCapacity": {"memory": memory}} if memory else {}
    results = [{"request": "gpu", "driver": DRIVER, "pool": node, "device": f"gpu-{i}", **share} for i in indices]
    here = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]}
    reserved = [{"resource": "pods", **{key: each["metadata"][key] for key in ("name", "uid")}} for each in consumers]
    status = {"allocation": {"devices": {"results": results}, "nodeSelector": here}, "reservedFor": reserved}
    return claim | {"metadata": claim["metadata"] | {"finalizers": [FINALIZER]}, "status": status}
