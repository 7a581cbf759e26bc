"""A Kubernetes node as one of Berth's."""

from collections.abc import Iterable, Mapping, Sequence

from instances.cluster import Node
from instances.importers.kubernetes.images import images_on
from instances.importers.kubernetes.objects import PREFIX, Object
from instances.importers.kubernetes.reading import Fields
from instances.importers.kubernetes.requests import as_fields, in_units, thousandths
from instances.importers.kubernetes.selection import AVOID_LABEL, labels_of
from instances.importers.kubernetes.settings import NodeFacts, Settings
from instances.jobs import Job
from instances.quantities import milli

_USUAL_PODS = 110  # the kubelet's default
_FIGURES = ("price", "interruptions_per_hour", "power", "cpu_speed")
_INSTANCE_TYPE = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")
_SPOT = {
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-preemptible": "true",
    "eks.amazonaws.com/capacityType": "SPOT",
    "karpenter.sh/capacity-type": "spot",
    "kubernetes.azure.com/scalesetpriority": "spot",
    PREFIX + "spot": "true",
}
_USUAL_LEVELS = (  # coarse to fine
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
    "cloud.google.com/gce-topology-block",
    "cloud.google.com/gce-topology-subblock",
    "cloud.google.com/gce-topology-host",
    "topology.k8s.aws/network-node-layer-1",
    "topology.k8s.aws/network-node-layer-2",
    "topology.k8s.aws/network-node-layer-3",
    "nvidia.com/gpu.clique",
)


def node_fields(node: Object, settings: Settings) -> Fields:
    metadata, spec, status = node["metadata"], node.get("spec") or {}, node.get("status") or {}
    labels = labels_of(node)
    room = thousandths(status.get("allocatable") or status.get("capacity"))
    fields = {"name": metadata["name"], "labels": labels} | as_fields({"pods": _USUAL_PODS * 1000} | room)
    if taints := spec.get("taints"):
        fields["taints"] = [
            {"key": each["key"], "value": each.get("value") or "", "effect": each["effect"]} for each in taints
        ]
        labels.update((AVOID_LABEL + each["key"], "") for each in taints if each["effect"] == "PreferNoSchedule")
    if spec.get("unschedulable") or metadata.get("deletionTimestamp") or not _is_ready(status):
        fields["state"] = "cordoned"
    if spot := not _SPOT.items().isdisjoint(labels.items()):
        fields["spot"] = True
    if images := images_on(node):
        fields["images"] = sorted(images)
    if cached := (metadata.get("annotations") or {}).get(PREFIX + "datasets"):
        fields["datasets"] = sorted(settings.datasets.keys() & map(str.strip, cached.split(",")))
    return fields | _figures(settings.nodes, labels, spot)


def less(node: Node, residents: Sequence[Job]) -> Node:
    """What is left of it beside these pods."""

    def left(capacity: float, taken: Iterable[float]) -> float:
        return in_units(max(0, milli(capacity) - sum(map(milli, taken))))

    resources = {
        name: left(capacity, (job.resources.get(name, 0) for job in residents))
        for name, capacity in node.resources.items()
    }
    cpu, memory = left(node.cpu, (job.cpu for job in residents)), left(node.memory, (job.memory for job in residents))
    return node.model_copy(update={"cpu": cpu, "memory": memory, "resources": resources})


def usual_topology(nodes: Sequence[Node]) -> tuple[str, ...]:
    """The usual levels, as far as they nest here.

    Berth's domain of a level is also split by the coarser levels, and Kubernetes' is not. So a level is kept only if
    that makes no difference, and no rule changes its meaning.
    """
    levels: list[str] = []
    for key in _USUAL_LEVELS:
        paths = {tuple(map(node.labels.get, (*levels, key))) for node in nodes if key in node.labels}
        if paths and len({path[-1] for path in paths}) == len(paths) and not any(None in path for path in paths):
            levels.append(key)
    return tuple(levels)


def _is_ready(status: Object) -> bool:
    """A node that has not reported yet has a taint that says so."""
    ready = (each.get("status") for each in status.get("conditions") or () if each.get("type") == "Ready")
    return all(str(each) == "True" for each in ready)  # in YAML, True without its quotes is no text


def _figures(entries: Sequence[NodeFacts], labels: Mapping[str, str], spot: bool) -> Fields:
    """Each from the first entry that matches and gives it."""
    instance_type = next(filter(None, map(labels.get, _INSTANCE_TYPE)), None)
    return {
        name: figure
        for entry in reversed(entries)
        if entry.instance_type in (None, instance_type) and entry.spot in (None, spot)
        if entry.labels.items() <= labels.items()
        for name in _FIGURES
        if (figure := getattr(entry, name)) is not None
    }
