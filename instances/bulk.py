"""Validates thousands of entries of one model a field at a time.

pydantic spends most of its time on the thirty or so fields that a job leaves out. Here entries with the same keys are
taken together: pydantic checks each column that they give, and the defaults are copied in one step. The model must
have no validators of its own, and no aliases.
"""

import marshal
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, cycle, repeat
from operator import setitem
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from instances.columns import row_by_row
from instances.limits import MAX_JOBS

Built = TypeVar("Built", bound=BaseModel)

LEAST_WORTHWHILE = 500  # entries; fewer don't repay building a validator for each field
_SAMPLED = 200  # values of a column, to see whether it repeats itself
_PLAIN_FORMAT = 2  # marshal's last without back-references, which make equal data differ


def in_bulk(model: type[Built], entries: Any) -> Any:
    """The entries as models; or as they were if few or faulty, for pydantic to validate and report in its own way."""
    if not isinstance(entries, list) or not LEAST_WORTHWHILE <= len(entries) <= MAX_JOBS:
        return entries
    if set(map(type, entries)) != {dict}:
        return entries
    alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, keys in enumerate(map(tuple, entries)):
        alike[keys].append(index)
    required = {name for name, field in model.model_fields.items() if field.is_required()}
    if not all(required <= set(keys) <= model.model_fields.keys() for keys in alike):
        return entries
    placed = list(entries)
    try:
        for keys, indices in alike.items():
            values = row_by_row(map(entries.__getitem__, indices), keys)
            for offset, key in enumerate(keys):
                values[offset :: len(keys)] = _validated(_column_validator(model, key), values[offset :: len(keys)])
            _exhaust(map(setitem, repeat(placed), indices, constructed(model, keys, values)))
    except ValidationError:
        return entries
    return placed


def constructed(model: type[Built], keys: Sequence[str], values: Sequence[Any]) -> list[Built]:
    """Frozen models from valid values of these fields, row by row. As `model_construct`, with loops run by `map`."""
    defaults = {name: field.default for name, field in model.model_fields.items()}
    states = list(map(dict.copy, repeat(defaults, len(values) // len(keys))))
    _exhaust(map(setitem, chain.from_iterable(zip(*[states] * len(keys), strict=True)), cycle(keys), values))
    models = list(map(object.__new__, repeat(model, len(states))))
    slots: dict[str, Iterable[object]] = {
        "__dict__": states,
        "__pydantic_fields_set__": repeat(set(keys)),  # shared, which is safe since the models are frozen
        "__pydantic_extra__": repeat(None),
        "__pydantic_private__": repeat(None),
    }
    for slot, each in slots.items():
        _exhaust(map(vars(BaseModel)[slot].__set__, models, each))
    return models


def _validated(validator: TypeAdapter[list[Any]], column: list[Any]) -> Iterable[Any]:
    """A value that a column repeats is checked once, and the rows share the result."""
    sample = _contents(column[:_SAMPLED])
    if 2 * len(set(sample)) >= len(sample):
        return validator.validate_python(column)
    keys = _contents(column) if len(column) > _SAMPLED else sample
    distinct = dict(zip(keys, column, strict=True))
    checked = validator.validate_python(list(distinct.values()))
    return map(dict(zip(distinct, checked, strict=True)).__getitem__, keys)


def _contents(values: list[Any]) -> Sequence[Any]:
    """Keys that are equal only for values that read the same: `true` must not pass for the 1 it equals."""
    if set(map(type, values)) <= {int, float, str}:
        return values
    try:
        return list(map(marshal.dumps, values, repeat(_PLAIN_FORMAT)))
    except ValueError:  # not plain data
        return range(len(values))


@cache
def _column_validator(model: type[BaseModel], field: str) -> TypeAdapter[list[Any]]:
    values: Any = list[model.model_fields[field].rebuild_annotation()]  # type: ignore[misc]
    return TypeAdapter(Annotated[values, Field(fail_fast=True)])


def _exhaust(steps: Iterable[object]) -> None:
    deque(steps, maxlen=0)
