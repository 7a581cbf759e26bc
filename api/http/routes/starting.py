"""Starts solves and fronts as runs. Whatever is wrong with one is found before it is acknowledged."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from api.http.bodies import ParetoRequest, SolveRequest, receive
from api.http.pool import tasks
from api.http.queries import ParetoRunQuery, SolveRunQuery
from api.http.routes.declaring import body_of, refusals
from api.http.routes.documents import stored
from api.http.routes.learned import model_for
from api.http.routes.policies import resolve
from api.http.routes.runs import accepted
from api.http.runs import planning
from api.http.runs.supervisor import LANE
from instances.instance import Instance
from instances.store.records import Run

router = APIRouter()


@router.post(
    "/v1/runs/solve",
    summary="Start a solve",
    status_code=202,
    response_model=Run,
    responses=refusals(404, 422, 429, 503),
    openapi_extra=body_of(Instance, SolveRequest, required=False),
)
async def start_solve(request: Request, query: Annotated[SolveRunQuery, Query()]) -> Response:
    return accepted(await _start(request, query, "solve", planning.vet_solve, tasks.solve))


@router.post(
    "/v1/runs/pareto",
    summary="Start a search for a front",
    status_code=202,
    response_model=Run,
    responses=refusals(404, 422, 429, 503),
    openapi_extra=body_of(Instance, ParetoRequest, required=False),
)
async def start_pareto(request: Request, query: Annotated[ParetoRunQuery, Query()]) -> Response:
    return accepted(await _start(request, query, "pareto", planning.vet_pareto, planning.pareto))


async def _start(
    request: Request,
    query: SolveRunQuery | ParetoRunQuery,
    kind: str,
    vet: Callable[..., planning.Vetted],
    task: Callable[..., tasks.Done],
) -> Run:
    state = request.app.state
    options, body = query.options(state.settings.max_time_limit), await receive(request, LANE)
    policy = await resolve(request, query.policy)
    packed = await stored(request, "instance", query.instance) if query.instance else None
    asked = tasks.Asked(
        body, options, policy.policy if policy else None, packed, learned=model_for(request, query.learned)
    )
    vetted = await state.pool.run(vet, asked, lane="quick")
    settings: dict[str, Any] = options | {"policy": policy and f"{policy.name}@{policy.version}"}
    if "objectives" in options:
        settings["objectives"] = [name.strip() for name in options["objectives"].split(",") if name.strip()]
    return await state.runs.start(
        kind,
        planning.or_nearest,
        (task, asked),
        by=request.state.caller,
        label=query.label,
        settings={name: value for name, value in settings.items() if value is not None},
        instance=vetted.instance,
        warnings=vetted.warnings,
        keep=partial(planning.keep, state.metrics),
    )
