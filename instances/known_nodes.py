"""A cluster seldom changes from one request to the next, so a service need not validate its nodes every time."""

from collections import deque
from typing import Any

from instances.bulk import LEAST_WORTHWHILE, content, in_bulk
from instances.cluster import Node
from instances.columns import Gathered

_MOST_NODES = 10_000
_MOST_BYTES = 4 * 2**20


class KnownNodes:
    """The last few lists of nodes that were read, by their content. Threads may share it."""

    def __init__(self, lists: int = 2) -> None:
        self._recent: deque[tuple[bytes, tuple[list[Node], Gathered]]] = deque(maxlen=lists)

    def in_bulk(self, entries: Any) -> tuple[list[Node], Gathered] | None:
        if not isinstance(entries, list) or not LEAST_WORTHWHILE <= len(entries) <= _MOST_NODES:
            return in_bulk(Node, entries)
        key = content(entries)
        for earlier, known in self._recent.copy():  # another thread may be adding to it
            if earlier == key:
                return known
        if (read := in_bulk(Node, entries)) and isinstance(key, bytes) and len(key) <= _MOST_BYTES:
            self._recent.append((key, read))
        return read
