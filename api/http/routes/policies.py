"""Named policies: their versions, the active one, and a preview of what one would change."""

import re
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from pydantic import Field

from api.http.errors import Refusal
from api.http.policies.documents import (
    NAME,
    REFERENCE,
    Activation,
    Active,
    ChangeLog,
    Edit,
    History,
    PolicyList,
    PreviewRequest,
    Revision,
    RollBack,
    described,
    read,
)
from api.http.policies.known import ACTIVE
from api.http.policies.preview import preview
from api.http.queries import Strict
from api.http.routes.declaring import refusals
from instances.errors import Flaw, InputError, quote
from instances.policy_differences import differences
from instances.store import Store
from instances.store.records import PolicyVersion, Run

APPLIED = "Berth-Applied-Policy"
_EPOCHS_SEARCHED = 500  # for distinct instances

Named = Annotated[str, Path(pattern=f"^{NAME}$")]
router = APIRouter()


class VersionQuery(Strict):
    version: int | None = Field(default=None, ge=1, description="Default: the latest.")


class HistoryQuery(Strict):
    limit: int = Field(default=50, ge=1, le=1000, description="The most entries to list.")
    before: int | None = Field(default=None, ge=1, description="The `next` of the page before.")


async def resolve(request: Request, text: str | None) -> PolicyVersion | None:
    """What `policy=` names. None if it is absent, or if it asks for the active one and none is."""
    if text is None:
        return None
    cause = f"must be NAME, NAME@VERSION or active; got {quote(text)}"
    if parts := re.fullmatch(REFERENCE, text):
        found = await request.app.state.policies.find(parts[1], int(parts[2]) if parts[2] else None)
        if found or text == ACTIVE:
            return found
        cause = f"there is no policy {quote(text)}"
    raise InputError([Flaw.at(("query", "policy"), cause)])


def applied(request: Request) -> str | None:
    """The NAME@VERSION that the caller says it has laid over the instance itself, as the dispatcher does."""
    text = request.headers.get(APPLIED)
    if text is not None and not ("@" in text and re.fullmatch(REFERENCE, text)):
        raise InputError([Flaw.at(("header", APPLIED), f"must be NAME@VERSION; got {quote(text)}")])
    return text


@router.get("/v1/policies", summary="List the named policies", responses=refusals(503))
async def list_policies(request: Request) -> PolicyList:
    latest, active = await request.app.state.keeper.ask(lambda store: (store.policies.list(), store.policies.active()))
    return PolicyList(policies=latest, active=active and active.name)


@router.get("/v1/policies/{name}", summary="Get a policy", responses=refusals(404, 422, 503))
async def get_policy(request: Request, name: Named, query: Annotated[VersionQuery, Query()]) -> PolicyVersion:
    if found := await request.app.state.keeper.ask(lambda store: store.policies.get(name, query.version)):
        return found
    raise _absent(name, query.version)


@router.get("/v1/policies/{name}/versions", summary="Who changed what in a policy", responses=refusals(404, 422, 503))
async def list_policy_versions(request: Request, name: Named, query: Annotated[HistoryQuery, Query()]) -> History:
    if not (versions := await request.app.state.keeper.ask(lambda store: store.policies.versions(name))):
        raise _absent(name)
    older = [each for each in versions if query.before is None or each.version < query.before]
    documents = [each.policy for each in older]
    documents.append({})
    revisions = [
        Revision(**dict(each), differences=differences(earlier, each.policy))
        for each, earlier in zip(older[: query.limit], documents[1:], strict=False)
    ]
    return History(versions=revisions, next=str(revisions[-1].version) if len(older) > query.limit else None)


@router.put(
    "/v1/policies/{name}",
    summary="Save a new version of a policy",
    responses=refusals(409, 413, 422, 503),
    openapi_extra=described(Edit),
)
async def put_policy(request: Request, name: Named) -> PolicyVersion:
    if name == ACTIVE:
        raise InputError([Flaw.at(("path", "name"), f"{ACTIVE} is kept for whichever policy is active")])
    edit, by = await read(request, Edit), request.state.caller
    document = edit.document()
    return await request.app.state.policies.change(
        lambda store: store.policies.put(name, document, by, edit.note, edit.expected_version)
    )


@router.post(
    "/v1/policies/{name}/rollback",
    summary="Save an earlier version of a policy as its newest",
    responses=refusals(404, 409, 413, 422, 503),
    openapi_extra=described(RollBack),
)
async def roll_back_policy(request: Request, name: Named) -> PolicyVersion:
    back, by = await read(request, RollBack), request.state.caller
    return await request.app.state.policies.change(
        lambda store: store.policies.roll_back(name, back.version, by, back.note, back.expected_version)
    )


@router.get("/v1/policy-changes", summary="Every change and activation, newest first", responses=refusals(422, 503))
async def list_policy_changes(request: Request, query: Annotated[HistoryQuery, Query()]) -> ChangeLog:
    found = await request.app.state.keeper.ask(lambda store: store.policies.changes(query.limit + 1, query.before))
    return ChangeLog(changes=found[: query.limit], next=str(found[-2].id) if len(found) > query.limit else None)


@router.get("/v1/active-policy", summary="Which policy do dispatchers follow?", responses=refusals(503))
async def get_active_policy(request: Request) -> Active:
    # Never from memory: a dispatcher's own may be newer than this replica's.
    return Active(active=await request.app.state.keeper.ask(lambda store: store.policies.active()))


@router.put(
    "/v1/active-policy",
    summary="Make a policy, and its later versions, the active one",
    responses=refusals(404, 413, 422, 503),
    openapi_extra=described(Activation),
)
async def activate_policy(request: Request) -> Active:
    return await _activate(request, (await read(request, Activation)).name)


@router.delete("/v1/active-policy", summary="Leave each dispatcher to its own policy", responses=refusals(503))
async def deactivate_policy(request: Request) -> Active:
    return await _activate(request, None)


@router.post(
    "/v1/runs/preview",
    summary="What would a policy have changed in the latest epochs?",
    status_code=202,
    responses=refusals(409, 413, 422, 429, 503),
    openapi_extra=described(PreviewRequest),
)
async def start_preview(request: Request, response: Response) -> Run:
    asked, state = await read(request, PreviewRequest), request.app.state
    document = asked.document()
    recent = await state.keeper.ask(lambda store: _recent(store, asked.epochs))
    if not recent:
        raise Refusal(409, "conflict", "no epoch is kept yet, so there is nothing to preview the policy on")
    seconds, total, most = asked.seconds, 2 * len(recent) * asked.seconds, state.settings.max_time_limit
    if total > most and "seconds" not in asked.model_fields_set:
        seconds, total = most / (2 * len(recent)), most
    if total > most:
        cause = f"two solves for each epoch would take {total:g} s, and this service allows {most:g}"
        raise InputError([Flaw.at(("seconds",), cause)])
    settings = {"policy": document, "epochs": len(recent), "seconds": seconds, "time_limit": total}
    arguments = (document, seconds, list(recent), *recent.values())
    run = await state.runs.start("preview", preview, arguments, by=request.state.caller, settings=settings)
    response.headers["Location"] = f"/v1/runs/{run.id}"
    return run


def _recent(store: Store, count: int) -> dict[str, bytes]:
    """Packed instances, by the id of the latest epoch that had each."""
    ids: dict[str, str] = {}
    for epoch in store.epochs.list(_EPOCHS_SEARCHED):
        if len(ids) < count:
            ids.setdefault(epoch.instance, epoch.id)
    return {id: packed for digest, id in ids.items() if (packed := store.documents.get("instance", digest))}


async def _activate(request: Request, name: str | None) -> Active:
    by = request.state.caller
    return Active(active=await request.app.state.policies.change(lambda store: store.policies.activate(name, by)))


def _absent(name: str, version: int | None = None) -> HTTPException:
    which = "" if version is None else f"version {version} of a "
    return HTTPException(404, f"there is no {which}policy named {quote(name)}")
