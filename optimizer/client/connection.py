"""Requests to a `berth serve`: the token, the certificate, waiting out a full queue, and refusals as exceptions."""

import random
import ssl
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx

from instances.errors import Flaw, InputError, printable, quote

if TYPE_CHECKING:
    from instances.plan import Plan

_SECONDS_TO_CONNECT = 10.0
_SHORTEST_PAUSE = 0.05


class ServiceError(Exception):
    """The service refused, or did not answer. `code`, `flaws` and `plan` are its error's, and `status` is HTTP's."""

    def __init__(
        self,
        detail: str,
        code: str,
        status: int | None = None,
        flaws: tuple[Flaw, ...] = (),
        plan: "Plan | None" = None,
    ) -> None:
        super().__init__(detail, code, status, flaws, plan)
        self.detail, self.code, self.status, self.flaws, self.plan = detail, code, status, flaws, plan

    def __str__(self) -> str:
        return self.detail


class Connection:
    def __init__(self, url: str, token: str | None, ca_file: str | Path | None, timeout: float, retry_for: float):
        self._http = httpx.Client(base_url=_address(url), headers=_credentials(token), verify=_trust(ca_file))
        self._timeout, self._retry_for = timeout, retry_for

    def close(self) -> None:
        self._http.close()

    def ask(self, method: str, path: str, body: bytes | None = None, takes: float = 0, **query: Any) -> httpx.Response:
        """`takes` is how long the service was asked to work. Parameters that are None are left out."""
        request = self._http.build_request(
            method,
            path,
            content=body,
            params={name: value for name, value in query.items() if value is not None},
            headers={"Content-Type": "application/json"} if body else None,
            timeout=httpx.Timeout(self._timeout + takes, connect=min(self._timeout, _SECONDS_TO_CONNECT)),
        )
        deadline = time.monotonic() + self._retry_for
        while (answer := self._send(request)).status_code == httpx.codes.TOO_MANY_REQUESTS:
            pause, left = _pause(answer), deadline - time.monotonic()
            if pause > left:
                break
            time.sleep(min(pause * random.uniform(1, 1.25), left))  # so that those refused together return apart
        if not answer.is_success:
            raise _refusal(answer)
        return answer

    def _send(self, request: httpx.Request) -> httpx.Response:
        try:
            return self._http.send(request)
        except httpx.RequestError as error:
            cause = str(error) or type(error).__name__
            raise ServiceError(f"no answer from {request.url.netloc.decode()}: {cause}", "no_answer") from error


def _address(url: str) -> httpx.URL:
    unfit = InputError(f"url: {quote(url)} is not an address like http://localhost:8080")
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        raise unfit from None
    if address.scheme not in ("http", "https") or not address.host or address.query:
        raise unfit
    return address


def _credentials(token: str | None) -> dict[str, str]:
    if not (token := (token or "").strip()):
        return {}
    if not (token.isascii() and token.isprintable()):
        raise InputError("token: must be one line of ASCII")
    return {"Authorization": f"Bearer {token}"}


def _trust(ca_file: str | Path | None) -> ssl.SSLContext | bool:
    if ca_file is None:
        return True
    try:
        return ssl.create_default_context(cafile=ca_file)
    except ssl.SSLError as error:
        raise InputError("holds no certificate in PEM form", str(ca_file)) from error
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", str(ca_file)) from error


def _pause(answer: httpx.Response) -> float:
    asked = answer.headers.get("Retry-After", "")
    return max(float(asked), _SHORTEST_PAUSE) if asked.isdecimal() else 1.0


def _refusal(answer: httpx.Response) -> ServiceError:
    from instances.plan import Plan

    try:
        failure = answer.json()
        told = failure.get("flaws", ())
        flaws = tuple(Flaw(flaw["place"], flaw["cause"], tuple(flaw["path"]), flaw.get("line")) for flaw in told)
        plan = Plan.model_validate(failure["plan"]) if failure.get("plan") else None
        return ServiceError(failure["detail"], failure["code"], answer.status_code, flaws, plan)
    except (ValueError, KeyError, TypeError, AttributeError):  # a proxy's page, say
        return strange(answer)


def strange(answer: httpx.Response) -> ServiceError:
    words = f"the answer is not Berth's: {answer.status_code} {printable(answer.text[:200])}".rstrip()
    return ServiceError(words, "bad_answer", answer.status_code)
