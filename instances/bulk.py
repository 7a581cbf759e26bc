"""Validates thousands of entries of one model a field at a time.

pydantic spends most of its time on the thirty or so fields that a job leaves out. Here entries with the same keys are
taken together: pydantic checks each column that they give, and the defaults are copied in one step. The model must
have no validators of its own, and no aliases.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import repeat
from operator import itemgetter, setitem
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from instances.limits import MAX_JOBS

Built = TypeVar("Built", bound=BaseModel)

LEAST_WORTHWHILE = 500  # entries; fewer don't repay building a validator for each field


def in_bulk(model: type[Built], entries: Any) -> Any:
    """The entries as models; or as they were if few or faulty, for pydantic to validate and report in its own way."""
    if not isinstance(entries, list) or not LEAST_WORTHWHILE <= len(entries) <= MAX_JOBS:
        return entries
    if set(map(type, entries)) != {dict}:
        return entries
    alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, keys in enumerate(map(tuple, entries)):
        alike[keys].append(index)
    defaults = {name: field.default for name, field in model.model_fields.items()}
    required = {name for name, field in model.model_fields.items() if field.is_required()}
    if not all(required <= set(keys) <= defaults.keys() for keys in alike):
        return entries
    built = list(entries)
    try:
        for keys, indices in alike.items():
            models = _build(model, defaults, keys, [entries[index] for index in indices])
            _exhaust(map(setitem, repeat(built), indices, models))
    except ValidationError:
        return entries
    return built


def _build(model: type[Built], defaults: dict[str, Any], keys: Sequence[str], entries: Sequence[Any]) -> list[Built]:
    """As `model_construct` would, but with its loops run by `map`."""
    states = list(map(dict.copy, repeat(defaults, len(entries))))
    for key in keys:
        column = _validated(_column_validator(model, key), list(map(itemgetter(key), entries)))
        _exhaust(map(setitem, states, repeat(key), column))
    models = list(map(object.__new__, repeat(model, len(entries))))
    slots: dict[str, Iterable[object]] = {
        "__dict__": states,
        "__pydantic_fields_set__": repeat(set(keys)),  # shared, which is safe since the models are frozen
        "__pydantic_extra__": repeat(None),
        "__pydantic_private__": repeat(None),
    }
    for slot, values in slots.items():
        _exhaust(map(vars(BaseModel)[slot].__set__, models, values))
    return models


def _validated(validator: TypeAdapter[list[Any]], column: list[Any]) -> Iterable[Any]:
    """A value that a column repeats is checked once. `true` must not pass for the 1 it equals."""
    if set(map(type, column)) <= {int, float, str} and 2 * len(distinct := list(set(column))) < len(column):
        return map(dict(zip(distinct, validator.validate_python(distinct), strict=True)).__getitem__, column)
    return validator.validate_python(column)


@cache
def _column_validator(model: type[BaseModel], field: str) -> TypeAdapter[list[Any]]:
    values: Any = list[model.model_fields[field].rebuild_annotation()]  # type: ignore[misc]
    return TypeAdapter(Annotated[values, Field(fail_fast=True)])


def _exhaust(steps: Iterable[object]) -> None:
    deque(steps, maxlen=0)
