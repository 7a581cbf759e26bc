"""A hash of what a model says, taken a column at a time so that it costs a small part of reading."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import repeat
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_json

from instances.columns import Columns
from instances.fields import Labels
from instances.policy import Limits

Known = Mapping[int, Columns[Any]]  # by the identity of their rows

_MOST_KEYS_AS_COLUMNS = 8


def digest(model: BaseModel, gathered: Sequence[Columns[Any]] = ()) -> str:
    """Fields that have their default throughout are left out, so a new optional field changes no digest.

    The model's own lists that `gathered` was made from are hashed one by one, so that an unchanged one is hashed once.
    """
    table = _table(Columns([model]), {id(columns.rows): columns for columns in gathered})
    return f"sha256:{_hashed(table)}"


def _hashed(table: dict[str, Any]) -> str:
    return hashlib.sha256(to_json(table)).hexdigest()


def _table(rows: Columns[Any], known: Known) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for name in sorted(rows.given):
        column, (default, form) = rows.column(name), _field(rows.rows[0].__class__, name)
        if list(column) == [default] * len(column):
            continue
        if form is not None:
            table[name] = form(column)
        elif entries := known.get(id(column[0])):
            table[name] = _hashed_once(entries)
        else:
            inner = rows.inner(name)
            table[name] = inner.outline, _table(inner.models, {})
    return table


def _hashed_once(entries: Columns[Any]) -> str:
    return entries.kept("digest", lambda: _hashed(_table(entries, {})))


@cache
def _field(model: type[BaseModel], name: str) -> tuple[Any, Callable[[Sequence[Any]], Any] | None]:
    """Its default, and what puts a column of it in one plain form. None if it holds models."""
    field = model.model_fields[name]
    if field.annotation == Limits:  # numbers, and models among them
        return field.default, _with_sorted_keys
    if _holds(field.annotation, lambda part: isinstance(part, type) and issubclass(part, BaseModel)):
        return field.default, None
    if _holds(field.annotation, lambda part: get_origin(part) is dict):
        return field.default, _by_key if field.annotation == Labels else _with_sorted_keys
    return field.default, tuple


def _by_key(maps: Sequence[dict[str, str]]) -> Any:
    if len(keys := set().union(*maps)) > _MOST_KEYS_AS_COLUMNS:
        return _with_sorted_keys(maps)
    return {key: list(map(dict.get, maps, repeat(key))) for key in sorted(keys)}


def _with_sorted_keys(values: Sequence[Any]) -> str:
    return json.dumps(values, sort_keys=True, separators=(",", ":"), check_circular=False, default=BaseModel.model_dump)


def _holds(annotation: Any, wanted: Callable[[Any], bool]) -> bool:
    return wanted(annotation) or any(_holds(part, wanted) for part in get_args(annotation))
