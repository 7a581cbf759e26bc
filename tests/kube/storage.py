"""Builds volumes, their claims, and the limits on attaching them."""

from tests.kube.objects import metadata

DRIVER = "disks.example.com"


def volume(name, labels=None, terms=None, mode="ReadWriteOnce", driver=DRIVER):
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": [mode], "csi": {"driver": driver, "volumeHandle": name}}
    if terms:
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata(name, labels=labels), "spec": spec}


def claim(name, bound_to=None, namespace="default", mode="ReadWriteOnce", owner=None):
    spec = {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}
    marks = {"pv.kubernetes.io/bind-completed": "yes"} if bound_to else None
    owners = owner and [{"apiVersion": "v1", "kind": "Pod", "controller": True, **owner}]
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": metadata(name, namespace, annotations=marks, ownerReferences=owners),
        "spec": spec | ({"volumeName": bound_to} if bound_to else {}),
    }


def mount(name):
    return {"name": name, "persistentVolumeClaim": {"claimName": name}}


def csi_node(name, limit):
    drivers = [{"name": DRIVER, "nodeID": name, "allocatable": {"count": limit}}]
    header = {"apiVersion": "storage.k8s.io/v1", "kind": "CSINode"}
    return header | {"metadata": metadata(name), "spec": {"drivers": drivers}}


def attachment(name, node):
    spec = {"attacher": DRIVER, "nodeName": node, "source": {"persistentVolumeName": name}}
    return {"apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttachment", "metadata": metadata(name), "spec": spec}
