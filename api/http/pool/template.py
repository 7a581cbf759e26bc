"""The process that workers are forked from. It loads the solvers once, and they share its memory.

Each request on its socket carries a worker's end of a new one. It ends, with its workers, when that socket closes.
"""

import contextlib
import gc
import importlib
import os
import signal
import socket
import sys
import threading
import traceback

from api.http.pool.processes import kill_group
from api.http.pool.working import work
from instances.collector import OBJECTS_PER_COLLECTION

COMPILING, LOADED, FORK = b"c", b"l", b"f"

_PRELOADED = ("api.http.pool.tasks", "optimizer.fronts.finding", "optimizer.explain.answer", "instances.yaml_reader")
_FOR_PAGES = (
    "api.web.views.tasks",
    "optimizer.report.plan.view",
    *(f"optimizer.report.front.{name}" for name in ("landing", "shelf", "view")),
)


def _load(server: socket.socket) -> None:
    from api.http.pool.tasks import rehearse
    from instances import bulk
    from instances.cluster import Node
    from instances.jobs import Job
    from optimizer.solving import warm_up

    warm_up(lambda: server.sendall(COMPILING), evolution=True)
    for module in (*_PRELOADED, *_FOR_PAGES):
        importlib.import_module(module)
    bulk.prepare(Node, Job)
    rehearse()
    gc.collect()
    gc.freeze()  # or each full collection scans every module, and copies its pages into the worker
    gc.set_threshold(OBJECTS_PER_COLLECTION)


def _load_unless_orphaned(server: socket.socket) -> None:
    """Compiling takes a while. The watcher is gone by the end, as a process with threads can't safely fork."""
    parent, over = int(sys.argv[2]), threading.Event()

    def watch() -> None:
        while not over.wait(0.1):
            if os.getppid() != parent:
                os._exit(1)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        _load(server)
    finally:
        over.set()
        watcher.join()


def _fork(server: socket.socket, descriptor: int) -> int:
    if pid := os.fork():
        return pid
    try:
        server.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.setpgid(0, 0)
        os.set_inheritable(descriptor, False)
        work(socket.socket(fileno=descriptor))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def _serve(server: socket.socket) -> None:
    workers: set[int] = set()

    def reap(*_: object) -> None:
        with contextlib.suppress(ChildProcessError):
            while pid := os.waitpid(-1, os.WNOHANG)[0]:
                workers.discard(pid)

    signal.signal(signal.SIGCHLD, reap)
    try:
        server.sendall(LOADED)
        while descriptors := socket.recv_fds(server, 1, 1)[1]:
            with contextlib.suppress(OSError):  # out of memory or of processes: the server sees the socket close
                workers.add(_fork(server, descriptors[0]))
            os.close(descriptors[0])
    finally:
        for pid in list(workers):
            kill_group(pid)


def main() -> None:
    server = socket.socket(fileno=int(sys.argv[1]))
    with contextlib.suppress(ConnectionError):
        _load_unless_orphaned(server)
        _serve(server)
    os._exit(0)
