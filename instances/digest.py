"""A hash of what a model says, taken a column at a time so that it costs a small part of reading."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, compress, repeat
from operator import is_not, ne
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_json

from instances.columns import Columns
from instances.fields import Labels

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
    fields = type(rows.rows[0]).model_fields
    table = {}
    for name in sorted(rows.given):
        column, field = rows.column(name), fields[name]
        if not any(map(ne, column, repeat(field.default))):
            continue
        if _holds(field.annotation, lambda part: isinstance(part, type) and issubclass(part, BaseModel)):
            table[name] = _nested(column, known)
        elif _holds(field.annotation, lambda part: get_origin(part) is dict):
            table[name] = _by_key(column) if field.annotation == Labels else _with_sorted_keys(column)
        else:
            table[name] = column
    return table


def _nested(values: Sequence[Any], known: Known) -> Any:
    """Models, or lists or maps of them, as their outline and one table of all that is inside."""
    if not values:
        return None
    if rows := known.get(id(values)):
        return rows.kept("digest", lambda: _hashed(_table(rows, {})))
    if not all(present := list(map(is_not, values, repeat(None)))):
        return ["optional", present, _nested(list(compress(values, present)), known)]
    if isinstance(values[0], BaseModel):
        return _table(Columns(values), known)
    if isinstance(values[0], dict):
        inside = [entries[key] for entries in values for key in sorted(entries)]
        return ["maps", list(map(sorted, values)), _nested(inside, known)]
    joined = values[0] if len(values) == 1 else list(chain.from_iterable(values))
    return ["lists", list(map(len, values)), _nested(joined, known)]


def _by_key(maps: Sequence[dict[str, str]]) -> Any:
    if len(keys := set().union(*maps)) > _MOST_KEYS_AS_COLUMNS:
        return _with_sorted_keys(maps)
    return {key: list(map(dict.get, maps, repeat(key))) for key in sorted(keys)}


def _with_sorted_keys(values: Sequence[Any]) -> str:
    return json.dumps(values, sort_keys=True, separators=(",", ":"), check_circular=False)


def _holds(annotation: Any, wanted: Callable[[Any], bool]) -> bool:
    return wanted(annotation) or any(_holds(part, wanted) for part in get_args(annotation))
