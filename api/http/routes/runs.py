"""Long work: follow it, cancel it, and fetch what it found."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from api.http.errors import Refusal
from api.http.queries import Strict
from api.http.routes.declaring import refusals
from api.http.routes.documents import download, stored
from api.http.routes.history import Id, ListQuery, Page
from api.http.runs.products import result_kind
from instances.store.records import Run, RunState

MAX_WAIT = 60  # seconds

router = APIRouter()


class RunsQuery(ListQuery):
    state: RunState | None = None
    kind: str | None = Field(
        default=None, pattern=r"^[a-z_-]{1,32}$", description="Such as solve, pareto, preview or whatif."
    )


class RunList(Page):
    runs: list[Run]


class FollowQuery(Strict):
    wait: float = Field(default=0, ge=0, le=MAX_WAIT, description="Hold the answer back for up to so many seconds.")
    until: Literal["end", "change"] = Field(default="end", description="What to wait for. Progress is a change.")


class CancelQuery(Strict):
    wait: float = Field(default=10, ge=0, le=MAX_WAIT, description="The most seconds to wait for it to end.")


def accepted(run: Run) -> Response:
    return Response(run.model_dump_json(), 202, {"Location": f"/v1/runs/{run.id}"}, "application/json")


@router.get("/v1/runs", summary="List the runs", responses=refusals(422, 503))
async def list_runs(request: Request, query: Annotated[RunsQuery, Query()]) -> RunList:
    runs, cursor = query.page(await request.app.state.runs.listed(**query.with_one_more()))
    return RunList(runs=runs, next=cursor)


@router.get("/v1/runs/{id}", summary="How far is a run?", responses=refusals(404, 422, 503))
async def get_run(request: Request, id: Id, query: Annotated[FollowQuery, Query()]) -> Run:
    return await request.app.state.runs.follow(id, query.wait, any_change=query.until == "change")


@router.post("/v1/runs/{id}/cancel", summary="Stop a run, and keep its best so far", responses=refusals(404, 422, 503))
async def cancel_run(request: Request, id: Id, query: Annotated[CancelQuery, Query()]) -> Run:
    await request.app.state.runs.cancel(id)
    return await request.app.state.runs.follow(id, query.wait)


@router.get(
    "/v1/runs/{id}/result",
    summary="Download what a run found",
    response_model=dict,
    response_description="A plan, a front, or the document of another kind of run.",
    responses=refusals(404, 409, 422, 503),
)
async def download_result(request: Request, id: Id) -> Response:
    if held := request.app.state.runs.held(id):
        answer = download(request, *held)
        answer.headers["Berth-Kept"] = "false"
        return answer
    run = await request.app.state.runs.follow(id)
    if run.ended is None:
        raise Refusal(409, "not_ended", f"the run is {run.state}: wait for it, or cancel it for its best so far")
    if run.result is None or run.state == "failed":
        raise Refusal(409, "no_result", f"the run ended with no result: {run.error or f'it was {run.state}'}")
    return download(request, result_kind(run), run.result, await stored(request, result_kind(run), run.result))
