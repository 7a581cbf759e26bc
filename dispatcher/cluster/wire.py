"""One kept-alive HTTP/1.1 connection.

A cold queue is thousands of tiny requests, and general clients spend longer on each than the API server does.
"""

import base64
import contextlib
import io
import select
import socket
import ssl
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import SplitResult, unquote

_CONNECT_TIMEOUT = 5.0
_LONGEST_LINE = 65_536
_KEEPALIVE = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 3}  # a vanished peer is noticed in 11 s


class Endpoint(NamedTuple):
    url: SplitResult
    tls: ssl.SSLContext | None = None
    server_name: str | None = None  # in its certificate, if that isn't the host
    proxy: SplitResult | None = None

    @property
    def authority(self) -> str:
        return self.url.netloc.rpartition("@")[2]


class Head(NamedTuple):
    status: int
    headers: dict[bytes, bytes]  # names in lower case


class Wire:
    """Every failure is an OSError, after which the connection is of no more use."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._socket = _connect(endpoint)
        self._file = io.BufferedReader(self._socket.makefile("rb", 0), 65_536)
        self._reusable = True

    def is_usable(self) -> bool:
        """An idle connection has something to read only if the server has closed it."""
        if not self._reusable:
            return False
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return not poll.poll(0)

    def ask(self, request: bytes, timeout: float) -> Head:
        if self._socket.gettimeout() != timeout:
            self._socket.settimeout(timeout)
        self._socket.sendall(request)
        version, _, rest = self._line().partition(b" ")
        headers = {}
        while line := self._line().rstrip():
            name, _, value = line.partition(b":")
            headers[name.lower()] = value.strip()
        self._reusable = version == b"HTTP/1.1" and headers.get(b"connection") != b"close"
        return Head(_number(rest[:3], 10), headers)

    def body(self, head: Head) -> Iterator[bytes]:
        """In pieces, as they come."""
        if head.headers.get(b"transfer-encoding") == b"chunked":
            while size := _number(self._line().partition(b";")[0], 16):
                yield self._exactly(size + 2)[:-2]
            while self._line().strip():
                pass
        elif b"content-length" in head.headers:
            yield self._exactly(_number(head.headers[b"content-length"], 10))
        elif head.status not in (204, 304):
            self._reusable = False
            yield from iter(self._file.read1, b"")

    def interrupt(self) -> None:
        """From another thread: makes the one that is reading fail at once."""
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # beneath TLS, whose state is the reader's

    def close(self) -> None:
        self._reusable = False
        self._file.close()
        self._socket.close()

    def _line(self) -> bytes:
        line = self._file.readline(_LONGEST_LINE)
        if not line.endswith(b"\n"):
            raise ConnectionError("the connection was closed")
        return line

    def _exactly(self, size: int) -> bytes:
        data = self._file.read(size)
        if len(data) < size:
            raise ConnectionError("the connection was closed")
        return data


def _number(text: bytes, base: int) -> int:
    try:
        return abs(int(text, base))
    except ValueError:
        raise ConnectionError("the answer is not HTTP") from None


def _connect(endpoint: Endpoint) -> socket.socket:
    url, proxy = endpoint.url, endpoint.proxy
    port = url.port or (443 if endpoint.tls else 80)
    address = (proxy.hostname, proxy.port or 80) if proxy else (url.hostname, port)
    plain = socket.create_connection(address, _CONNECT_TIMEOUT)
    try:
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        plain.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):
                plain.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        if proxy:
            _tunnel(plain, proxy, endpoint.authority if url.port else f"{endpoint.authority}:{port}")
        if endpoint.tls is None:
            return plain
        return endpoint.tls.wrap_socket(plain, server_hostname=endpoint.server_name or url.hostname)
    except OSError:
        plain.close()
        raise


def _tunnel(plain: socket.socket, proxy: SplitResult, target: str) -> None:
    request = f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n"
    if proxy.username:
        secret = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
        request += f"Proxy-Authorization: Basic {secret}\r\n"
    plain.sendall(f"{request}\r\n".encode())
    with plain.makefile("rb") as answer:
        status = answer.readline(_LONGEST_LINE).partition(b" ")[2].strip()
        while answer.readline(_LONGEST_LINE).strip():
            pass
    if not status.startswith(b"200"):
        raise ConnectionError(f"the proxy answered {status.decode(errors='replace')!r}")
