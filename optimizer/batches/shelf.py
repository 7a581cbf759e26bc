"""Finished results, one JSON file each, named by a digest of all that decides them."""

import dataclasses
import hashlib
import json
import logging
import pickle
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import BaseModel, TypeAdapter

from instances.errors import InputError
from instances.instance import Instance
from instances.writing import write_atomically
from optimizer.batches.tasks import Function, code_digest, innermost

MISSING = object()
_log = logging.getLogger("berth")


class Shelf:
    """Results are read back as the type that the function declares, and are never unpickled."""

    def __init__(self, folder: Path, function: Function) -> None:
        self._folder = folder
        self._prefix = [code_digest(), _plain(function)]
        self._form: TypeAdapter[Any] = TypeAdapter(get_type_hints(innermost(function)).get("return", Any))
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"resume: can't use it as a folder: {error.strerror}", str(folder)) from None

    def place(self, inputs: Any) -> Path:
        return self._folder / f"{_hashed(json.dumps([self._prefix, _plain(inputs)]).encode())}.json"

    def get(self, place: Path) -> Any:
        """`MISSING` if it is absent or damaged."""
        try:
            saved = json.loads(place.read_bytes())
            if saved["check"] == _check(place, saved["result"]):
                return self._form.validate_python(saved["result"])
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            pass
        return MISSING

    def put(self, place: Path, result: Any) -> None:
        plain = self._form.dump_python(result, mode="json", by_alias=True)
        if self._form.validate_python(plain) != result:
            _log.warning("A result was not saved for resuming: it would not read back the same from JSON.")
            return
        write_atomically(place, json.dumps({"check": _check(place, plain), "result": plain}).encode())


def _check(place: Path, plain: Any) -> str:
    return _hashed(json.dumps([place.stem, plain]).encode())


def _hashed(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _plain(value: Any) -> Any:
    """Data that differs whenever the values do, and that is the same in every process."""
    if value is None or isinstance(value, str | int | float):
        return value
    kind = type(value).__qualname__
    if isinstance(value, Instance):
        return [kind, value.digest]
    if isinstance(value, BaseModel):  # a policy laid over another counts only with the fields that it names
        return [kind, sorted(value.model_fields_set), _plain(dict(value))]
    if isinstance(value, partial):
        return [kind, _plain(value.func), _plain(value.args), _plain(value.keywords)]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [kind, [_plain(getattr(value, field.name)) for field in dataclasses.fields(value)]]
    if isinstance(value, Mapping):
        return [kind, [_plain(pair) for pair in value.items()]]
    if isinstance(value, list | tuple):
        return [kind, [_plain(each) for each in value]]
    if isinstance(value, set | frozenset):
        return [kind, sorted(json.dumps(_plain(each)) for each in value)]
    try:
        return [kind, _hashed(pickle.dumps(value))]
    except (pickle.PicklingError, AttributeError, TypeError):
        raise InputError(f"resume: can't tell whether a {kind} is the same as before; use plain data") from None
