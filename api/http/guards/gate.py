"""Every request passes here, before any of its body is read."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from api.http.errors import Refusal, answer_to
from api.http.guards import access, sites
from api.http.guards.limits import LimitedBody, require_modest
from api.http.guards.tokens import Tokens
from api.http.settings import Settings
from instances.errors import InputError


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings, tokens: Tokens | None) -> None:
        self._app, self._settings, self._tokens = app, settings, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            self._admit(scope, headers)
            if scope["method"] == "POST":
                require_modest(scope["query_string"], self._settings)
            if scope["method"] not in access.SAFE_METHODS:
                receive = LimitedBody(receive, headers, self._settings)
        except (Refusal, InputError) as error:
            return await answer_to(error)(scope, receive, send)
        return await self._app(scope, receive, send)

    def _admit(self, scope: Scope, headers: Headers) -> None:
        method, path, hosts = scope["method"], scope["path"], self._settings.allowed_hosts
        if self._tokens is None and path not in access.PROBES:
            sites.require_own_host(headers, hosts)
        if method not in access.SAFE_METHODS or (self._tokens is None and _is_fetched(headers, method, path)):
            sites.require_own_page(headers, hosts)
        if self._tokens and access.is_open(method, path):
            return
        caller = access.identify(headers, self._tokens) if self._tokens else access.LOCAL
        scope.setdefault("state", {}).update(caller=caller.name, may_write=caller.may_write)
        access.require_right(caller, method, path)


def _is_fetched(headers: Headers, method: str, path: str) -> bool:
    """Another site's page couldn't read the answer, but could keep the workers busy. A followed link is welcome."""
    return headers.get("sec-fetch-dest", "document") != "document" and not access.is_open(method, path)
