"""Completes the OpenAPI document with what FastAPI can't see: the bodies that routes read, and the guards' part."""

import json
import threading
from functools import cache
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic.json_schema import models_json_schema

from api.http.bodies import CheckRequest, ExplainRequest, ParetoRequest, SolveRequest, WhatIfRequest
from api.http.errors import CODES, Failure
from api.http.guards.access import PROBES, SAFE_METHODS, is_open, writes
from api.http.scenarios import StoredWhatIfRequest
from api.http.settings import Settings

SCHEMA = "#/components/schemas/{model}"
_MODELS = (SolveRequest, ParetoRequest, CheckRequest, ExplainRequest, WhatIfRequest, StoredWhatIfRequest, Failure)
_TOKEN = {"type": "http", "scheme": "bearer", "description": "Needed if the service was started with tokens."}


def _header(description: str, kind: str = "string", *, required: bool = True) -> dict[str, Any]:
    return {"description": description, "required": required, "schema": {"type": kind}}


_REQUEST_ID = {
    "X-Request-Id": _header("Names the request in the log: the caller's own, if it sent one.", required=False)
}
_HEADERS = {
    "401": {"WWW-Authenticate": _header("The bearer challenge.")},
    "429": {"Retry-After": _header("Seconds to wait.", "integer")},
    "503": {"Retry-After": _header("Seconds to wait, if waiting may help.", "integer", required=False)},
}


def publish(app: FastAPI) -> None:
    """FastAPI's own route would make the document on the event loop, and hold up the probes meanwhile."""
    written, making = cache(lambda: json.dumps(app.openapi()).encode()), threading.Lock()

    def answer(request: Request) -> Response:
        with making:
            return Response(written(), media_type="application/json")

    app.add_route("/openapi.json", answer, include_in_schema=False)


def complete(document: dict[str, Any], settings: Settings) -> None:
    _, found = models_json_schema([(model, "validation") for model in _MODELS], ref_template=SCHEMA)
    components = document.setdefault("components", {})
    components["schemas"] = found["$defs"] | components.get("schemas", {})
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    components["securitySchemes"] = {"token": _TOKEN}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            _add_security(operation, method.upper(), path, needed=settings.tokens is not None)
            _add_answers(operation, method.upper(), path)
            _add_ceilings(operation, settings)


def _add_security(operation: dict[str, Any], method: str, path: str, *, needed: bool) -> None:
    if is_open(method, path):
        operation["security"] = []
        return
    operation["security"] = [{"token": []}] if needed else [{"token": []}, {}]
    right = "A token must be a write token." if writes(method, path) else "A read token is enough."
    operation["description"] = f"{operation.get('description', '')}\n\n{right}".strip()


def _add_answers(operation: dict[str, Any], method: str, path: str) -> None:
    statuses = [400, 500]
    if path not in PROBES:
        statuses += [401, 403]
    if "{" in path:
        statuses += [404]
    if method not in SAFE_METHODS:
        statuses += [408, 413, 422]
    answers = {str(status): {} for status in statuses} | operation["responses"]
    for status, answer in answers.items():
        answer["headers"] = _REQUEST_ID | _HEADERS.get(status, {}) | answer.get("headers", {})
        if int(status) >= 400:
            answer["description"] = f"`code` is {' or '.join(CODES.get(int(status), ('another',)))}."
            answer["content"] = {"application/json": {"schema": {"$ref": SCHEMA.format(model="Failure")}}}
    operation["responses"] = dict(sorted(answers.items()))


def _add_ceilings(operation: dict[str, Any], settings: Settings) -> None:
    ceilings = {"time_limit": settings.max_time_limit, "work_limit": settings.max_work_limit}
    for parameter in operation.get("parameters", ()):
        if (ceiling := ceilings.get(parameter["name"])) is not None:
            schema = parameter["schema"]
            schema.get("anyOf", [schema])[0]["maximum"] = ceiling
            if schema.get("default") is not None:
                schema["default"] = min(schema["default"], ceiling)
