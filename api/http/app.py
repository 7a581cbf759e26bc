from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from api.http.attending import KeepingPace
from api.http.errors import handle_errors
from api.http.guards.gate import Gate
from api.http.guards.tokens import Tokens
from api.http.keeper import Keeper
from api.http.openapi import complete, publish
from api.http.policies.known import KnownPolicies
from api.http.pool import Pool
from api.http.routes import documents, history, policies, probes, runs, solving, starting, status, whatif
from api.http.runs import Runs
from api.http.settings import Settings
from api.http.watching.metrics import Metrics
from api.http.watching.requests import Watch
from api.http.watching.status import Gauges, standing_of
from api.web import pages
from api.web.views import routes as views
from api.web.whatif import routes as whatif_views


class _Service(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            complete(super().openapi(), self.state.settings)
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
        generate_unique_id_function=lambda route: route.name,
        openapi_url=None,  # which also leaves out FastAPI's own pages, whose scripts come from the internet
    )
    app.state.settings = settings
    app.state.tokens = None if settings.tokens is None else Tokens(settings.tokens)
    app.state.metrics = Metrics()
    app.state.drains = []  # called when the signal to stop comes, before the requests under way are waited for
    app.state.keeper = Keeper(settings)
    app.state.pool = Pool(settings)
    app.state.policies = KnownPolicies(app.state.keeper)
    app.state.runs = Runs(app.state.pool, app.state.keeper)
    app.state.drains.append(app.state.runs.drain)
    app.state.drains.append(app.state.pool.drain)
    app.state.keeping = KeepingPace()
    app.include_router(probes.router)
    app.include_router(solving.router)
    app.include_router(history.router)
    app.include_router(documents.router)
    app.include_router(starting.router)
    app.include_router(whatif.router)
    app.include_router(policies.router)
    app.include_router(runs.router)
    app.include_router(pages.router)
    app.include_router(views.router)
    app.include_router(whatif_views.router)
    app.include_router(status.router)
    app.state.metrics.registry.register(Gauges(lambda: standing_of(app)))
    publish(app)
    handle_errors(app)
    app.add_middleware(Gate, settings=settings, tokens=app.state.tokens)
    app.add_middleware(Watch, metrics=app.state.metrics)
    return app


@asynccontextmanager
async def _running(app: FastAPI) -> AsyncIterator[None]:
    """The parts stop in the reverse of the order in which they start."""
    async with AsyncExitStack() as parts:
        await parts.enter_async_context(app.state.pool)
        parts.push_async_callback(app.state.keeper.close)
        await app.state.keeper.start()
        await parts.enter_async_context(app.state.policies)
        await parts.enter_async_context(app.state.runs)
        yield
