from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from api.http.bodies import CheckRequest, ExplainRequest, ParetoRequest, SolveRequest
from api.http.errors import handle_errors
from api.http.readiness import Readiness
from api.http.routes.solving import SCHEMA, router
from instances.limits import MAX_BYTES


class _Service(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Routes read their bodies themselves, so FastAPI doesn't know these schemas."""
        if self.openapi_schema is None:
            requests = (SolveRequest, ParetoRequest, CheckRequest, ExplainRequest)
            _, found = models_json_schema([(model, "validation") for model in requests], ref_template=SCHEMA)
            components = super().openapi()["components"]
            components["schemas"] = found["$defs"] | components["schemas"]
        return super().openapi()


def create_app(*, max_body_bytes: int = MAX_BYTES) -> FastAPI:
    app = _Service(
        title="Berth",
        summary="Places batch jobs on GPU clusters.",
        version=version("berth-optimizer"),
        lifespan=_warming,
        separate_input_output_schemas=False,
        docs_url=None,  # both pages load their scripts from the internet
        redoc_url=None,
    )
    app.state.max_body_bytes = max_body_bytes
    app.state.readiness = Readiness()
    app.include_router(router)
    handle_errors(app)
    return app


@asynccontextmanager
async def _warming(app: FastAPI) -> AsyncIterator[None]:
    app.state.readiness.start()
    yield
