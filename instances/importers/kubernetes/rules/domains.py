"""The nodes, with the labels that let Berth's domains be those that Kubernetes means."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from instances.cluster import Node
from instances.importers.kubernetes.rules.marks import BY_VALUE, EVERYWHERE


class Domains:
    """Gathers the labels that one reading's rules need."""

    def __init__(self, nodes: Sequence[Node], topology: Sequence[str]) -> None:
        self.nodes, self._topology = nodes, list(topology)
        self.added: dict[str, Mapping[str, str]] = {}  # by label, then node
        self._keys: dict[str, str] = {}

    @cached_property
    def by_name(self) -> Mapping[str, Node]:
        return {node.name: node for node in self.nodes}

    def key(self, key: str) -> str:
        """A key whose domains are the nodes with one value of this one, whatever their coarser levels."""
        if key not in self._keys:
            self._keys[key] = BY_VALUE + key if self._is_split(key) else key
            if self._keys[key].startswith(BY_VALUE):
                self.added[self._keys[key]] = self.values(label_of(key))
            elif key == EVERYWHERE:
                self.added[key] = dict.fromkeys(self.by_name, "")
        return self._keys[key]

    def values(self, label: str) -> dict[str, str]:
        return {node.name: node.labels[label] for node in self.nodes if label in node.labels}

    def _is_split(self, key: str) -> bool:
        if key not in self._topology[1:]:
            return False
        levels = self._topology[: self._topology.index(key) + 1]
        paths = {tuple(map(node.labels.get, levels)) for node in self.nodes if key in node.labels}
        return len(paths) > len({path[-1] for path in paths}) or any(None in path for path in paths)


def label_of(key: str) -> str:
    return key.removeprefix(BY_VALUE)
