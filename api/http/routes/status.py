"""For operators and their monitoring. Neither route waits for a worker or the store."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from pydantic import Field

from api.http.watching.status import Standing, standing_of

router = APIRouter()


class ServiceStatus(Standing):
    caller: str = Field(description="The name of the token that asks, or `local` if there are no tokens.")
    may_write: bool


@router.get("/v1/status", summary="How is the service, and who is asking?")
async def get_status(request: Request) -> ServiceStatus:
    caller = request.state
    return ServiceStatus(caller=caller.caller, may_write=caller.may_write, **dict(standing_of(request.app)))


@router.get("/metrics", summary="Metrics, for Prometheus", response_class=PlainTextResponse)
async def get_metrics(request: Request) -> Response:
    return Response(generate_latest(request.app.state.metrics.registry), media_type="text/plain; version=0.0.4")
