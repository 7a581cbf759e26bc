"""What an editor shows for each field."""

from functools import cache
from pathlib import Path

from pydantic import BaseModel

from instances.decoding import decode


@cache
def _by_model() -> dict[str, dict[str, str]]:
    texts: dict[str, dict[str, str]] = decode(Path(__file__).with_suffix(".yaml").read_bytes())
    return texts


def description(model: type[BaseModel], field: str) -> str | None:
    """The model's own, or that of the nearest model that it extends."""
    return next(filter(None, (_by_model().get(each.__name__, {}).get(field) for each in model.__mro__)), None)
