"""The service's answers, as models."""

import logging
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel

from instances.errors import printable
from optimizer.client.connection import strange

Model = TypeVar("Model", bound=BaseModel)

_log = logging.getLogger("berth")


def plain(answer: httpx.Response) -> dict[str, Any]:
    try:
        document = answer.json()
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise strange(answer)
    if answer.request.method == "POST":
        for warning in document.get("warnings", ()):
            _log.warning(printable(warning))
    return document


def read(model: type[Model], answer: httpx.Response) -> Model:
    try:
        return model.model_validate(plain(answer))
    except ValueError as error:
        raise strange(answer) from error


def read_all(model: type[Model], answer: httpx.Response, name: str) -> list[Model]:
    try:
        return [model.model_validate(entry) for entry in plain(answer)[name]]
    except (ValueError, KeyError, TypeError) as error:
        raise strange(answer) from error
