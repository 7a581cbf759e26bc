from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from api.http.bodies import CheckRequest, ExplainRequest, ParetoRequest, SolveRequest
from api.http.errors import handle_errors
from api.http.guards.access import Access
from api.http.readiness import Readiness
from api.http.routes.solving import SCHEMA, router
from api.http.settings import Settings


class _Service(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Routes read their bodies themselves, so FastAPI doesn't know these schemas."""
        if self.openapi_schema is None:
            requests = (SolveRequest, ParetoRequest, CheckRequest, ExplainRequest)
            _, found = models_json_schema([(model, "validation") for model in requests], ref_template=SCHEMA)
            components = super().openapi()["components"]
            components["schemas"] = found["$defs"] | components["schemas"]
        return super().openapi()


def create_app(settings: Settings | None = None, *, max_body_bytes: int | None = None) -> FastAPI:
    settings = settings or Settings()
    if max_body_bytes is not None:
        settings = replace(settings, max_body_bytes=max_body_bytes)
    app = _Service(
        title="Berth",
        summary="Places batch jobs on GPU clusters.",
        version=version("berth-optimizer"),
        lifespan=_running,
        separate_input_output_schemas=False,
        docs_url=None,  # both pages load their scripts from the internet
        redoc_url=None,
    )
    app.state.settings = settings
    app.state.max_body_bytes = settings.max_body_bytes
    app.state.readiness = Readiness()
    app.include_router(router)
    handle_errors(app)
    app.add_middleware(Access)
    return app


@asynccontextmanager
async def _running(app: FastAPI) -> AsyncIterator[None]:
    """The parts stop in the reverse of the order in which they start."""
    async with AsyncExitStack() as parts:
        app.state.readiness.start()
        yield
