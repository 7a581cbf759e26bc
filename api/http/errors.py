"""Every refusal has one form: `Failure`."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from instances.errors import MAX_FLAWS_SHOWN, Flaw, InputError, quote
from instances.plan import Plan
from optimizer.solving import LimitError

_CODES = {
    400: "bad_request",
    404: "not_found",
    405: "method_not_allowed",
    413: "too_large",
    422: "bad_input",
    500: "internal_error",
    503: "not_ready",
}


class Failure(BaseModel):
    code: str = Field(description=f"One of {', '.join(_CODES.values())}, limit_unmet.")
    detail: str = Field(description="What went wrong, in words.")
    flaws: list[Flaw] = Field(default=[], description="For bad_input: the place and the cause of each fault.")
    plan: Plan | None = Field(default=None, description="For limit_unmet: the nearest plan there is.")


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    async def bad_input(request: Request, error: InputError) -> Response:
        return _answer(422, Failure(code=_CODES[422], detail=str(error), flaws=list(error.flaws[:MAX_FLAWS_SHOWN])))

    @app.exception_handler(RequestValidationError)
    async def bad_query(request: Request, error: RequestValidationError) -> Response:
        return await bad_input(request, InputError(_query_flaw(fault) for fault in error.errors()))

    @app.exception_handler(LimitError)
    async def limit_unmet(request: Request, error: LimitError) -> Response:
        return _answer(422, Failure(code="limit_unmet", detail=str(error), plan=error.plan))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        code = _CODES.get(error.status_code) or HTTPStatus(error.status_code).name.lower()
        return _answer(error.status_code, Failure(code=code, detail=error.detail), error.headers)

    @app.exception_handler(ClientDisconnect)
    async def hung_up(request: Request, error: ClientDisconnect) -> Response:
        return await refused(request, HTTPException(400, "the body ended early"))

    @app.exception_handler(Exception)
    async def crashed(request: Request, error: Exception) -> Response:
        return await refused(request, HTTPException(500, "a fault in Berth; the service's log has the details"))


def _query_flaw(fault: dict) -> Flaw:
    cause = fault["msg"][0].lower() + fault["msg"][1:]
    if fault["type"] == "extra_forbidden":
        cause = "unknown parameter"
    elif fault["type"] != "missing":
        cause = f"{cause.replace('input should', 'must')}; got {quote(fault['input'])}"
    return Flaw.at(tuple(fault["loc"]), cause)


def _answer(status: int, failure: Failure, headers: Mapping[str, str] | None = None) -> Response:
    body = failure.model_dump_json(exclude=None if failure.plan else {"plan"})
    return Response(body, status, headers, media_type="application/json")
