"""What a node's labels say of the accelerators that its device plugins offer."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from instances.importers.kubernetes.objects import Object
from instances.quantities import amount

NVIDIA = "nvidia.com/gpu"
_ALLOCATORS = {  # by resource: the scheduler that must name the device
    **{f"nvidia.com/{name}": "HAMi" for name in ("gpumem", "gpumem-percentage", "gpucores", "priority")},
    **{f"volcano.sh/vgpu-{name}": "Volcano" for name in ("number", "memory", "memory-percentage", "cores")},
}
_KAI_SHARES = ("gpu-fraction", "gpu-memory")  # annotations, which stand in place of a request
_HAMI_REGISTER = "hami.io/node-nvidia-register"


class Sort(NamedTuple):
    kind: str
    type_labels: tuple[str, ...]  # the first that a node has counts


_CLOUD_LABELS = (
    "cloud.google.com/gke-accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
    "eks.amazonaws.com/instance-gpu-name",
    "k8s.amazonaws.com/accelerator",
    "karpenter.azure.com/sku-gpu-name",
)

# Only NVIDIA's are of kind `gpu`, so the commonest pod needs no list of types, and gets no other maker's device.
SORTS = {
    NVIDIA: Sort("gpu", ("nvidia.com/gpu.product", *_CLOUD_LABELS)),
    "amd.com/gpu": Sort("amd-gpu", ("amd.com/gpu.product-name", *_CLOUD_LABELS)),
    "google.com/tpu": Sort("tpu", ("cloud.google.com/gke-tpu-accelerator",)),
    "aws.amazon.com/neuron": Sort("neuron", ("karpenter.k8s.aws/instance-accelerator-name", *_CLOUD_LABELS)),
    "habana.ai/gaudi": Sort("gaudi", _CLOUD_LABELS),
}

_MIG_PROFILE = re.compile(r"(?:\dc\.)?([1-7])g\.(\d{1,4})gb", re.ASCII)


class Card(NamedTuple):
    """One of the units that a node counts: a whole device, or a slot on one."""

    source: str  # the resource name, or the DRA driver
    kind: str
    name: str
    product: str  # the whole device's name
    memory: float | None = None
    part: float = 1.0  # of the whole device
    time_shared: bool = False


def cards_on(node: Object) -> tuple[Card, ...]:
    """One for each sort that it offers. HAMi's plugin starts only the pods that HAMi placed, so its GPUs are not."""
    metadata, status = node["metadata"], node.get("status") or {}
    room = status.get("allocatable") or status.get("capacity") or {}
    barred = NVIDIA if _HAMI_REGISTER in (metadata.get("annotations") or ()) else None
    offered = (resource for resource in SORTS if resource != barred and amount(room.get(resource, 0)))
    return tuple(_card(resource, metadata.get("labels") or {}) for resource in offered)


def foreign_share(pod: Object, resources: Mapping[str, float]) -> tuple[str, str] | None:
    """How it asks for a share that another scheduler must set up, and which. Bound by Berth, it would get no GPU."""
    if asked := _ALLOCATORS.keys() & resources.keys():
        return min(asked), _ALLOCATORS[min(asked)]
    if NVIDIA not in resources and (marks := pod["metadata"].get("annotations")):
        return next(((f"the annotation {key}", "KAI") for key in _KAI_SHARES if key in marks), None)
    return None


def _card(resource: str, labels: Mapping[str, str]) -> Card:
    sort = SORTS[resource]
    name = next((labels[label] for label in sort.type_labels if labels.get(label)), resource)
    if not (isinstance(name, str) and name.isprintable()):
        raise ValueError("the label that names its accelerator is not text")
    if resource != NVIDIA:
        return Card(resource, sort.kind, name, name)
    name = name.removesuffix("-SHARED") or resource
    memory = _number(labels, "nvidia.com/gpu.memory") * 2**20 or None
    return _time_shared(_partitioned(Card(resource, sort.kind, name, name, memory), labels), labels)


def _partitioned(card: Card, labels: Mapping[str, str]) -> Card:
    """Under MIG's single strategy, `nvidia.com/gpu` counts instances of one profile."""
    product, _, profile = card.name.partition("-MIG-")
    profile = profile or labels.get("cloud.google.com/gke-gpu-partition-size", "")
    if not (match := _MIG_PROFILE.match(profile)):
        return card
    slices = 4 if "a30" in product.lower().split("-") else 7
    return card._replace(
        name=f"{product}-MIG-{profile}",
        product=product,
        memory=card.memory if "-MIG-" in card.name and card.memory else int(match[2]) * 10**9,
        part=min(int(match[1]) / slices, 1),
    )


def _time_shared(card: Card, labels: Mapping[str, str]) -> Card:
    slots = max(
        _number(labels, "nvidia.com/gpu.replicas"),
        _number(labels, "cloud.google.com/gke-max-shared-clients-per-gpu"),
    )
    if slots < 2:
        return card
    memory = card.memory and card.memory // slots
    return card._replace(name=f"{card.name}-SHARED-{slots}", memory=memory, part=card.part / slots, time_shared=True)


def _number(labels: Mapping[str, str], key: str) -> int:
    text = str(labels.get(key, ""))
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else 0
