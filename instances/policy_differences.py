"""What differs between two policy documents, field by field."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, Field, JsonValue


class Difference(BaseModel):
    field: str = Field(description="Such as weights.cost.")
    before: JsonValue = Field(description="Null where the policy left the field to each instance, as for `after`.")
    after: JsonValue


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Difference]:
    old, new = dict(_fields(before)), dict(_fields(after))
    return [
        Difference(field=field, before=old.get(field), after=new.get(field))
        for field in sorted(old | new)
        if old.get(field) != new.get(field)
    ]


def _fields(document: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """An empty map and a null are values too: `limits: {}` drops ratio limits, and `ageing: null` ends ageing."""
    for key, value in document.items():
        if isinstance(value, dict) and value:
            yield from _fields(value, f"{prefix}{key}.")
        elif key == "when" and value:
            yield from _fields({f"when[{at}]": case for at, case in enumerate(value)})
        else:
            yield prefix + key, "none" if value is None else value
