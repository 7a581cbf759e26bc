"""Validates thousands of entries of one model a field at a time.

pydantic spends most of its time on the thirty or so fields that a job leaves out. Here entries with the same keys are
taken together: pydantic checks each column that they give, and the defaults are copied in one step. The model must
have no validators of its own, and no aliases.
"""

import marshal
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, cycle, repeat
from operator import itemgetter, setitem
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from instances.columns import Columns
from instances.limits import MAX_JOBS

Built = TypeVar("Built", bound=BaseModel)

LEAST_WORTHWHILE = 500  # entries; fewer don't repay building a validator for each field
_SAMPLED = 1000  # values of a column, to see whether it repeats itself
_PLAIN_FORMAT = 2  # marshal's last without back-references, which make equal data differ
_SET_SLOT = {slot: vars(BaseModel)[slot].__set__ for slot in BaseModel.__slots__}


def in_bulk(model: type[Built], entries: Any) -> Columns[Built] | None:
    """The entries as models, with their columns. None if few or faulty, for pydantic to deal with in its own way."""
    if not isinstance(entries, list) or not LEAST_WORTHWHILE <= len(entries) <= MAX_JOBS:
        return None
    if set(map(type, entries)) != {dict}:
        return None
    alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, keys in enumerate(map(tuple, entries)):
        alike[keys].append(index)
    fields = model.model_fields
    required = {name for name, field in fields.items() if field.is_required()}
    if not all(required <= set(keys) <= fields.keys() for keys in alike):
        return None
    models: list[Built] = []
    given = set().union(*alike)
    columns: dict[str, list[Any]] = {name: [] for name in fields if name in given}
    for keys, indices in alike.items():
        values = list(chain.from_iterable(map(dict.values, map(entries.__getitem__, indices))))
        for offset, key in enumerate(keys):
            try:
                column = _validated(_column_validator(model, key), values[offset :: len(keys)])
            except ValidationError:
                return None
            values[offset :: len(keys)] = column
            columns[key] += column
        for key in given.difference(keys):
            columns[key] += [fields[key].default] * len(indices)
        models += constructed(model, keys, values)
    if len(alike) == 1:
        return Columns(tuple(models), columns)
    order = list(chain.from_iterable(alike.values()))
    as_written = itemgetter(*sorted(range(len(order)), key=order.__getitem__))
    return Columns(as_written(models), {key: as_written(column) for key, column in columns.items()})


def prepare(*models: type[BaseModel]) -> None:
    """Builds now the validators that `in_bulk` would build on first use."""
    for model in models:
        for field in model.model_fields:
            _column_validator(model, field)


def constructed(model: type[Built], keys: Sequence[str], values: Sequence[Any]) -> list[Built]:
    """Frozen models from valid values of these fields, row by row. As `model_construct`, with loops run by `map`."""
    keys = [sys.intern(str(key)) for key in keys]  # found by identity, without comparing their text
    states = list(map(dict.copy, repeat(_defaults(model), len(values) // len(keys))))
    _exhaust(map(setitem, chain.from_iterable(zip(*[states] * len(keys), strict=True)), cycle(keys), values))
    models = list(map(object.__new__, repeat(model, len(states))))
    slots: dict[str, Iterable[object]] = {
        "__dict__": states,
        "__pydantic_fields_set__": repeat(set(keys)),  # shared, which is safe since the models are frozen
        "__pydantic_extra__": repeat(None),
        "__pydantic_private__": repeat(None),
    }
    for slot, each in slots.items():
        _exhaust(map(_SET_SLOT[slot], models, each))
    return models


def assembled(model: type[Built], **values: Any) -> Built:
    """One model from valid values of all its fields, in a fraction of the time of `model_construct`."""
    built = object.__new__(model)
    unused = {"__pydantic_extra__": None, "__pydantic_private__": None}
    built.__setstate__({"__dict__": values, "__pydantic_fields_set__": set(values), **unused})
    return built


def revised(model: Built, **values: Any) -> Built:
    """As `model_copy`, in a third of the time."""
    built = object.__new__(type(model))
    _SET_SLOT["__dict__"](built, vars(model) | values)
    _SET_SLOT["__pydantic_fields_set__"](built, model.__pydantic_fields_set__.union(values))
    _SET_SLOT["__pydantic_extra__"](built, None)
    _SET_SLOT["__pydantic_private__"](built, None)
    return built


def _validated(validator: TypeAdapter[list[Any]], column: list[Any]) -> list[Any]:
    """A value that a column repeats is checked once, and the rows share the result."""
    if (keys := _contents(column)) is None or 2 * len(set(sample := keys[:_SAMPLED])) >= len(sample):
        return validator.validate_python(column)
    distinct = dict(zip(keys, column, strict=True))
    checked = validator.validate_python(list(distinct.values()))
    return list(map(dict(zip(distinct, checked, strict=True)).__getitem__, keys))


def _contents(values: list[Any]) -> list[Any] | None:
    """Keys that are equal only for values that read the same: `true` must not pass for the 1 it equals.

    None for maps, which seldom repeat, or are checked as fast as they are compared.
    """
    if (types := set(map(type, values))) <= {int, float, str}:
        return values
    return list(map(_content, values)) if types == {list} else None


def _content(value: Any) -> object:
    """Equal only for plain data of the same types, in the same order."""
    try:
        return marshal.dumps(value, _PLAIN_FORMAT)
    except ValueError:
        return object()


@cache
def _defaults(model: type[BaseModel]) -> dict[str, Any]:
    return {name: field.default for name, field in model.model_fields.items()}


@cache
def _column_validator(model: type[BaseModel], field: str) -> TypeAdapter[list[Any]]:
    values: Any = list[model.model_fields[field].rebuild_annotation()]  # type: ignore[misc]
    return TypeAdapter(Annotated[values, Field(fail_fast=True)])


def _exhaust(steps: Iterable[object]) -> None:
    deque(steps, maxlen=0)
