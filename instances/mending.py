"""What pydantic refused, but has one clear meaning. It is looked for only then, so a clean document pays nothing."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import ErrorDetails

from instances.errors import Steps, quote
from instances.messages import path_of
from instances.quantities import money, number

_EMPTY_FORMS: dict[str, Any] = {"tuple_type": (), "dict_type": {}, "model_type": {}}
_IN_MONEY = {"price", "fixed_price", "spot_price", "value", "spend", "cost", "weights"}


def mends(errors: Sequence[ErrorDetails]) -> tuple[dict[Steps, Any], dict[Steps, str]]:
    """By path: the values that were meant, and better causes for the numbers that have no one meaning."""
    values: dict[Steps, Any] = {}
    causes: dict[Steps, str] = {}
    currencies: list[str] = []
    for error in errors:
        path, given = path_of(error), error["input"]
        if _is_null_for_empty(error):
            values[path] = _EMPTY_FORMS[error["type"]]
        elif error["type"] in ("float_parsing", "int_parsing") and _is_a_value(error):
            try:
                values[path] = number(given) if _IN_MONEY.isdisjoint(path) else _price(given, currencies)
            except ValueError as refusal:
                if error["type"] == "float_parsing" or "," in given:
                    causes[path] = str(refusal)
    return values, causes


def _is_null_for_empty(error: ErrorDetails) -> bool:
    """YAML's `labels:` with nothing after it, and Go's nil slice, are null where an empty map or list is meant."""
    if error["input"] is not None or error["type"] not in _EMPTY_FORMS:
        return False
    return bool(error["loc"]) and path_of(error) == error["loc"] and isinstance(error["loc"][-1], str)


def _is_a_value(error: ErrorDetails) -> bool:
    return isinstance(error["input"], str) and error["loc"][-1:] != ("[key]",)


def _price(text: str, currencies: list[str]) -> float:
    """`currencies` holds the first that the document names, once it has named one."""
    amount, currency = money(text)
    if currency and not currencies:
        currencies.append(currency)
    if currency and currency != currencies[0]:
        raise ValueError(f"{quote(text)} is in {currency}, but another figure is in {currencies[0]}; use one currency")
    return amount
