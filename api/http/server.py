"""Runs the service under uvicorn."""

import socket

import uvicorn

from api.http.app import create_app
from api.http.settings import Settings
from instances.errors import InputError, quote

GRACE_SECONDS = 10  # for the solves under way at shutdown


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_ = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server((host, port), family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "not a host name"
        raise InputError(f"cannot listen on {quote(host)}, port {port}: {cause}") from error
    # Connections inherit this. Without it a short answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if listener.family == socket.AF_INET6 else f"http://{host}:{port}"


def run(listener: socket.socket, settings: Settings | None = None) -> None:
    uvicorn.Server(uvicorn.Config(create_app(settings), timeout_graceful_shutdown=GRACE_SECONDS)).run([listener])
