"""For whatever keeps the service running, or sends it traffic."""

from fastapi import APIRouter, Request
from pydantic import BaseModel

from api.http.errors import Failure

router = APIRouter()


class Status(BaseModel):
    status: str


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", summary="Is the process alive?")
async def healthz() -> Status:
    return Status(status="alive")


@router.head("/readyz", include_in_schema=False)
@router.get("/readyz", summary="Do solves run at full speed yet?", responses={503: {"model": Failure}})
async def readyz(request: Request) -> Status:
    request.app.state.pool.require_ready()
    return Status(status="ready")
