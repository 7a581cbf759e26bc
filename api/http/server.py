"""Runs the service under uvicorn."""

import logging
import signal
import socket
import ssl
import threading
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI

from api.http.app import create_app
from api.http.guards.connections import Connection
from api.http.settings import Settings
from instances.errors import InputError, quote

GRACE_SECONDS = 10  # for the solves under way at shutdown
IDLE_SECONDS = 25  # for which a connection is kept: longer than clients keep theirs, so that they are first to close

log = logging.getLogger("berth.server")


def listen(host: str, port: int, *, loopback_only: bool = False) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if loopback_only and not ip_address(address[0]).is_loopback:
            raise InputError(
                f"other machines could reach {quote(host)}, so the service needs --tokens FILE; "
                "or --no-auth, if something in front of it decides who may call"
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "not a host name"
        raise InputError(f"cannot listen on {quote(host)}, port {port}: {cause}") from error
    # Connections inherit this. Without it a short answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_loopback(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def address_of(listener: socket.socket, scheme: str = "http") -> str:
    host, port, *_ = listener.getsockname()
    return f"{scheme}://[{host}]:{port}" if listener.family == socket.AF_INET6 else f"{scheme}://{host}:{port}"


def run(listener: socket.socket, settings: Settings | None = None) -> None:
    Server(create_app(settings)).serve_on(listener)


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI, tls: ssl.SSLContext | None = None) -> None:
        config = uvicorn.Config(
            app,
            http=Connection,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        config.load()
        config.ssl = tls
        super().__init__(config)
        self._app = app

    def serve_on(self, listener: socket.socket) -> None:
        if threading.current_thread() is threading.main_thread():
            # uvicorn raises the signal again once it has shut down, and an orderly end is no failure.
            signal.signal(signal.SIGTERM, lambda *_: setattr(self, "should_exit", True))
        self.run([listener])
        log.info("Stopped")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("Stopping")
        for drain in self._app.state.drains:
            drain()
        await super().shutdown(sockets)
