"""A plan is named by `epoch`, or by `front` and `point`."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from api.http.attending import attended
from api.http.queries import DIGEST, ID
from api.http.routes.documents import download, stored
from api.http.routes.history import get_epoch
from api.http.routes.policies import resolve
from api.web.views import tasks
from api.web.views.memo import Memo
from instances.errors import InputError, quote
from instances.store.records import FrontEntry

EXPLAINING_SECONDS = 10.0

router = APIRouter(prefix="/ui/data", include_in_schema=False)
_memo = Memo(16 * 2**20)


class _Source(NamedTuple):
    """The digests behind a `tasks.Stored`."""

    instance: str
    answer: str
    point: int | None


async def _front_entry(request: Request, front: str) -> FrontEntry:
    found: list[FrontEntry] = await request.app.state.keeper.ask(lambda store: store.fronts.list(1, front=front))
    if not found:
        raise HTTPException(404, f"there is no front {quote(front)}: it was never stored, or is no longer kept")
    return found[0]


async def _source(
    request: Request,
    epoch: Annotated[str | None, Query(pattern=ID)] = None,
    front: Annotated[str | None, Query(pattern=DIGEST)] = None,
    point: int | None = None,
) -> _Source:
    if epoch is not None:
        found = await get_epoch(request, epoch)
        return _Source(found.instance, found.plan, None)
    if front is None or point is None:
        raise InputError("query: give epoch, or front and point")
    entry = await _front_entry(request, front)
    if not 0 <= point < entry.points:
        raise HTTPException(404, f"there is no point {point}: this front's last is {entry.points - 1}")
    return _Source(entry.instance, front, point)


Source = Annotated[_Source, Depends(_source)]
FrontDigest = Annotated[str, Query(pattern=DIGEST)]


@router.get("/plan")
async def plan_data(request: Request, source: Source) -> Response:
    return await _made(request, tasks.plan, source)


@router.get("/plan/node")
async def node_data(request: Request, source: Source, name: str) -> Response:
    return await _made(request, tasks.node, source, name)


@router.get("/plan/file")
async def plan_file(request: Request, source: Source) -> Response:
    return await _made(request, tasks.plan_file, source)


@router.post("/plan/explanation")
async def job_explanation(request: Request, source: Source, job: str) -> Response:
    seconds = min(EXPLAINING_SECONDS, request.app.state.settings.max_time_limit)
    arguments = await _fetched(request, source), job, seconds
    work = request.app.state.pool.run(tasks.explanation, *arguments, lane="background", time_limit=seconds)
    return download(request, "result", source.answer, await attended(request, work))


@router.get("/front/entry")
async def front_entry(request: Request, front: FrontDigest) -> FrontEntry:
    return await _front_entry(request, front)


@router.get("/front")
async def front_data(request: Request, front: FrontDigest) -> Response:
    entry, active = await _front_entry(request, front), await resolve(request, "active")
    name, document = (f"{active.name}@{active.version}", active.policy) if active else (None, None)

    async def make() -> bytes:
        packed = await _fetched(request, _Source(entry.instance, front, 0))
        arguments = packed.instance, packed.answer, document, name
        made: bytes = await request.app.state.pool.run(tasks.front, *arguments, lane="quick")
        return made

    return download(request, "result", front, await _memo.get((front, name, repr(document)), make))


@router.get("/front/point")
async def point_data(request: Request, source: Source) -> Response:
    if source.point is None:
        raise InputError("query: give front and point")
    return await _made(request, tasks.point, source)


async def _made(request: Request, task: Callable[..., bytes], source: _Source, *arguments: str) -> Response:
    async def make() -> bytes:
        made: bytes = await request.app.state.pool.run(task, await _fetched(request, source), *arguments, lane="quick")
        return made

    return download(request, "result", source.answer, await _memo.get((task, source, arguments), make))


async def _fetched(request: Request, source: _Source) -> tasks.Stored:
    answer = await stored(request, "plan" if source.point is None else "front", source.answer)
    return tasks.Stored(await stored(request, "instance", source.instance), answer, source.point)
