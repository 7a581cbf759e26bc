"""Asks a `berth serve` for a plan, and believes it only as far as the checker does."""

import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import jiter

from dispatcher.cluster.wire import Endpoint, Wire
from formulations.checker import check
from instances.errors import InputError, printable, quote
from instances.instance import Instance
from instances.plan import Plan
from instances.reading import to_plan
from instances.writing import to_json

GRACE_SECONDS = 3.0  # beyond the time limit, for the server to read the instance and send the plan
_TICK = 0.02


class ServerError(Exception):
    """The server is down, slow or wrong."""


class Server:
    def __init__(self, address: str) -> None:
        try:
            url = urlsplit(address.rstrip("/").removesuffix("/v1/solve"))
            fit = url.scheme in ("http", "https") and url.hostname and url.port != 0 and not url.username
        except ValueError:
            fit = False
        if not fit or url.query or not address.isascii() or len(address.split()) != 1:
            raise InputError(f"--server: {quote(address)} is not an address like http://berth-solver:8080")
        self.address = url.geturl()
        self._endpoint = Endpoint(url, ssl.create_default_context() if url.scheme == "https" else None)

    def plan(self, instance: Instance, previous: Plan | None, time_limit: float, stop: threading.Event) -> Plan:
        body = b'{"instance":%s,"previous":%s}' % (to_json(instance), to_json(previous) if previous else b"null")
        status, data = self._post(body, time_limit, stop)
        plan = _plan_in(status, data)
        if faults := check(instance, plan).faults:
            raise ServerError(f"its plan fails the check: {faults[0]}")
        return plan

    def _post(self, body: bytes, time_limit: float, stop: threading.Event) -> tuple[int, bytes]:
        head = (
            f"POST {self._endpoint.url.path}/v1/solve?time_limit={time_limit:.3f} HTTP/1.1\r\n"
            f"Host: {self._endpoint.authority}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        seconds = time_limit + GRACE_SECONDS
        deadline = time.monotonic() + seconds
        try:
            with _cut_off(Wire(self._endpoint), deadline, stop) as wire:
                answer = wire.ask(head.encode() + body, seconds)
                return answer.status, b"".join(wire.body(answer))
        except OSError as error:
            late = time.monotonic() >= deadline
            raise ServerError(f"no answer in {seconds:.1f} s" if late else str(error.strerror or error)) from error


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


def _plan_in(status: int, data: bytes) -> Plan:
    try:
        answer = jiter.from_json(data)
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise ServerError(f"it answered {status}, and not with a JSON object")
    if status != 200 and answer.get("code") != "limit_unmet":
        raise ServerError(f"it answered {status}: {printable(str(answer.get('detail', '')))[:200]}")
    try:
        return to_plan(answer if status == 200 else answer.get("plan"))
    except InputError as error:
        raise ServerError(f"its answer is not a plan: {error.flaws[0]}") from error
