"""Gives each request an id, its answer the standing headers, and both a line in the log and the metrics."""

import asyncio
import logging
import re
import secrets
import time

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.http.errors import Refusal, answer_to
from api.http.guards.access import PROBES, is_open
from api.http.guards.sites import HEADERS
from api.http.watching.logs import request_id
from api.http.watching.metrics import Metrics

MAX_PATH_LOGGED = 200
_GIVEN_ID = re.compile(r"[A-Za-z0-9_.:-]{1,64}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE"})
_POLLED = frozenset({"/metrics", "/v1/status", "/v1/active-policy", "/v1/runs/{id}"})

log = logging.getLogger("berth.request")


class Watch:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.monotonic(), 0
        given = Headers(scope=scope).get("x-request-id", "")
        mark = request_id.set(name := given if _GIVEN_ID.fullmatch(given) else secrets.token_hex(8))

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, own = message["status"], list(message.get("headers", ()))
                taken = {key.lower() for key, _ in own}
                standing = [header for header in HEADERS if header[0] not in taken]
                message = {**message, "headers": [*own, *standing, (b"x-request-id", name.encode())]}
            await send(message)

        try:
            await self._app(scope, receive, answer)
        except asyncio.CancelledError:
            if status:
                raise
            ended = Refusal(503, "shutting_down", "the service stopped before it could answer", {"Retry-After": "1"})
            await answer_to(ended)(scope, receive, answer)
        except Exception:
            log.exception("A fault in Berth")
            if not status:
                words = f"a fault in Berth; the service's log has the details, under the request {name}"
                await answer_to(Refusal(500, "internal_error", words))(scope, receive, answer)
        finally:
            self._record(scope, status, time.monotonic() - began)
            request_id.reset(mark)
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """Labels take no text of a caller's, so their number is bounded. Queries and headers are never logged."""
        method, path = scope["method"], scope["path"]
        route = getattr(scope.get("route"), "path", "none")
        self._metrics.answered(method if method in _METHODS else "other", route, status, seconds)
        routine = path in PROBES or (status < 400 and method == "GET" and (route in _POLLED or is_open(method, path)))
        fields = {
            "method": method[:MAX_PATH_LOGGED],
            "path": path[:MAX_PATH_LOGGED],
            "status": status,
            "seconds": round(seconds, 4),
            "caller": scope.get("state", {}).get("caller"),
            "client": (scope.get("client") or (None,))[0],
        }
        log.log(
            logging.DEBUG if routine else logging.WARNING if status >= 500 else logging.INFO, "Answered", extra=fields
        )
