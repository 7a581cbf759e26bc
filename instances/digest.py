"""A hash of what a model says, taken a column at a time so that it costs a small part of reading."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, get_args

from pydantic import BaseModel

from instances.columns import Columns

_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def digest(model: BaseModel) -> str:
    """Fields that have their default throughout are left out, so a new optional field changes no digest."""
    return f"sha256:{hashlib.sha256(_encode(_table([model])).encode()).hexdigest()}"


def _table(rows: Sequence[BaseModel]) -> dict[str, Any]:
    return dict(_columns(Columns(rows), type(rows[0])))


def _columns(rows: Columns[BaseModel], model: type[BaseModel]) -> Iterator[tuple[str, Any]]:
    fields = model.model_fields
    for name in rows.given:
        column = rows.column(name)
        if column.count(fields[name].default) < len(column):
            yield name, _nested(column) if _holds_models(fields[name].annotation) else column


def _nested(values: list[Any]) -> Any:
    """Models, or lists or maps of them, as their outline and one table of all that is inside."""
    present = [value for value in values if value is not None]
    if len(present) < len(values):
        return ["optional", [int(value is not None) for value in values], _nested(present)]
    if not values:
        return None
    if isinstance(values[0], BaseModel):
        return _table(values)
    if isinstance(values[0], dict):
        keys = list(map(sorted, values))
        return ["maps", keys, _nested([entries[key] for entries in values for key in sorted(entries)])]
    return ["lists", list(map(len, values)), _nested(list(chain.from_iterable(values)))]


def _holds_models(annotation: Any) -> bool:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return True
    return any(map(_holds_models, get_args(annotation)))
