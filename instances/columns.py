"""Looks at thousands of like models a field at a time, which is much faster than a model at a time."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress
from operator import attrgetter, itemgetter
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

Row = TypeVar("Row", bound=BaseModel)


class Columns(Generic[Row]):
    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self._columns: dict[str, tuple[Any, ...]] = {}

    @cached_property
    def given(self) -> set[str]:
        """The fields that some row sets. All others have their default throughout."""
        return set().union(*map(attrgetter("__pydantic_fields_set__"), self.rows))

    def column(self, field: str) -> Sequence[Any]:
        if field not in self._columns:
            self._columns[field] = tuple(map(itemgetter(field), self._states))
        return self._columns[field]

    def having(self, field: str) -> Iterator[tuple[int, Row]]:
        """The rows in which a field with an empty default is not empty, with their indices."""
        return compress(enumerate(self.rows), self.column(field) if field in self.given else ())

    @cached_property
    def _states(self) -> list[dict[str, Any]]:
        return list(map(attrgetter("__dict__"), self.rows))
