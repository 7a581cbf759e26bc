"""Which nodes or jobs a change means. To mean none is an error."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TypeVar

from instances.cluster import Node
from instances.errors import InputError, quote, suggestion
from instances.jobs import Job

Entry = TypeVar("Entry", Node, Job)

NODE_FIELDS = ("name", "gpu_type", "gpus", "spot", "state")
JOB_FIELDS = ("name", "queue", "priority", "user")
_NUMBERED = re.compile(r"(.+)-\d+")
_MAX_LISTED = 8
_MAX_COMPARED = 5000


def selected(entries: Sequence[Entry], where: Mapping[str, str], noun: str, fields: Sequence[str]) -> list[Entry]:
    """A key is one of `fields`, or else a label, which `labels.` before it also forces."""
    if not entries:
        raise InputError(f"there is no {noun}")
    chosen = list(entries)
    for key, wanted in where.items():
        values = {entry.name: _value(entry, key, fields) for entry in entries}
        matching = _matching(key, wanted, known := {value for value in values.values() if value is not None})
        if not known:
            keys = {*fields, "count", "jobs", *(label for entry in entries for label in entry.labels)} - {key}
            raise InputError(f"no {noun} has a {quote(key)}{suggestion(key, keys)}")
        if not matching:
            what = f"is called {quote(wanted)}" if key == "name" else f"has {quote(key)} {quote(wanted)}"
            raise InputError(f"no {noun} {what}{nearest(wanted, _spoken(key, wanted, known))}")
        chosen = [entry for entry in chosen if values[entry.name] in matching]
    if not chosen:
        raise InputError(f"no {noun} matches all of these at once, though some match each")
    return chosen


def stem(name: str) -> str:
    """The name of the entry that `count` would have numbered this one from."""
    return found[1] if (found := _NUMBERED.fullmatch(name)) else name


def nearest(word: str, known: Iterable[str]) -> str:
    """The end of a message: the nearest name, or else what there is."""
    names = sorted(set(known))
    listed = ", ".join(map(quote, names[:_MAX_LISTED])) + (", ..." if len(names) > _MAX_LISTED else "")
    return suggestion(word, names[:_MAX_COMPARED]) or f"; there {'is' if len(names) < 2 else 'are'} {listed or 'none'}"


def _value(entry: Node | Job, key: str, fields: Sequence[str]) -> str | None:
    if key not in fields:
        return entry.labels.get(key.removeprefix("labels."))
    value = getattr(entry, key)
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)


def _matching(key: str, wanted: str, known: set[str]) -> set[str]:
    if wanted in known:
        return {wanted}
    return {value for value in known if (key == "name" and stem(value) == wanted) or fnmatchcase(value, wanted)}


def _spoken(key: str, wanted: str, known: set[str]) -> set[str]:
    """Whoever gave no number meant a whole group."""
    return set(map(stem, known)) if key == "name" and stem(wanted) == wanted else known
