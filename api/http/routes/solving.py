"""The routes. Each reads its body's bytes on the event loop and does everything else on a thread."""

import asyncio
import gc
import threading
import time
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel
from starlette.background import BackgroundTask

from api.http.answers import CheckAnswer, ExplainAnswer, ParetoAnswer, SolveAnswer, written
from api.http.bodies import CheckRequest, Envelope, ExplainRequest, ParetoRequest, SolveRequest, receive, unpack
from api.http.errors import Failure
from api.http.queries import ExplainQuery, ParetoQuery, SolveQuery
from instances.collector import OBJECTS_PER_COLLECTION
from instances.front import Front
from instances.instance import Instance
from instances.plan import Plan
from optimizer import solving
from optimizer.explain import Explanation, explain
from optimizer.fronts.finding import pareto
from optimizer.report.verdict import check_result

SCHEMA = "#/components/schemas/{model}"
_REFUSED: dict[int | str, dict[str, Any]] = {status: {"model": Failure} for status in (413, 422, 503)}

router = APIRouter()


class Status(BaseModel):
    status: str


class _Call(NamedTuple):
    received: float  # when the whole body had come, on `time.monotonic`'s clock
    over: threading.Event  # set once nobody waits for the answer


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
    response_model=SolveAnswer,
    responses=_REFUSED,
    openapi_extra=_body(Instance, SolveRequest),
)
async def solve_epoch(request: Request, query: Annotated[SolveQuery, Query()]) -> Response:
    def work(asked: SolveRequest, call: _Call) -> Plan:
        started = call.received + request.app.state.readiness.wait()
        return solving.solve(asked.instance, previous=asked.previous, started=started, stop=call.over, **dict(query))

    return await _answer(request, SolveRequest, work)


@router.post(
    "/v1/pareto",
    summary="Find the plans that trade some objectives against each other",
    response_model=ParetoAnswer,
    responses=_REFUSED,
    openapi_extra=_body(Instance, ParetoRequest),
)
async def find_front(request: Request, query: Annotated[ParetoQuery, Query()]) -> Response:
    def work(asked: ParetoRequest, call: _Call) -> Front:
        started = call.received + request.app.state.readiness.wait()
        settings = query.model_dump(exclude={"objectives"})
        return pareto(asked.instance, ",".join(query.objectives), started=started, stop=call.over, **settings)

    return await _answer(request, ParetoRequest, work)


@router.post(
    "/v1/check",
    summary="Is a plan or a front valid, and are its figures right?",
    response_model=CheckAnswer,
    responses=_REFUSED,
    openapi_extra=_body(CheckRequest),
)
async def check_plan(request: Request) -> Response:
    return await _answer(request, CheckRequest, lambda asked, _: check_result(asked.instance, asked.stated()))


@router.post(
    "/v1/explain",
    summary="Why does a job wait, or run where it does?",
    response_model=ExplainAnswer,
    responses=_REFUSED,
    openapi_extra=_body(Instance, ExplainRequest),
)
async def explain_job(request: Request, query: Annotated[ExplainQuery, Query()]) -> Response:
    def work(asked: ExplainRequest, _: _Call) -> Explanation:
        job = asked.job_or(query.job)
        request.app.state.readiness.wait()
        return explain(asked.instance, job, plan=asked.plan, **query.model_dump(exclude={"job"}))

    return await _answer(request, ExplainRequest, work)


def _tidy_up(kept: list[Any]) -> None:
    """Garbage that is left to pile up is collected all at once, in the middle of some later request."""
    kept.clear()
    if gc.get_count()[0] < OBJECTS_PER_COLLECTION // 2:  # more means that a large solve is under way
        gc.collect(0)


async def _answer(request: Request, envelope: type[Envelope], work: Callable[[Envelope, _Call], BaseModel]) -> Response:
    body = await receive(request)
    call = _Call(time.monotonic(), threading.Event())

    def respond() -> Response:
        kept = [unpack(body, envelope)]
        warnings = kept[0].instance.warnings  # before the work, so that its time limit covers them
        document = written(work(kept[0], call), warnings)
        # Freeing a large instance takes milliseconds, which the caller need not wait for.
        return Response(document, media_type="application/json", background=BackgroundTask(_tidy_up, kept))

    async def watch_for_hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        call.over.set()

    watcher = asyncio.create_task(watch_for_hang_up())
    try:
        return await run_in_threadpool(respond)
    finally:
        call.over.set()
        watcher.cancel()
