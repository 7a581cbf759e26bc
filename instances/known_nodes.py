"""A cluster seldom changes from one request to the next, so a service need not read its nodes every time."""

import json
import re
import secrets
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic_core import to_json

from instances.bulk import LEAST_WORTHWHILE, in_bulk
from instances.cluster import Node
from instances.columns import Columns
from instances.decoding import decode, from_json, within_limits

_MOST_NODES = 10_000
_MOST_BYTES = 4 * 2**20
_BEFORE_NODES = re.compile(rb'"nodes"\s*:\s*(?=\[)')


class _Known(NamedTuple):
    text: bytes
    nodes: Columns[Node]


class KnownNodes:
    """The last few long lists of nodes that were read, by their JSON text. Threads may share it."""

    def __init__(self, lists: int = 2) -> None:
        self._recent: deque[_Known] = deque(maxlen=lists)

    def decode(self, data: bytes) -> Any:
        """As `decoding.decode`, but the `nodes` of the document or of its `instance` may come as `Columns`.

        The list's text is swapped for a random word. Only if that word is then the value of `nodes` was the list too.
        """
        data = within_limits(data)
        with suppress(ValueError, RecursionError):  # the plain way tells what is wrong, and where
            if (key := _BEFORE_NODES.search(data)) and (known := self._list_at(data, key.end())):
                word, rest = secrets.token_hex(16), key.end() + len(known.text)
                document = from_json(b'%s"%s"%s' % (data[: key.end()], word.encode(), data[rest:]))
                owner = document.get("instance", document) if isinstance(document, dict) else None
                if isinstance(owner, dict) and owner.get("nodes") == word:
                    owner["nodes"] = known.nodes
                    return document
        return decode(data)

    def encode(self, document: dict[str, Any]) -> bytes | None:
        """The JSON of an instance that `decode` read from JSON. None if its nodes' text is no longer known."""
        if not isinstance(nodes := document.get("nodes"), Columns):
            return to_json(document)
        text = next((known.text for known in self._recent.copy() if known.nodes is nodes), None)
        rest = to_json({"nodes": None} | {key: value for key, value in document.items() if key != "nodes"})
        return text and rest.replace(b"null", text, 1)

    def _list_at(self, data: bytes, start: int) -> _Known | None:
        for known in self._recent.copy():  # another thread may be adding to it
            if data.startswith(known.text, start):
                return known
        # Only this decoder says where a value ends. In Latin-1 each byte is a character.
        entries, length = json.JSONDecoder().raw_decode(data[start : start + _MOST_BYTES].decode("latin-1"))
        if not LEAST_WORTHWHILE <= len(entries) <= _MOST_NODES:
            return None
        text = data[start : start + length]
        if (nodes := in_bulk(Node, from_json(text))) is None:
            return None
        known = _Known(text, nodes)
        if "count" not in nodes.given or sum(count or 1 for count in nodes.column("count")) <= _MOST_NODES:
            self._recent.append(known)
        return known
