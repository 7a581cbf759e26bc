"""The routes. Each reads its body's bytes on the event loop and does everything else on a thread."""

import asyncio
import threading
import time
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from api.http.bodies import CheckRequest, ExplainRequest, SolveRequest, receive, unpack
from api.http.errors import Failure
from api.http.queries import ExplainQuery, SolveQuery
from instances.instance import Instance
from instances.plan import Plan
from optimizer import solving
from optimizer.explain import Explanation, explain
from optimizer.report.verdict import CheckResult, check_result

SCHEMA = "#/components/schemas/{model}"
_REFUSED: dict[int | str, dict[str, Any]] = {status: {"model": Failure} for status in (413, 422, 503)}

router = APIRouter()


class Status(BaseModel):
    status: str


def _body(*models: type[BaseModel]) -> dict[str, Any]:
    schema = {"anyOf": [{"$ref": SCHEMA.format(model=model.__name__)} for model in models]}
    content = {kind: {"schema": schema} for kind in ("application/json", "application/yaml")}
    return {"requestBody": {"required": True, "content": content}}


@router.get("/healthz", summary="Is the process alive?")
async def healthz() -> Status:
    return Status(status="alive")


@router.get("/readyz", summary="Do solves run at full speed yet?", responses={503: {"model": Failure}})
async def readyz(request: Request) -> Status:
    request.app.state.readiness.require()
    return Status(status="ready")


@router.post(
    "/v1/solve",
    summary="Plan one epoch",
    response_model=Plan,
    responses=_REFUSED,
    openapi_extra=_body(Instance, SolveRequest),
)
async def solve_epoch(request: Request, query: Annotated[SolveQuery, Query()]) -> Response:
    body = await receive(request)
    received = time.monotonic()

    def work(stop: threading.Event) -> Plan:
        asked = unpack(body, SolveRequest)
        started = received + request.app.state.readiness.wait()
        return solving.solve(asked.instance, previous=asked.previous, started=started, stop=stop, **dict(query))

    return await _answer(request, work)


@router.post(
    "/v1/check",
    summary="Is a plan valid, and are its figures right?",
    response_model=CheckResult,
    responses=_REFUSED,
    openapi_extra=_body(CheckRequest),
)
async def check_plan(request: Request) -> Response:
    body = await receive(request)

    def work(stop: threading.Event) -> CheckResult:
        asked = unpack(body, CheckRequest)
        return check_result(asked.instance, asked.plan)

    return await _answer(request, work)


@router.post(
    "/v1/explain",
    summary="Why does a job wait, or run where it does?",
    response_model=Explanation,
    responses=_REFUSED,
    openapi_extra=_body(Instance, ExplainRequest),
)
async def explain_job(request: Request, query: Annotated[ExplainQuery, Query()]) -> Response:
    body = await receive(request)

    def work(stop: threading.Event) -> Explanation:
        asked = unpack(body, ExplainRequest)
        job = asked.job_or(query.job)
        request.app.state.readiness.wait()
        return explain(asked.instance, job, plan=asked.plan, **query.model_dump(exclude={"job"}))

    return await _answer(request, work)


async def _answer(request: Request, work: Callable[[threading.Event], BaseModel]) -> Response:
    """The event given to `work` is set once nobody waits for its result."""
    stop = threading.Event()

    async def stop_on_hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        stop.set()

    watcher = asyncio.create_task(stop_on_hang_up())
    try:
        document = await run_in_threadpool(lambda: work(stop).model_dump_json())
    finally:
        stop.set()
        watcher.cancel()
    return Response(document, media_type="application/json")
