"""What a volume asks of a node: where it can be reached, and which driver attaches it."""

from collections.abc import Iterator

from instances.importers.kubernetes.objects import Object
from instances.importers.kubernetes.reading import Fields
from instances.importers.kubernetes.rules.marks import MARK, Alternatives, both

_ZONE, _REGION = "topology.kubernetes.io/zone", "topology.kubernetes.io/region"
_SUCCESSORS = {
    "failure-domain.beta.kubernetes.io/zone": _ZONE,
    "failure-domain.beta.kubernetes.io/region": _REGION,
}
_PLACE_LABELS = (*_SUCCESSORS, _ZONE, _REGION)
_DRIVERS_OF_IN_TREE = {
    "awsElasticBlockStore": "ebs.csi.aws.com",
    "gcePersistentDisk": "pd.csi.storage.gke.io",
    "azureDisk": "disk.csi.azure.com",
    "azureFile": "file.csi.azure.com",
    "cinder": "cinder.csi.openstack.org",
    "vsphereVolume": "csi.vsphere.vmware.com",
    "portworxVolume": "pxd.portworx.com",
}
_DISK_NAMES = {"gcePersistentDisk": "pdName", "awsElasticBlockStore": "volumeID", "iscsi": "iqn", "rbd": "image"}


def zones(volume: Object) -> Alternatives:
    """The nodes that a PersistentVolume's zone and region labels allow. That is also any with no such label."""
    labels = volume["metadata"].get("labels") or {}
    allowed: Alternatives = []
    for key in _PLACE_LABELS:
        if all(values := [value.strip() for value in labels.get(key, "").split("__")]):
            ways = [[{"key": key, "operator": "In", "values": values}]]
            if key in _SUCCESSORS:
                ways.append([_absent(key), {"key": _SUCCESSORS[key], "operator": "In", "values": values}])
            allowed = both(allowed, ways)
    return [*allowed, [_absent(key) for key in _PLACE_LABELS]] if allowed else []


def _absent(key: str) -> Fields:
    return {"key": key, "operator": "DoesNotExist"}


def in_tree_driver(source: Object) -> str | None:
    return next((driver for kind, driver in _DRIVERS_OF_IN_TREE.items() if source.get(kind)), None)


def inline_disks(volume: Object) -> Iterator[tuple[list[str], list[str]]]:
    """The labels that it holds and clashes with: pods on a node share such a disk only if they all just read it."""
    for kind, field in _DISK_NAMES.items():
        if source := volume.get(kind):
            used, written = (f"{MARK}{use}/{kind}/{source.get(field)}" for use in ("disk", "written-disk"))
            if source.get("readOnly") and kind != "awsElasticBlockStore":
                yield [used], [written]
            else:
                yield [used, written], [used]
