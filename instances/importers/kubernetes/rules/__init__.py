"""What ties a pod to some nodes beyond its own selectors: other pods, host ports, volumes and runtime classes."""

from instances.importers.kubernetes.reading import Aspect
from instances.importers.kubernetes.rules.affinity import Affinity
from instances.importers.kubernetes.rules.neighbours import Neighbours
from instances.importers.kubernetes.rules.ports import Ports
from instances.importers.kubernetes.rules.runtimes import Runtimes
from instances.importers.kubernetes.rules.spread import Spread
from instances.importers.kubernetes.rules.volumes import Volumes

__all__ = ["Neighbours", "aspects"]


def aspects() -> list[Aspect]:
    return [Runtimes(), Affinity(), Spread(), Ports(), Volumes()]
