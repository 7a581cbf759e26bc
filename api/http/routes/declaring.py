"""What a route declares for the OpenAPI document."""

from typing import Any

from pydantic import BaseModel

from api.http.errors import Failure
from api.http.openapi import SCHEMA


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Failure} for status in statuses}


def body_of(*models: type[BaseModel], required: bool = True) -> dict[str, Any]:
    schema = {"anyOf": [{"$ref": SCHEMA.format(model=model.__name__)} for model in models]}
    content = {kind: {"schema": schema} for kind in ("application/json", "application/yaml")}
    return {"requestBody": {"required": required, "content": content}}
