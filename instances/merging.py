"""Several documents of one file as one: maps are united, lists of entries are joined, and the rest must agree."""

from typing import Any

from instances.asides import is_aside
from instances.errors import MAX_FLAWS, Flaw, InputError, ReadableError, Steps, quote

_ENTRIES = {(name,) for name in ("nodes", "jobs", "budgets", "expected", "scenarios")}


def merged(documents: list[Any]) -> Any:
    if len(documents) == 1:
        return documents[0]
    merger = _Merger()
    for number, document in enumerate(documents, 1):
        if not isinstance(document, dict):
            raise InputError(f"holds several documents, which must all be maps; number {number} is {quote(document)}")
        merger.add(document, number)
    if merger.conflicts:
        raise ReadableError(merger.conflicts[:MAX_FLAWS], [merger.whole])
    return merger.whole


class _Merger:
    """Copies each map and list that it adds to, since an alias may share it."""

    def __init__(self) -> None:
        self.whole: dict[str, Any] = {}
        self.conflicts: list[Flaw] = []
        self._copied: set[Steps] = set()

    def add(self, document: dict[str, Any], number: int) -> None:
        self._unite(self.whole, {key: value for key, value in document.items() if not is_aside(key)}, (), number)

    def _unite(self, ours: dict[str, Any], theirs: dict[str, Any], path: Steps, number: int) -> None:
        for key, new in theirs.items():
            old, here = ours.get(key), (*path, key)
            if old is None:
                ours[key] = new
            elif isinstance(old, dict) and isinstance(new, dict):
                self._unite(self._own(ours, key, here), new, here, number)
            elif here in _ENTRIES and isinstance(old, list) and isinstance(new, list):
                self._own(ours, key, here).extend(new)
            elif new is not None and new != old:
                self.conflicts.append(Flaw.at(here, _conflict(old, new, number)))
                del ours[key]  # so that the line told is the later one
                ours[key] = new
                self._copied.discard(here)

    def _own(self, holder: dict[str, Any], key: str, path: Steps) -> Any:
        if path not in self._copied:
            holder[key] = holder[key].copy()
            self._copied.add(path)
        return holder[key]


def _conflict(old: object, new: object, number: int) -> str:
    earlier = "another" if quote(old) == quote(new) else quote(old)
    return f"is {quote(new)} in document {number}, but {earlier} in an earlier one; give it once"
