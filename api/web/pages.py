"""Serves the pages. They hold no data, and so need no token. Every view's address gets the same frame."""

import gzip
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.convertors import PathConvertor, register_url_convertor

from api.web import choices
from api.web.assets import CONTENT_POLICY, PREFIX, Asset, asset, frame, prepare


class _ViewConvertor(PathConvertor):
    regex = "(?!data/|static/).*"


@asynccontextmanager
async def _prepared(_: FastAPI) -> AsyncIterator[None]:
    prepare()
    yield


register_url_convertor("view", _ViewConvertor())
router = APIRouter(include_in_schema=False, lifespan=_prepared)
router.include_router(choices.router)
_READING = ["GET", "HEAD"]


@router.api_route("/", methods=_READING)
@router.api_route("/ui", methods=_READING)
async def home() -> Response:
    return RedirectResponse("/ui/")


@router.api_route(PREFIX + "{name:path}", methods=_READING)
async def static_file(request: Request, name: str) -> Response:
    try:
        return _served(request, asset(name))
    except KeyError:
        raise HTTPException(404, "the pages have no such file") from None


@router.api_route("/ui/{view:view}", methods=_READING)
async def page(request: Request) -> Response:
    return _served(request, frame())


def _served(request: Request, file: Asset) -> Response:
    headers = {
        "Cache-Control": "no-cache",
        "Content-Security-Policy": CONTENT_POLICY,
        "ETag": file.tag,
        "Vary": "Accept-Encoding",
        "X-Content-Type-Options": "nosniff",
    }
    if file.tag in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return Response(file.packed, headers=headers | {"Content-Encoding": "gzip"}, media_type=file.media_type)
    return Response(gzip.decompress(file.packed), headers=headers, media_type=file.media_type)
