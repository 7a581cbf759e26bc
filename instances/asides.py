"""Top-level keys that are no part of a document: its schema's name, notes, and places to keep YAML anchors."""

from collections.abc import Collection
from typing import Any

from instances.errors import suggestion


class AnchorHolder(str):
    """A top-level key under which there is an anchor that the rest of the file uses."""


def is_aside(key: object) -> bool:
    return isinstance(key, str) and (key == "$schema" or key.startswith(("x-", "X-")))


def without_asides(document: Any, fields: Collection[str]) -> Any:
    """The same object if it has none. A holder of anchors stays if it is, or may be meant as, one of `fields`."""
    if not isinstance(document, dict):
        return document
    asides = {key for key in document if is_aside(key) or _only_holds_anchors(key, document, fields)}
    return {key: value for key, value in document.items() if key not in asides} if asides else document


def _only_holds_anchors(key: object, document: dict[str, Any], fields: Collection[str]) -> bool:
    if not isinstance(key, AnchorHolder) or key in fields:
        return False
    return key.startswith((".", "_")) or not suggestion(key, set(fields) - document.keys(), cutoff=0.85)
