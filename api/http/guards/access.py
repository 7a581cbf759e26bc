"""Who is calling."""

from starlette.types import ASGIApp, Receive, Scope, Send


class Access:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scope.setdefault("state", {}).update(caller="local", may_write=True)
        await self._app(scope, receive, send)
