"""Stored instances, plans and fronts, each as the file that the command line reads."""

import gzip
import io
import re
from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from api.http.bodies import receive
from api.http.pool import tasks
from api.http.queries import DIGEST
from api.http.routes.declaring import body_of, refusals
from instances.front import Front
from instances.instance import Instance
from instances.plan import Plan
from instances.store.records import Kind

router = APIRouter()

Digest = Annotated[str, Path(pattern=DIGEST, description="As an epoch, a front's entry, a run or an upload gives it.")]
_CHUNK = 2**20
_STARTS_AS_JSON = re.compile(rb'\s*(\{\s*["}]|\[)')
_REFUSES = re.compile(r"q=0(\.0*)?")


class Upload(BaseModel):
    digest: str = Field(description="Give it as `instance=`, in place of a body.")
    nodes: int
    jobs: int
    warnings: tuple[str, ...] = Field(description="What is legal in the instance but probably a mistake.")


@router.post(
    "/v1/instances",
    summary="Check an instance, and keep it",
    response_model=Upload,
    responses=refusals(422, 429, 503),
    openapi_extra=body_of(Instance),
)
async def upload_instance(request: Request) -> Response:
    asked = tasks.Asked(await receive(request, "quick"))
    done = await request.app.state.pool.run(tasks.read, asked, lane="quick")
    await request.app.state.keeper.ask(lambda store: store.documents.put(*done.documents[0]))
    return Response(done.answer, media_type="application/json")


@router.get(
    "/v1/instances/{digest}", summary="Download an instance", response_model=Instance, responses=refusals(404, 422, 503)
)
async def download_instance(request: Request, digest: Digest) -> Response:
    return download(request, "instance", digest, await stored(request, "instance", digest))


@router.get("/v1/plans/{digest}", summary="Download a plan", response_model=Plan, responses=refusals(404, 422, 503))
async def download_plan(request: Request, digest: Digest) -> Response:
    return download(request, "plan", digest, await stored(request, "plan", digest))


@router.get("/v1/fronts/{digest}", summary="Download a front", response_model=Front, responses=refusals(404, 422, 503))
async def download_front(request: Request, digest: Digest) -> Response:
    return download(request, "front", digest, await stored(request, "front", digest))


async def stored(request: Request, kind: Kind, digest: str) -> bytes:
    """Gzipped."""
    packed: bytes | None = await request.app.state.keeper.ask(lambda store: store.documents.get(kind, digest))
    if packed is None:
        raise HTTPException(404, f"there is no {kind} {digest}: it was never stored, or is no longer kept")
    return packed


def download(request: Request, kind: Kind, digest: str, packed: bytes) -> Response:
    """The gzip is only the transfer's, so what is saved is plain text under a plain name, whoever asks."""
    with gzip.open(io.BytesIO(packed)) as file:
        form = "json" if _STARTS_AS_JSON.match(file.read(1024)) else "yaml"
    name = f"{kind}-{digest.removeprefix('sha256:')[:12]}.{form}"
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Vary": "Accept-Encoding"}
    if _takes_gzip(request):
        return Response(packed, headers=headers | {"Content-Encoding": "gzip"}, media_type=f"application/{form}")
    return StreamingResponse(_unpacked(packed), headers=headers, media_type=f"application/{form}")


def _takes_gzip(request: Request) -> bool:
    offers = (each.partition(";") for each in request.headers.get("accept-encoding", "").lower().split(","))
    return any(coding.strip() == "gzip" and not _REFUSES.fullmatch(weight.strip()) for coding, _, weight in offers)


def _unpacked(packed: bytes) -> Iterator[bytes]:
    """Starlette runs this on a thread, and zlib lets go of the GIL."""
    with gzip.open(io.BytesIO(packed)) as file:
        while chunk := file.read(_CHUNK):
            yield chunk
