"""Every refusal has one form: `Failure`."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from api.http.queries import IN_WORDS
from instances.errors import MAX_FLAWS_SHOWN, Flaw, InputError, quote
from instances.plan import Plan
from instances.store.errors import ConflictError, MissingError, StoreError
from optimizer.errors import LimitError

CODES = {  # the first is the status's usual one
    400: ("bad_request",),
    401: ("unauthorized",),
    403: ("read_only", "cross_site", "unknown_host"),
    404: ("not_found",),
    405: ("method_not_allowed",),
    408: ("too_slow",),
    409: ("conflict", "not_ended", "no_result"),
    413: ("too_large",),
    422: ("bad_input", "limit_unmet"),
    429: ("busy",),
    500: ("internal_error",),
    503: ("not_ready", "store_unavailable", "shutting_down"),
}


class Failure(BaseModel):
    code: str = Field(description="A word for programs. Each status lists its own.")
    detail: str = Field(description="What went wrong, in words.")
    flaws: list[Flaw] = Field(default=[], description="For bad_input: the place and the cause of each fault.")
    plan: Plan | None = Field(default=None, description="For limit_unmet: the nearest plan there is.")


class Refusal(HTTPException):
    """For a code other than the status's usual one."""

    def __init__(self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status, detail, headers)
        self.code = code


def answer_to(error: HTTPException | InputError) -> Response:
    if isinstance(error, InputError):
        return _answer(422, Failure(code="bad_input", detail=str(error), flaws=list(error.flaws[:MAX_FLAWS_SHOWN])))
    status = error.status_code
    code = error.code if isinstance(error, Refusal) else CODES.get(status, (HTTPStatus(status).name.lower(),))[0]
    return _answer(status, Failure(code=code, detail=error.detail), error.headers)


def handle_errors(app: FastAPI) -> None:
    """Whatever is not named here is a fault, which `Watch` logs and answers."""

    @app.exception_handler(InputError)
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException | InputError) -> Response:
        return answer_to(error)

    @app.exception_handler(405)
    async def wrong_method(request: Request, error: HTTPException) -> Response:
        allowed = ", ".join(method for method in ("GET", "POST", "PUT", "DELETE") if _is_routed(request, method))
        return answer_to(HTTPException(405, f"this path takes {allowed}", {"Allow": allowed}))

    @app.exception_handler(RequestValidationError)
    async def bad_query(request: Request, error: RequestValidationError) -> Response:
        return answer_to(InputError(_query_flaw(fault) for fault in error.errors()))

    @app.exception_handler(LimitError)
    async def limit_unmet(request: Request, error: LimitError) -> Response:
        return _answer(422, Failure(code="limit_unmet", detail=str(error), plan=error.plan))

    @app.exception_handler(StoreError)
    async def store_away(request: Request, error: StoreError) -> Response:
        return answer_to(Refusal(503, "store_unavailable", str(error), {"Retry-After": "2"}))

    @app.exception_handler(ConflictError)
    @app.exception_handler(MissingError)
    async def not_as_expected(request: Request, error: ConflictError | MissingError) -> Response:
        return answer_to(HTTPException(409 if isinstance(error, ConflictError) else 404, str(error)))

    @app.exception_handler(ClientDisconnect)
    async def hung_up(request: Request, error: ClientDisconnect) -> Response:
        return answer_to(HTTPException(400, "the body ended early"))


def _is_routed(request: Request, method: str) -> bool:
    """Starlette's own `Allow` has the methods of only the first route with this path."""
    return any(route.matches({**request.scope, "method": method})[0] == Match.FULL for route in request.app.routes)


def _query_flaw(fault: dict) -> Flaw:
    cause = (fault["msg"][0].lower() + fault["msg"][1:]).removeprefix("value error, ")
    if words := IN_WORDS.get(fault.get("ctx", {}).get("pattern")):
        cause = f"must be {words}"
    if fault["type"] == "extra_forbidden":
        cause = "unknown parameter" if fault["loc"][0] == "query" else "unknown field"
    elif fault["type"] != "missing":
        cause = f"{cause.replace('input should', 'must')}; got {quote(fault['input'])}"
    return Flaw.at(tuple(fault["loc"]), cause)


def _answer(status: int, failure: Failure, headers: Mapping[str, str] | None = None) -> Response:
    body = failure.model_dump_json(exclude=None if failure.plan else {"plan"})
    return Response(body, status, headers, media_type="application/json")
