"""The routes whose caller waits for the answer. Each takes its body's bytes, and a worker does the rest."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from api.http.answers import CheckAnswer, ExplainAnswer, ParetoAnswer, SolveAnswer
from api.http.attending import Call
from api.http.bodies import CheckRequest, ExplainRequest, ParetoRequest, SolveRequest, receive
from api.http.pool import tasks
from api.http.queries import CheckQuery, ExplainQuery, ParetoQuery, SolveQuery
from api.http.routes.declaring import body_of, refusals
from api.http.routes.documents import stored
from api.http.routes.learned import model_for
from api.http.routes.policies import applied, resolve
from instances.instance import Instance
from instances.store import new_id, now
from instances.store.records import Epoch, FrontEntry

router = APIRouter()


def _kept_as(header: str) -> dict[int | str, dict[str, Any]]:
    meanings = {
        header: "Its id, once it is in the store.",
        "Berth-Kept": "`false` if the store did not take it in time.",
        "Server-Timing": "The milliseconds that each phase took.",
    }
    headers = {name: {"description": meaning, "schema": {"type": "string"}} for name, meaning in meanings.items()}
    return {200: {"headers": headers}}


@router.post(
    "/v1/solve",
    summary="Plan one epoch",
    response_model=SolveAnswer,
    responses=_kept_as("Berth-Epoch") | refusals(404, 413, 422, 429, 503),
    openapi_extra=body_of(Instance, SolveRequest),
)
async def solve_epoch(request: Request, query: Annotated[SolveQuery, Query()]) -> Response:
    call, asked, policy = await _taken(request, query, "epoch")
    done = await call.run(tasks.solve, asked, "epoch")
    if query.keep:
        epoch = Epoch(**_entry(request, query.label), policy=policy, **done.figures)
        await call.keep("Berth-Epoch", epoch.id, lambda store: store.epochs.add(epoch, done.documents))
    request.app.state.metrics.solved(done.figures["outcome"], call.phases)
    return call.answer(done)


@router.post(
    "/v1/pareto",
    summary="Find the plans that trade some objectives against each other",
    response_model=ParetoAnswer,
    responses=_kept_as("Berth-Front") | refusals(404, 413, 422, 429, 503),
    openapi_extra=body_of(Instance, ParetoRequest),
)
async def find_front(request: Request, query: Annotated[ParetoQuery, Query()]) -> Response:
    call, asked, _ = await _taken(request, query, "background")
    done = await call.run(tasks.pareto, asked, "background")
    if query.keep:
        front = FrontEntry(**_entry(request, query.label), **done.figures)
        await call.keep("Berth-Front", front.id, lambda store: store.fronts.add(front, done.documents))
    request.app.state.metrics.phases("pareto", call.phases)
    return call.answer(done)


@router.post(
    "/v1/check",
    summary="Is a plan or a front valid, and are its figures right?",
    response_model=CheckAnswer,
    responses=refusals(404, 413, 422, 429, 503),
    openapi_extra=body_of(CheckRequest),
)
async def check_plan(request: Request, query: Annotated[CheckQuery, Query()]) -> Response:
    body = await receive(request, "quick")
    call = Call(request)
    instance = await stored(request, "instance", query.instance) if query.instance else None
    asked = tasks.Asked(body, stored=instance, learned=model_for(request, query.learned))
    done = await call.run(tasks.check, asked, "quick")
    request.app.state.metrics.phases("check", call.phases)
    return call.answer(done)


@router.post(
    "/v1/explain",
    summary="Why does a job wait, or run where it does?",
    response_model=ExplainAnswer,
    responses=refusals(404, 413, 422, 429, 503),
    openapi_extra=body_of(Instance, ExplainRequest),
)
async def explain_job(request: Request, query: Annotated[ExplainQuery, Query()]) -> Response:
    call, asked, _ = await _taken(request, query, "background")
    done = await call.run(tasks.explain, asked, "background")
    request.app.state.metrics.phases("explain", call.phases)
    return call.answer(done)


async def _taken(
    request: Request, query: SolveQuery | ParetoQuery | ExplainQuery, lane: str
) -> tuple[Call, tasks.Asked, str | None]:
    """The last is the named policy, as NAME@VERSION."""
    body = await receive(request, lane)
    call, options = Call(request), query.options(request.app.state.settings.max_time_limit)
    policy = await resolve(request, query.policy)
    instance = await stored(request, "instance", query.instance) if query.instance else None
    keep, model = getattr(query, "keep", False), model_for(request, query.learned)
    asked = tasks.Asked(body, options, policy.policy if policy else None, instance, keep, model)
    return call, asked, f"{policy.name}@{policy.version}" if policy else applied(request)


def _entry(request: Request, label: str) -> dict[str, Any]:
    return {"id": new_id(), "created": now(), "by": request.state.caller, "label": label}
