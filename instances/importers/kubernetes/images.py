"""Container images: those that a node has cached, and the one that a pod would wait for longest."""

from collections.abc import Mapping
from functools import lru_cache

from instances.cluster import Dataset
from instances.importers.kubernetes.objects import Object
from instances.limits import MAX_AMOUNT

_HUB = "docker.io"
_LONGEST_NAME = 1000


def images_on(node: Object) -> dict[str, int]:
    """Sizes in bytes, by each name of each image."""
    return {
        full_name(name): size
        for image in (node.get("status") or {}).get("images") or ()
        if type(size := image.get("sizeBytes")) is int and 0 < size <= MAX_AMOUNT
        for name in image.get("names") or ()
        if name.isprintable() and len(full_name(name)) <= _LONGEST_NAME
    }


def largest_image(pod: Object, known: Mapping[str, Dataset]) -> str | None:
    """Only an image that some node has cached has a known size, or makes one node better than another."""
    containers = [*pod["spec"]["containers"], *(pod["spec"].get("initContainers") or ())]
    names = (full_name(image) for container in containers if isinstance(image := container.get("image"), str))
    return max((name for name in names if name in known), key=lambda name: known[name].size, default=None)


@lru_cache(maxsize=1 << 14)
def full_name(image: str) -> str:
    """As container runtimes report it: `redis` is `docker.io/library/redis:latest`, and a digest outranks a tag."""
    name, _, digest = image.partition("@")
    registry, slash, path = name.partition("/")
    if not (slash and ("." in registry or ":" in registry or registry == "localhost")):
        registry, path = _HUB, name
    if registry == _HUB and "/" not in path:
        path = f"library/{path}"
    path, _, tag = path.partition(":")
    return f"{registry}/{path}@{digest}" if digest else f"{registry}/{path}:{tag or 'latest'}"
