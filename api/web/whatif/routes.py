"""A what-if's result is named by its digest."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from api.http.queries import DIGEST
from api.http.routes.documents import stored
from api.web.whatif import tasks

router = APIRouter(prefix="/ui/data/whatif", include_in_schema=False)

Digest = Annotated[str, Query(pattern=DIGEST)]


@router.get("/choices")
async def whatif_choices(request: Request, instance: Digest) -> Response:
    packed, most = await stored(request, "instance", instance), request.app.state.settings.max_time_limit
    return await _made(request, "application/json", tasks.choices, packed, most)


@router.get("")
async def whatif_data(request: Request, result: Digest) -> Response:
    return await _made(request, "application/json", tasks.view, await stored(request, "result", result))


@router.get("/csv")
async def whatif_sheet(request: Request, result: Digest) -> Response:
    return await _made(request, "text/csv", tasks.sheet, await stored(request, "result", result))


async def _made(request: Request, media_type: str, task: Callable[..., bytes], *arguments: object) -> Response:
    return Response(await request.app.state.pool.run(task, *arguments, lane="quick"), media_type=media_type)
