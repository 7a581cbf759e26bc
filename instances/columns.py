"""Looks at thousands of like models a field at a time, which is much faster than a model at a time."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, compress, repeat
from operator import attrgetter, is_not, itemgetter
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel

Row = TypeVar("Row", bound=BaseModel)
Result = TypeVar("Result")
Gathered = Mapping[str, Sequence[Any]]  # a column for each field that some row sets

_MOST_KEPT = 128  # results, each about as large as a column


class Inner(NamedTuple):
    """The models inside one field of some rows, however deep in lists and maps."""

    models: "Columns[Any]"
    owner: Sequence[int]  # the row of each
    outline: list[Any]  # the lengths, keys and gaps that were flattened away


class Columns(Generic[Row]):
    def __init__(self, rows: Sequence[Row], gathered: Gathered | None = None) -> None:
        self.rows = rows
        self._kept: dict[Hashable, Any] = {}
        if gathered is not None:
            self.given, self._columns = set(gathered), gathered

    @cached_property
    def given(self) -> set[str]:
        """The fields that some row sets. All others have their default throughout."""
        return set().union(*map(attrgetter("__pydantic_fields_set__"), self.rows))

    def column(self, field: str) -> Sequence[Any]:
        if field in self.given:
            return self._columns[field]
        return (getattr(self.rows[0], field),) * len(self.rows) if self.rows else ()

    def having(self, field: str) -> Iterator[tuple[int, Row]]:
        """The rows in which a field with an empty default is not empty, with their indices."""
        return compress(enumerate(self.rows), self.column(field) if field in self.given else ())

    def inner(self, field: str) -> Inner:
        return self.kept(("inner", field), lambda: _flattened(self.column(field)))

    def members(self, field: str) -> frozenset[Any]:
        """All that is in a field of lists, or all the keys of a field of maps."""
        return self.kept(("members", field), lambda: frozenset().union(*self.column(field)))

    def kept(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Something that follows from the rows and the key alone, and that nobody changes. Threads may share it.

        Epochs with the same nodes share their `Columns`, so this is how the cluster is kept from one to the next.
        """
        try:
            result: Result = self._kept[key]
        except KeyError:
            result = compute()
            if len(self._kept) >= _MOST_KEPT:
                self._kept.clear()
            self._kept[key] = result
        return result

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": {}}

    @cached_property
    def _columns(self) -> Gathered:
        fields = list(self.given)
        return dict(zip(fields, fields_of(self.rows, *fields), strict=True))


def fields_of(models: Iterable[BaseModel], *fields: str) -> list[list[Any]]:
    """A column for each field. Fetching a model from memory is the slow part, so each is visited once."""
    picked = map(itemgetter(*fields), map(attrgetter("__dict__"), models))
    values = list(picked if len(fields) == 1 else chain.from_iterable(picked))
    return [values[offset :: len(fields)] for offset in range(len(fields))]


def _flattened(values: Sequence[Any]) -> Inner:
    owner: Sequence[int] = range(len(values))
    outline: list[Any] = []
    while values:
        if not all(present := list(map(is_not, values, repeat(None)))):
            outline += "optional", present
            values, owner = list(compress(values, present)), list(compress(owner, present))
        elif isinstance(values[0], BaseModel):
            break
        elif isinstance(values[0], dict):
            outline += "maps", list(map(sorted, values))
            values = [[entries[key] for key in sorted(entries)] for entries in values]
        else:
            outline += "lists", (lengths := list(map(len, values)))
            if lengths.count(1) < len(lengths):
                owner = list(chain.from_iterable(map(repeat, compress(owner, lengths), filter(None, lengths))))
            values = list(chain.from_iterable(values))
    return Inner(Columns(values), owner, outline)


def by_identity(values: Sequence[Any]) -> dict[int, Any]:
    return dict(zip(map(id, values), values, strict=True))


def converted(values: Sequence[Any], convert: Callable[[Any], Result]) -> list[Result | None]:
    """None for each empty value. An object that several rows share is converted once."""
    results = {key: convert(value) if value else None for key, value in by_identity(values).items()}
    return list(map(results.__getitem__, map(id, values)))
