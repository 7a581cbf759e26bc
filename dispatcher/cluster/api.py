"""Requests to the API server, as plain JSON."""

import json
import os
import random
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from time import monotonic, sleep
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import jiter

from dispatcher.cluster.credentials import Credentials
from dispatcher.cluster.wire import Head, Wire
from instances.importers.kubernetes.objects import Kind, Object

JSON = "application/json"
PROTOBUF = "application/vnd.kubernetes.protobuf"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"

# The reasons of an ApiError whose status is 0.
FORBORNE = "Forborne"  # not sent: this is a dry run, or we don't lead
UNREACHABLE = "Unreachable"  # not sent: no connection could be made
UNANSWERED = "Unanswered"  # sent, and it may have taken effect

_AT_ONCE = 16
_READ_TIMEOUT = 30.0
_PATIENCE = 20.0  # seconds that one request may spend backing off
_UNREADABLE = {("resource.k8s.io", version) for version in ("v1alpha2", "v1alpha3", "v1beta1")}  # shaped otherwise

_encode = json.JSONEncoder(separators=(",", ":")).encode

Item = TypeVar("Item")
Result = TypeVar("Result")


class ApiError(Exception):
    def __init__(self, status: int, reason: str, message: str, causes: Iterable[Object] = ()) -> None:
        super().__init__(message)
        self.status, self.reason, self.message = status, reason, message
        self.causes = list(causes)  # each with a `reason` and a `message`

    @classmethod
    def of(cls, status: int, answer: Object) -> "ApiError":
        causes = (answer.get("details") or {}).get("causes") or ()
        return cls(status, answer.get("reason", ""), answer.get("message") or f"HTTP {status}", causes)

    @property
    def is_budget(self) -> bool:
        return any(cause.get("reason") == "DisruptionBudget" for cause in self.causes)

    @property
    def in_doubt(self) -> bool:
        """Might the write have taken effect all the same?"""
        return self.reason == UNANSWERED or self.status >= 500


class Api:
    """Safe to share among threads. A write is sent again only when it is certain to have had no effect."""

    def __init__(self, kubeconfig: str | os.PathLike[str] | None, dry_run: bool = False) -> None:
        self.dry_run = dry_run
        self.may_write: Callable[[], bool] = lambda: True
        self.write_timeout = 10.0  # seconds, after which the server too gives the write up
        self.on_doubt: Callable[[str], None] = lambda path: None  # hears of each write whose outcome is unknown
        self.on_error: Callable[[int], None] = lambda status: None  # hears of each failure, but for a read's 404
        self._credentials = Credentials(kubeconfig)
        self._idle: deque[Wire] = deque()
        self._versions: dict[Kind, str] = {}
        url = self._credentials.endpoint.url
        self.address = f"{url.scheme}://{self._credentials.endpoint.authority}{url.path}"
        self.namespace = self._credentials.namespace  # our own pod's, or the kubeconfig's

    def get(self, path: str, **query: Any) -> Object:
        return self._request("GET", _with_query(path, query), b"", JSON, _READ_TIMEOUT, lambda: True)

    def find(self, kind: Kind, key: str) -> Object | None:
        """None if there is no such object, or the cluster serves no such kind."""
        try:
            return self.get(self.path(kind, key))
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def get_protobuf(self, path: str) -> bytes:
        data: bytes = self._request("GET", path, b"", PROTOBUF, _READ_TIMEOUT, lambda: True)[PROTOBUF]
        return data

    def send(self, method: str, path: str, body: Any = None, content_type: str = JSON, fenced: bool = True) -> Object:
        """Only the election itself may write unfenced."""
        if self.dry_run:
            raise ApiError(0, FORBORNE, f"{method} {path} was not sent: this is a dry run")
        data = b"" if body is None else body if content_type == PROTOBUF else _encode(body).encode()
        if method == "PATCH" and content_type == JSON:
            content_type = MERGE_PATCH
        target = f"{path}{'&' if '?' in path else '?'}timeout={round(self.write_timeout * 1000)}ms"
        allowed = self.may_write if fenced else lambda: True
        try:
            return self._request(method, target, data, content_type, self.write_timeout + 1, allowed)
        except ApiError as error:
            if error.in_doubt:
                self.on_doubt(path)
            raise

    def path(self, kind: Kind, key: str = "", subresource: str = "") -> str:
        """A key of "" stands for all objects of the kind, and "namespace/" for all in that namespace."""
        namespace, _, name = key.rpartition("/")
        version = self._versions.get(kind) or self.discover(kind)
        if version is None:
            raise ApiError(404, "NotFound", f"the cluster does not serve {kind.plural}.{kind.group}")
        root = f"/apis/{kind.group}/{version}" if kind.group else f"/api/{version}"
        scope = f"namespaces/{quote(namespace, safe='')}" if namespace else ""
        return "/".join(filter(None, (root, scope, kind.plural, quote(name, safe=""), subresource)))

    def discover(self, kind: Kind) -> str | None:
        """The version in which the cluster serves this kind now, if it does."""
        for version in self._served(kind) if kind.optional else ["v1"]:
            self._versions[kind] = version
            return version
        return None

    def each(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result | Exception]:
        """What the function returns or raises for each item. They are started in order, several at a time."""
        waiting = deque(enumerate(items))
        results: list[Any] = [None] * len(waiting)

        def work() -> None:
            while True:
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    return
                try:
                    results[index] = function(item)
                except Exception as error:
                    results[index] = error

        others = [threading.Thread(target=work, daemon=True) for _ in range(min(len(results), _AT_ONCE) - 1)]
        for thread in others:
            thread.start()
        work()
        for thread in others:
            thread.join()
        return results

    @contextmanager
    def watch(self, path: str, timeout: float, **query: Any) -> Iterator[tuple[Iterator[Object], Callable[[], None]]]:
        """The events, and a way for another thread to cut them short. Silence for `timeout` seconds is an error."""
        wire = self._wire()
        try:
            head = wire.ask(self._message(wire, "GET", _with_query(path, {"watch": 1, **query}), b"", JSON), timeout)
            if head.status != 200:
                raise _refusal(head, b"".join(wire.body(head)))
            yield _events(wire.body(head)), wire.interrupt
        except OSError as error:
            raise ApiError(0, UNANSWERED, f"lost the API server at {self.address}: {error}") from error
        finally:
            wire.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _served(self, kind: Kind) -> Iterator[str]:
        for entry in self._get_if_there(f"/apis/{kind.group}").get("versions", ()):  # the preferred comes first
            if (kind.group, entry["version"]) not in _UNREADABLE:
                resources = self._get_if_there(f"/apis/{entry['groupVersion']}").get("resources", ())
                if any(resource["name"] == kind.plural for resource in resources):
                    yield entry["version"]

    def _get_if_there(self, path: str) -> Object:
        try:
            return self.get(path)
        except ApiError as error:
            if error.status != 404:
                raise
            return {}

    def _request(
        self, method: str, target: str, body: bytes, content_type: str, timeout: float, allowed: Callable[[], bool]
    ) -> Object:
        give_up, attempt = monotonic() + _PATIENCE, 0
        while True:
            attempt += 1
            try:
                head, data = self._exchange(method, target, body, content_type, timeout, allowed)
            except ApiError as error:
                if attempt == 1 and error.reason == UNANSWERED and method == "GET":
                    continue
                raise
            if head.status < 300:
                return {PROTOBUF: data} if (method, content_type) == ("GET", PROTOBUF) else _parse(data)
            refusal = _refusal(head, data)
            if (method, head.status) != ("GET", 404):
                self.on_error(head.status)
            if head.status == 401 and attempt == 1:
                self._credentials.reload()
                continue
            pause = _pause(head, attempt)
            if head.status != 429 or refusal.is_budget or monotonic() + pause > give_up:
                raise refusal
            sleep(pause)

    def _exchange(
        self, method: str, target: str, body: bytes, content_type: str, timeout: float, allowed: Callable[[], bool]
    ) -> tuple[Head, bytes]:
        wire = self._wire()
        message = self._message(wire, method, target, body, content_type)
        if not allowed():  # asked last of all, since connecting and renewing a token take time
            wire.close()
            raise ApiError(0, FORBORNE, f"{method} {target.partition('?')[0]} was not sent: we don't hold the lease")
        try:
            head = wire.ask(message, timeout)
            data = b"".join(wire.body(head))
        except OSError as error:
            wire.close()
            raise self._silence(UNANSWERED, error) from error
        self._idle.append(wire)
        return head, data

    def _wire(self) -> Wire:
        endpoint = self._credentials.endpoint
        while True:
            try:
                wire = self._idle.pop()
            except IndexError:
                break
            if wire.endpoint is endpoint and wire.is_usable():
                return wire
            wire.close()
        try:
            return Wire(endpoint)
        except OSError as error:
            raise self._silence(UNREACHABLE, error) from error

    def _message(self, wire: Wire, method: str, target: str, body: bytes, content_type: str) -> bytes:
        head = f"{method} {wire.endpoint.url.path}{target} HTTP/1.1\r\nHost: {wire.endpoint.authority}\r\n"
        if authorization := self._credentials.authorization():
            head += f"Authorization: {authorization}\r\n"
        if method != "GET":
            head += f"Content-Type: {content_type}\r\nContent-Length: {len(body)}\r\n"
        accept = content_type if method == "GET" else JSON
        return f"{head}User-Agent: berth\r\nAccept: {accept}\r\n\r\n".encode() + body

    def _silence(self, reason: str, error: OSError) -> ApiError:
        self.on_error(0)
        what = "cannot reach" if reason == UNREACHABLE else "no answer from"
        return ApiError(0, reason, f"{what} the API server at {self.address}: {error.strerror or error}")


def _with_query(path: str, query: dict[str, Any]) -> str:
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given)}" if given else path


def _parse(data: bytes) -> Object:
    try:
        answer = jiter.from_json(data) if data else {}
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise ApiError(0, UNANSWERED, "the answer is not a JSON object: is this a Kubernetes API server?")
    return answer


def _refusal(head: Head, data: bytes) -> ApiError:
    try:
        return ApiError.of(head.status, _parse(data))
    except ApiError:  # as under overload, or from a proxy
        return ApiError(head.status, "", f"HTTP {head.status}: {' '.join(data.decode(errors='replace').split())[:200]}")


def _pause(head: Head, attempt: int) -> float:
    """What the server asks for, and a little more at random so that our threads don't all come back together."""
    asked = head.headers.get(b"retry-after", b"")
    return (int(asked) if asked.isdigit() else 0) + 0.05 * 2 ** min(attempt, 6) * random.uniform(0.5, 1)


def _events(pieces: Iterator[bytes]) -> Iterator[Object]:
    rest = b""
    for piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        yield from map(_parse, filter(None, lines))
