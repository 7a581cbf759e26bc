"""What one run of some work has in common with the next: who runs it, under what name, from which image."""

import re
from collections.abc import Sequence

from instances.importers.kubernetes.gangs.census import controller_of
from instances.importers.kubernetes.gangs.conventions import group_of, leads, marked
from instances.importers.kubernetes.images import full_name
from instances.importers.kubernetes.objects import PREFIX, Object
from instances.importers.kubernetes.reading import Fields

USER = PREFIX + "user"
_LONGEST = 253
_WORKLOADS = ("jobset.sigs.k8s.io/jobset-name", "training.kubeflow.org/job-name")
_GENERATED = re.compile(
    r"""-(
        [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}  # a UID
        | [0-9]{6,}  # a CronJob's minute, or a date
        | (?=[a-f]*[0-9])[0-9a-f]{8,}  # a hash
        | [bcdfghjklmnpqrstvwxz2456789]{5,10}  # from the alphabet of Kubernetes's random strings
    )$""",
    re.VERBOSE,
)
_INDEX = re.compile(r"-[0-9]+$")


def kind_of(pods: Sequence[Object]) -> Fields:
    """A job's `name`, `user` and `image`, from its pods in rank order. A launcher may come late, so it has no say."""
    pod = next((each for each in pods if not leads(each)), pods[0])
    user = marked(pod, USER) or pod["metadata"].get("namespace")
    return {"name": _tidy(_name(pod)) or "pod", "user": _tidy(user), "image": _tidy(_repository(pod))}


def _name(pod: Object) -> str:
    metadata = pod["metadata"]
    name: str = marked(pod, *_WORKLOADS) or controller_of(pod).get("name") or metadata.get("generateName", "")
    if not name:
        name = _INDEX.sub("", metadata["name"]) if group_of(pod) else metadata["name"]
    name = name[:_LONGEST].rstrip("-")
    while (shorter := _GENERATED.sub("", name)) != name:
        name = shorter
    return name


def _repository(pod: Object) -> str:
    """Of the container that asks for devices, or else the first. A tag changes with each build, so it is left out."""
    containers = pod["spec"]["containers"]
    main = next((each for each in containers if _asks_for_devices(each)), containers[0])
    image = main.get("image", "").partition("@")[0]
    return full_name(image).rpartition(":")[0] if image else ""


def _asks_for_devices(container: Object) -> bool:
    resources = container.get("resources") or {}
    return bool(resources.get("claims")) or any("/" in name for name in resources.get("limits") or ())


def _tidy(text: str | None) -> str | None:
    return "".join(filter(str.isprintable, (text or "")[:_LONGEST])) or None
