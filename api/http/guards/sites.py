"""Keeps out other sites' pages, which a browser would otherwise let use its place on the network."""

import re
from collections.abc import Collection
from ipaddress import ip_address

from starlette.datastructures import Headers

from api.http.errors import Refusal
from instances.errors import quote

CONTENT_POLICY = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
HEADERS = (  # for each answer that doesn't set them itself
    (b"content-security-policy", CONTENT_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
)
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:\[\]]*))(?::\d*)?")
_PRIVATE_ENDINGS = (".localhost", ".svc", ".cluster.local", ".internal")  # nobody can register these


def require_own_page(headers: Headers, allowed_hosts: Collection[str]) -> None:
    """Browsers set these two headers and pages can't. Other clients send neither."""
    site, origin = headers.get("sec-fetch-site"), headers.get("origin")
    if site is not None:
        own = site in ("same-origin", "none")
    elif origin is not None:  # over plain HTTP, but for loopback, browsers send only this
        ours = (headers.get("host", ""), headers.get("x-forwarded-host", ""), *allowed_hosts)
        own = origin.lower().partition("://")[2] in {host.lower() for host in ours if host}
    else:
        return
    if not own:
        raise Refusal(403, "cross_site", "a page of another site may not send this request")


def require_own_host(headers: Headers, allowed_hosts: Collection[str]) -> None:
    """A site can point its own name at this address, and so become the service's origin. That takes a public name."""
    host = headers.get("host", "").lower()
    found = _HOST.fullmatch(host)
    name = (found[1] or found[2]) if found else host
    if not (found and (_is_private(name) or name.removesuffix(".") in allowed_hosts)):
        words = f"a service without tokens does not answer to the name {quote(name)} unless --allow-host gives it"
        raise Refusal(403, "unknown_host", words)


def _is_private(name: str) -> bool:
    if "." not in name or f".{name}".removesuffix(".").endswith(_PRIVATE_ENDINGS):
        return True
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
