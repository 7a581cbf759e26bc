"""Asks a `berth serve` for a plan, and believes it only as far as the checker does."""

import os
import re
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import jiter

from dispatcher.cluster.wire import Endpoint, Head, Wire
from formulations.checker import check
from instances.errors import InputError, printable, quote
from instances.instance import Instance
from instances.plan import Plan
from instances.policy import Policy
from instances.policy_files import to_policy
from instances.reading import to_plan
from instances.writing import to_json

GRACE_SECONDS = 3.0  # beyond the time limit, for the server to read the instance and send the plan
TOKEN_VARIABLE = "BERTH_TOKEN"
_POLICY_SECONDS = 3.0
_TICK = 0.02


class ServerError(Exception):
    """The server is down, slow or wrong."""


class BusyError(ServerError):
    def __init__(self, seconds: float) -> None:
        super().__init__("its queue is full")
        self.seconds = seconds


class Followed(NamedTuple):
    name: str  # NAME@VERSION
    policy: Policy


class Server:
    def __init__(self, address: str, token_file: str | None = None, ca_file: str | None = None) -> None:
        try:
            url = urlsplit(address.rstrip("/").removesuffix("/v1/solve"))
            fit = url.scheme in ("http", "https") and url.hostname and url.port != 0 and not url.username
        except ValueError:
            fit = False
        if not fit or url.query or not address.isascii() or len(address.split()) != 1:
            raise InputError(f"--server: {quote(address)} is not an address like http://berth-solver:8080")
        self.address = url.geturl()
        if ca_file is not None and url.scheme != "https":
            raise InputError("--server-ca: is of use only with a --server address that begins https://")
        self._endpoint = Endpoint(url, _trusting(ca_file) if url.scheme == "https" else None)
        self._token_file, self._token = token_file, _token_in(token_file)

    def plan(
        self,
        instance: Instance,
        previous: Plan | None,
        time_limit: float,
        stop: threading.Event,
        policy: str | None = None,
    ) -> Plan:
        """`policy` names the one that the instance has already, for the server's records."""
        body = b'{"instance":%s,"previous":%s}' % (to_json(instance), to_json(previous) if previous else b"null")
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        if policy:
            headers["Berth-Applied-Policy"] = policy
        request = self._head("POST", f"/v1/solve?time_limit={time_limit:.3f}", headers) + body
        head, data = self._send(request, time_limit + GRACE_SECONDS, stop)
        if head.status == 429:
            after = head.headers.get(b"retry-after", b"")
            raise BusyError(float(after) if after.isdigit() else 1.0)
        plan = _plan_in(head.status, data)
        if faults := check(instance, plan).faults:
            raise ServerError(f"its plan fails the check: {faults[0]}")
        return plan

    def active_policy(self, stop: threading.Event) -> Followed | None:
        head, data = self._send(self._head("GET", "/v1/active-policy", {}), _POLICY_SECONDS, stop)
        answer = _answer_in(head.status, data)
        try:
            if (active := answer["active"]) is None:
                return None
            name, policy = f"{active['name']}@{active['version']}", to_policy(active["policy"])
        except InputError as error:
            raise ServerError(f"its policy can't be used: {error.flaws[0]}") from error
        except (KeyError, TypeError) as error:
            raise ServerError("its answer is not a policy") from error
        if not re.fullmatch(r"[\w.-]+@\d+", name, re.ASCII):
            raise ServerError(f"{quote(name)} is not a policy's name")
        return Followed(name, policy)

    def _head(self, method: str, path: str, headers: dict[str, str]) -> bytes:
        with suppress(InputError):  # a file that is being replaced
            self._token = _token_in(self._token_file)
        headers = {"Host": self._endpoint.authority, **headers}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"{method} {self._endpoint.url.path}{path} HTTP/1.1\r\n{lines}\r\n".encode()

    def _send(self, request: bytes, seconds: float, stop: threading.Event) -> tuple[Head, bytes]:
        deadline = time.monotonic() + seconds
        try:
            with _cut_off(Wire(self._endpoint), deadline, stop) as wire:
                answer = wire.ask(request, seconds)
                return answer, b"".join(wire.body(answer))
        except OSError as error:
            late = time.monotonic() >= deadline
            raise ServerError(f"no answer in {seconds:.1f} s" if late else str(error.strerror or error)) from error


def _trusting(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        cause = "holds no PEM certificate" if isinstance(error, ssl.SSLError) else f"cannot be read: {error.strerror}"
        raise InputError(f"--server-ca: {quote(ca_file)} {cause}") from error


def _token_in(file: str | None) -> str:
    """No message holds any of it."""
    place = TOKEN_VARIABLE if file is None else f"--server-token-file: {quote(file)}"
    try:
        text = os.environ.get(TOKEN_VARIABLE, "") if file is None else Path(file).read_text("utf-8-sig", "replace")
    except OSError as error:
        raise InputError(f"{place} cannot be read: {error.strerror}") from error
    if (file is not None or text.strip()) and not re.fullmatch(r"[!-~]+", text.strip()):
        raise InputError(f"{place} must hold one token and nothing else")
    return text.strip()


@contextmanager
def _cut_off(wire: Wire, deadline: float, stop: threading.Event) -> Iterator[Wire]:
    """A socket's own timeout would never end an answer that trickles."""
    done = threading.Event()

    def guard() -> None:
        while not done.wait(_TICK):
            if stop.is_set() or time.monotonic() > deadline:
                wire.interrupt()

    thread = threading.Thread(target=guard, daemon=True)
    thread.start()
    try:
        yield wire
    finally:
        done.set()
        thread.join()
        wire.close()


def _answer_in(status: int, data: bytes) -> dict[str, Any]:
    try:
        answer = jiter.from_json(data)
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise ServerError(f"it answered {status}, and not with a JSON object")
    if status != 200 and answer.get("code") != "limit_unmet":
        raise ServerError(f"it answered {status}: {printable(str(answer.get('detail', '')))[:200]}")
    return answer


def _plan_in(status: int, data: bytes) -> Plan:
    answer = _answer_in(status, data)
    try:
        return to_plan(answer if status == 200 else answer.get("plan"))
    except InputError as error:
        raise ServerError(f"its answer is not a plan: {error.flaws[0]}") from error
