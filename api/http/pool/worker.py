"""A worker, as the server sees it."""

import asyncio
import contextlib
import logging
import socket
import time
from typing import Any

from fastapi import HTTPException

from api.http.pool import wire
from api.http.pool.jobs import Job
from api.http.pool.processes import is_stopped, kill_group
from api.http.pool.working import Role

_ENDINGS = ("returned", "raised", "refused", "crashed")

log = logging.getLogger("berth")


class Worker:
    def __init__(self, end: socket.socket, role: Role) -> None:
        self.role = role
        self.pid: int | None = None  # None until it has spoken
        self.job: Job | None = None
        self.began = False  # it has heard of its job, so it was alive when given it
        self.primed = False
        self.last_used = 0.0
        self.resident_bytes = 0
        self.fate: str | None = None  # why it was ended
        self._end = end
        self._outbox: asyncio.Queue[list[bytes]] = asyncio.Queue()
        self._outbox.put_nowait(wire.framed(role))
        self._sender = asyncio.create_task(self._send())

    @property
    def idle(self) -> bool:
        return self.pid is not None and self.job is None and self.fate is None

    def take(self, job: Job) -> None:
        self.job, self.began, job.taken = job, False, time.monotonic()
        job.started = job.taken if job.started is None else job.started
        job.allow(None)
        terms = {"started": job.started, "rescue": job.rescue, "followed": job.on_progress is not None}
        self._outbox.put_nowait(wire.framed(("run", terms)) + job.call)
        if job.stopped:
            self.stop()
        if on_start := job.on_start:
            job.on_start = None
            _call_back(on_start)

    def stop(self, *, hurry: bool = False) -> None:
        assert self.job
        self.job.stopped = self.job.stopped or time.monotonic()
        self._outbox.put_nowait(wire.framed(("hurry" if hurry else "stop", None)))

    def look(self, now: float) -> None:
        if self.pid and is_stopped(self.pid):
            self.kill("stopped")
        elif self.job and self.job.hung(now):
            self.kill("hung")

    def kill(self, fate: str) -> None:
        if self.fate is None:
            self.fate = fate
            if self.pid:
                kill_group(self.pid)
            with contextlib.suppress(OSError):
                self._end.shutdown(socket.SHUT_RDWR)  # a process can be slow to die, and its job need not wait

    async def hear(self) -> bool:
        """Acts on its next message, and says whether there may be more."""
        try:
            kind, content = await wire.receive(self._end)
        except (EOFError, OSError):
            self.fate = self.fate or "died"
            return False
        except Exception:
            log.exception("A worker's message could not be read")
            self.kill("died")
            return False
        if kind == "born":
            self.pid = content
        elif kind == "began":
            self.began = True
        elif kind == "primed":
            self.primed = True
        elif kind == "log":
            log.log(content[0], "%s", content[1])
        elif (job := self.job) and kind in _ENDINGS:
            self.job, self.last_used, self.resident_bytes = None, time.monotonic(), content[1]
            _end(job, kind, content[0])
        elif job:
            _pass_on(job, kind, content)
        return True

    async def close(self) -> None:
        self._sender.cancel()
        try:
            await asyncio.wait([self._sender])
        finally:
            self._end.close()

    async def _send(self) -> None:
        with contextlib.suppress(OSError):  # `hear` finds it gone
            while True:
                await wire.send(self._end, await self._outbox.get())


def _end(job: Job, kind: str, content: Any) -> None:
    if kind == "returned":
        job.give(content)
    elif kind == "raised":
        job.fail(content)
    elif kind == "refused":
        job.fail(HTTPException(*content))
    else:
        job.fail(RuntimeError(f"A task failed in its worker:\n{content}"))


def _pass_on(job: Job, kind: str, content: Any) -> None:
    if kind == "draft":
        job.draft = content
    elif kind == "allow":
        job.allow(content)
    elif (callback := job.on_progress if kind == "progress" else job.on_part) and not job.result.done():
        _call_back(callback, content)


def _call_back(callback: Any, *arguments: object) -> None:
    try:
        callback(*arguments)
    except Exception:
        log.exception("A task's caller failed to take its news")
