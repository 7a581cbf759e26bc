"""pydantic's errors, in the words of someone who wrote a file."""

import re
from collections.abc import Sequence
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from instances.deadlines import is_time, lacking_now
from instances.decoding import is_table
from instances.errors import Flaw, Steps, printable, quote, suggestion
from instances.fields import PER_KEY, SINGLE

_KEY = "[key]"  # ends the path of an error in a map's key
_AFTER_A_COMMA = re.compile(r"\d+ ?[\w€]{0,7}")
_CUT_AT_A_COMMA = "is cut off from the value before it by a comma; write a decimal point, and no separator of thousands"
_WHOLE, _NUMBER, _TRUTH = "must be a whole number", "must be a number", "must be true or false"
_DEMANDS = {
    "model_type": "must be a map",
    "dict_type": "must be a map",
    "tuple_type": "must be a list",
    "string_type": "must be text",
    "string_unicode": "must be valid Unicode",
    "string_pattern_mismatch": "must have no control characters",
    "string_too_long": "must be at most {max_length:,} characters long",
    "bool_type": _TRUTH,
    "bool_parsing": _TRUTH,
    "int_type": _WHOLE,
    "int_parsing": _WHOLE,
    "int_parsing_size": _WHOLE,
    "int_from_float": _WHOLE,
    "float_type": _NUMBER,
    "float_parsing": _NUMBER,
    "finite_number": "must be a finite number",
    "greater_than": "must be above {gt:,.16g}",
    "greater_than_equal": "must be {ge:,.16g} or more",
    "less_than_equal": "must be at most {le:,.16g}",
}
_STATEMENTS = {
    "missing": "is missing",
    "string_too_short": "must not be empty",
    "too_short": "must not be empty",
    "too_long": "has more than the limit of {max_length:,} entries",
    "invalid_key": "a key must be text",
}


def path_of(error: ErrorDetails) -> Steps:
    return tuple(step for step in error["loc"] if step not in (SINGLE, PER_KEY, _KEY))


def without_echoes(errors: Sequence[ErrorDetails]) -> list[ErrorDetails]:
    """A field with two forms fails as both. Only the form that was meant is kept."""
    return [error for error in errors if not _is_other_form(error)]


def flaw_from(error: ErrorDetails, model: type[BaseModel], document: object) -> Flaw:
    path = path_of(error)
    last, given = path[-1] if path else None, error["input"]
    if given is None and isinstance(last, str) and _AFTER_A_COMMA.fullmatch(last) and error["type"] != "string_type":
        cause = _CUT_AT_A_COMMA  # {price: 2,48} is a price of 2, and a key 48
    elif error["type"] == "extra_forbidden":
        cause = _unknown_field(model, path)
    else:
        cause = lacking_now(given) if last == "deadline" and is_time(given) else _cause(error)
    if error["loc"][-1:] == (_KEY,) and error["type"] != "value_error":
        cause = f"the key {cause}"
    entry = entry_at(document, path)
    return Flaw.at(path, cause if path else f"the document {cause}", entry.get("name", entry.get("job")))


def entry_at(document: Any, path: Steps) -> dict[Any, Any]:
    """The node, job or other entry in which a path starts; empty if there is none."""
    try:
        entry = document[path[0]][path[1]]
    except (LookupError, TypeError):
        return {}
    return entry if isinstance(entry, dict) else {}


def _is_other_form(error: ErrorDetails) -> bool:
    last = error["loc"][-1] if error["loc"] else None
    return last == (SINGLE if isinstance(error["input"], dict) else PER_KEY)


def _cause(error: ErrorDetails) -> str:
    kind, context, given = error["type"], error.get("ctx", {}), error["input"]
    if kind == "value_error":
        return str(context["error"])
    if kind in _STATEMENTS:
        return _STATEMENTS[kind].format(**context)
    if kind == "literal_error":
        choices = [choice.strip("'") for choice in re.split(", | or ", context["expected"]) if choice != "''"]
        nearest = suggestion(given, choices) if isinstance(given, str) else ""
        return f"must be {'one of ' * (len(choices) > 1)}{', '.join(choices)}, not {quote(given)}{nearest}"
    demand = _DEMANDS[kind].format(**context) if kind in _DEMANDS else printable(error["msg"])
    return f"{demand}, not {quote(given)}{_advice(kind, given)}"


def _advice(kind: str, given: object) -> str:
    if kind == "string_type" and isinstance(given, int | float):
        return f"; put it in quotes, without which it is {'true or false' if isinstance(given, bool) else 'a number'}"
    if kind in ("tuple_type", "model_type") and is_table(given):
        return "; only `nodes` and `jobs` may name a table, and only in a file that Berth itself opens"
    if kind in ("int_type", "float_type") and isinstance(given, str) and given[:1].isdigit():
        return "; write it with no quotes or unit"
    if kind == "tuple_type" and isinstance(given, str | int | float):
        return "; put it in [brackets]"
    return ""


def _unknown_field(model: type[BaseModel], path: Steps) -> str:
    fields = _fields_at(model, path[:-1])
    if ":" in str(path[-1]) and str(path[-1]).partition(":")[0] in fields:
        return "put a space after the colon"
    if path[-3:-2] == ("roles",) and path[-1] in _fields_at(model, path[:-3]):
        return "belongs on the job, not on one of its roles"
    if nearest := suggestion(str(path[-1]), fields):
        return f"unknown field{nearest}"
    return f"unknown field; the fields here are {', '.join(fields)}"


def _fields_at(annotation: Any, path: Steps) -> dict[str, Any]:
    """The fields of the model that a path leads to, as a file spells them, each with its type."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = {field.alias or name: field.annotation for name, field in annotation.model_fields.items()}
        return _fields_at(fields.get(str(path[0])), path[1:]) if path else fields
    is_container = get_origin(annotation) in (tuple, dict)
    found = (_fields_at(inner, path[1:] if is_container else path) for inner in get_args(annotation))
    return next(filter(None, found), {})
