"""Starts a what-if as a run. A change that matches nothing is found before the run is acknowledged."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from api.http.bodies import WhatIfRequest, receive
from api.http.pool import tasks
from api.http.queries import WhatIfQuery
from api.http.routes.declaring import body_of, refusals
from api.http.routes.documents import stored
from api.http.routes.history import get_epoch
from api.http.routes.learned import model_for
from api.http.routes.policies import resolve
from api.http.routes.runs import accepted
from api.http.runs import whatif
from api.http.runs.supervisor import LANE
from api.http.scenarios import StoredWhatIfRequest
from instances.errors import Flaw, InputError
from instances.store.records import Run

router = APIRouter()


@router.post(
    "/v1/runs/whatif",
    summary="Start a comparison of an instance with changed copies of it",
    status_code=202,
    response_model=Run,
    responses=refusals(404, 422, 429, 503),
    openapi_extra=body_of(WhatIfRequest, StoredWhatIfRequest),
)
async def start_whatif(request: Request, query: Annotated[WhatIfQuery, Query()]) -> Response:
    state = request.app.state
    options, body = query.options(state.settings.max_time_limit), await receive(request, LANE)
    policy = await resolve(request, query.policy)
    base, model = await _base(request, query), model_for(request, query.learned)
    asked = tasks.Asked(body, options, policy.policy if policy else None, base, learned=model)
    vetted, names = await state.pool.run(whatif.vet, asked, lane="quick")
    named = {"epoch": query.epoch, "policy": policy and f"{policy.name}@{policy.version}", "scenarios": names}
    run = await state.runs.start(
        "whatif",
        whatif.compare,
        (asked,),
        by=request.state.caller,
        label=query.label,
        settings={name: value for name, value in (options | named).items() if value is not None},
        instance=vetted.instance,
        warnings=vetted.warnings,
    )
    return accepted(run)


async def _base(request: Request, query: WhatIfQuery) -> bytes | None:
    """The stored instance, packed, unless the body is to have one."""
    if query.epoch and query.instance:
        raise InputError([Flaw.at(("query", "epoch"), "cannot be given with instance")])
    digest = (await get_epoch(request, query.epoch)).instance if query.epoch else query.instance
    return await stored(request, "instance", digest) if digest else None
