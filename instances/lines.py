"""The line at which a path stands in a text. Reading keeps no positions: the text is read again after a fault."""

import json
import re
from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from instances.errors import ReadableError, Steps
from instances.yaml_reader import Marked, read_marked

Children = Mapping[Any, tuple[int | None, Any]]  # for each key or index: where it stands, and what it leads to

_FILLER = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def lines_in_json(text: str, paths: Sequence[Steps]) -> list[int | None]:
    """`text` is valid JSON."""
    offsets = _places(_past_filler(text, 0), lambda start: _json_children(text, start), paths)
    breaks = [match.start() for match in re.finditer("\n", text)]
    return [None if offset is None else bisect(breaks, offset) + 1 for offset in offsets]


def lines_in_yaml(text: str, paths: Sequence[Steps], join: Callable[[list[Any]], Any]) -> list[int | None]:
    """A value that came through an alias or a merge is found where it is written."""
    try:
        document = join(read_marked(text))
    except ReadableError as error:
        [document] = error.documents
    return _places(document, _marked_children, paths)


def _places(root: Any, children_of: Callable[[Any], Children], paths: Sequence[Steps]) -> list[int | None]:
    """Steps that the text lacks are passed over: a field that is missing, or a wrapper that a short form leaves out."""
    known: dict[Steps, Children] = {}
    places = []
    for path in paths:
        node, place = root, None
        taken: Steps = ()
        for step in path:
            if taken not in known:
                known[taken] = children_of(node)
            if step in known[taken]:
                (found, node), taken = known[taken][step], (*taken, step)
                place = found or place
        places.append(place)
    return places


def _json_children(text: str, start: int) -> Children:
    children: dict[Any, tuple[int, int]] = {}
    if text[start] not in "[{":
        return children
    at = _past_filler(text, start + 1)
    while text[at] not in "]}":
        first, end = _DECODER.raw_decode(text, at)
        if text[start] == "[":
            children[len(children)] = at, at
        else:
            children[first] = at, (value_at := _past_filler(text, end))
            end = _DECODER.raw_decode(text, value_at)[1]
        at = _past_filler(text, end)
    return children


def _past_filler(text: str, start: int) -> int:
    match = _FILLER.match(text, start)
    return match.end() if match else start


def _marked_children(node: Any) -> Children:
    if isinstance(node, dict):
        return {key: (_first_line(key), value) for key, value in node.items()}
    return {index: (_first_line(item), item) for index, item in enumerate(node)} if isinstance(node, list) else {}


def _first_line(node: Any) -> int | None:
    while node and isinstance(node, dict | list):
        node = next(iter(node))
    return node.line if isinstance(node, Marked) else None
