"""From a file's bytes to what it describes, with every fault told by its line."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar

from instances.decoding import Join, as_yaml_stream, decode, from_json, to_text
from instances.errors import Flaw, InputError, ReadableError, Steps
from instances.merging import merged

Read = TypeVar("Read")

_TWO_ROWS = re.compile(r'"?\w[^\n:{]*?([,;\t|])[^\n:{]*\n[^\n]*\1')
_A_TABLE = "is a table, not JSON or YAML; `berth import` makes an instance from tables or from a trace"


def read_as(convert: Callable[[Any], Read], data: bytes, join: Join = merged) -> Read:
    """`convert` takes the plain data. `join` makes one document of a file's several."""
    with located_in(data, join):
        try:
            document = decode(data, join)
        except ReadableError as error:
            raise InputError([*error.flaws, *_other_flaws(convert, error.documents, join)]) from None
        return convert(document)


@contextmanager
def located_in(data: bytes, join: Join = merged) -> Iterator[None]:
    """Gives its line to each flaw raised inside whose path leads into this document, unless that is all one line."""
    try:
        yield
    except InputError as error:
        if error.source is None:
            with suppress(ValueError, RecursionError):  # the fault itself may be that there is no text to look in
                error = InputError(_located(error.flaws, data, join))
        raise error from None


def _other_flaws(convert: Callable[[Any], object], documents: list[Any], join: Join) -> Sequence[Flaw]:
    try:
        convert(join(documents))
    except InputError as error:
        return error.flaws
    return ()


def _located(flaws: Sequence[Flaw], data: bytes, join: Join) -> Sequence[Flaw]:
    if not any(flaw.path for flaw in flaws):
        return [Flaw("", _A_TABLE)] if _is_a_table(data) else flaws
    if "\n" not in (text := to_text(data)).strip():
        return flaws
    lines = _lines(text, [flaw.path for flaw in flaws], join)
    return [replace(flaw, line=flaw.line or line) for flaw, line in zip(flaws, lines, strict=True)]


def _is_a_table(data: bytes) -> bool:
    return bool(_TWO_ROWS.match(to_text(data)[:2000]))


def _lines(text: str, paths: Sequence[Steps], join: Join) -> list[int | None]:
    from instances.lines import lines_in_json, lines_in_yaml  # which imports PyYAML

    try:
        from_json(text.encode())
    except ValueError:
        return lines_in_yaml(as_yaml_stream(text), paths, join)
    return lines_in_json(text, paths)
