"""Calls on a Ray cluster whose nodes have Berth installed."""

import logging
import os
import pickle
import socket
from collections.abc import Mapping
from importlib.util import find_spec
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from instances.errors import InputError, quote
from optimizer.batches.tasks import Finish, Function, WorkerError, attempt_with_code, code_digest, packed, result_of

PATIENCE = 5.0  # seconds for an address to answer; Ray itself would try for many minutes
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])
_HTTP2_SETTINGS = b"\x04"  # the type of the first frame of any gRPC server, in its fourth byte
_CALLS_PER_CPU = 4  # handed over at a time: enough to make an autoscaler grow, without storing every item at once


class Cluster:
    """Connects when first needed. A connection that the caller has made with `ray.init` is used, and left open."""

    def __init__(self, address: str, most_at_once: int | None) -> None:
        self._address, self._most_at_once = address, most_at_once
        self._endpoint = None if address == "auto" else _endpoint(address)
        self._connected_here = False
        if find_spec("ray") is None:
            raise InputError("ray: Ray is not installed; add it with: pip install 'berth-optimizer[ray]'")

    def run(self, function: Function, items: Mapping[int, Any], finish: Finish) -> None:
        if (code := packed(function)) is None:
            raise InputError("ray: the function must be in a module that the cluster's nodes can import")
        ray = self._connect()
        remote, shared = ray.remote(num_cpus=1)(attempt_with_code), ray.put(code)
        waiting, running = iter(items.items()), dict[Any, int]()
        try:
            while True:
                room = self._most_at_once or _CALLS_PER_CPU * max(int(ray.cluster_resources().get("CPU", 1)), 1)
                for index, item in islice(waiting, max(room - len(running), 0)):
                    running[remote.remote(code_digest(), shared, pickle.dumps(item))] = index
                if not running:
                    return
                for ready in ray.wait(list(running), timeout=1.0)[0]:
                    finish(running.pop(ready), result_of(ray.get(ready)))
        except ray.exceptions.RayError as error:
            raise WorkerError(f"ray: a call failed on the cluster; is Berth on every node?\n{error}") from None
        finally:
            for call in running:
                ray.cancel(call, force=True)

    def close(self) -> None:
        if self._connected_here:
            import ray

            self._connected_here = False
            ray.shutdown()

    def _connect(self) -> Any:
        if self._endpoint and not self._connected_here:
            _knock(self._address, self._endpoint)
        import ray

        if not ray.is_initialized():
            try:
                ray.init(address=self._address, logging_level=logging.ERROR, log_to_driver=False)
            except (OSError, RuntimeError, ValueError, ImportError) as error:
                raise InputError(f"ray: can't join the cluster at {quote(self._address)}: {error}") from None
            self._connected_here = True
        return ray


def _endpoint(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.scheme in ("", "ray") and parts.hostname and parts.port:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(f"ray: the address must be HOST:PORT, ray://HOST:PORT or auto, not {quote(address)}")


def _knock(address: str, endpoint: tuple[str, int]) -> None:
    try:
        with socket.create_connection(endpoint, PATIENCE) as line, line.makefile("rb") as answer:
            if os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true"):
                return
            line.sendall(_HTTP2_GREETING)
            if answer.read(4)[3:] == _HTTP2_SETTINGS:
                return
            cause = "something else listens there (Ray's own port is 6379 by default, not the dashboard's)"
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or str(error)
    raise InputError(f"ray: no cluster answers at {quote(address)}: {cause}")
