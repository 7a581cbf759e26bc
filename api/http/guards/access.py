"""Who is calling, and whether they may. A route that isn't named here needs a token."""

from starlette.datastructures import Headers

from api.http.errors import Refusal
from api.http.guards.tokens import Caller, Tokens

PROBES = frozenset({"/healthz", "/readyz"})
SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
LOCAL = Caller("local", may_write=True)
_OPEN = PROBES | {"/", "/ui", "/favicon.ico", "/openapi.json"}
# These compute, but keep nothing and hold up no epoch.
_QUESTIONS = frozenset({"/v1/check", "/v1/explain", "/ui/data/plan/explanation"})


def is_open(method: str, path: str) -> bool:
    """The same in every service, so there is nothing to hide."""
    is_page = path.startswith("/ui/") and not f"{path}/".startswith("/ui/data/")
    return method in SAFE_METHODS and (is_page or path in _OPEN)


def writes(method: str, path: str) -> bool:
    return method not in SAFE_METHODS and path not in _QUESTIONS


def identify(headers: Headers, tokens: Tokens) -> Caller:
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        words = "this service needs a token: send the header Authorization: Bearer SECRET"
        raise Refusal(401, "unauthorized", words, {"WWW-Authenticate": 'Bearer realm="berth"'})
    if caller := tokens.caller(secret.strip()):
        return caller
    challenge = {"WWW-Authenticate": 'Bearer realm="berth", error="invalid_token"'}
    raise Refusal(401, "unauthorized", "this service has no such token", challenge)


def require_right(caller: Caller, method: str, path: str) -> None:
    if writes(method, path) and not caller.may_write:
        raise Refusal(403, "read_only", f'the token "{caller.name}" may only read, check and explain')
