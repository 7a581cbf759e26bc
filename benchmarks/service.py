"""`berth serve` in a process of its own, timed from the client's side."""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil

BERTH = str(Path(sys.executable).with_name("berth"))
_STARTUP_SECONDS = 600  # the first start compiles the solvers
_PATIENCE = 120  # seconds past the time limit


class RefusedError(Exception):
    """The service did not answer with a plan."""


class Reply(NamedTuple):
    plan: bytes
    seconds: float
    time_limit: float

    @property
    def allowed(self) -> float:
        return 1.1 * self.time_limit + 0.05

    @property
    def in_time(self) -> bool:
        return self.seconds <= self.allowed


class Service:
    def __init__(self, pid: int, client: httpx.Client) -> None:
        self.pid, self.client, self.url = pid, client, str(client.base_url).rstrip("/")

    def solve(self, body: bytes, time_limit: float, **settings: str | float) -> Reply:
        return self._post("/v1/solve", body, time_limit, settings)

    def pareto(self, body: bytes, time_limit: float, **settings: str | float) -> Reply:
        """The reply's `plan` is the front."""
        return self._post("/v1/pareto", body, time_limit, settings)

    def _post(self, route: str, body: bytes, time_limit: float, settings: dict[str, str | float]) -> Reply:
        query = {"time_limit": time_limit, **settings}
        began = time.perf_counter()
        response = self.client.post(route, params=query, content=body, timeout=time_limit + _PATIENCE)
        seconds = time.perf_counter() - began
        if not response.is_success:
            raise RefusedError(response.json()["detail"])
        return Reply(response.content, seconds, time_limit)

    def peak_memory(self) -> int:
        return peak_memory(self.pid)


def peak_memory(pid: int) -> int:
    """In bytes: the high-water marks of a process and its workers, added up."""
    process = psutil.Process(pid)
    return sum(map(_high_water_mark, [process, *process.children(recursive=True)]))


@contextmanager
def serving(*flags: str, data: str | None = None) -> Iterator[Service]:
    """A service on a free loopback port, once it says that it is ready. By default its store is temporary."""
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as output:
        command = [BERTH, "serve", "--host", "127.0.0.1", "--port", "0", "--data", data or f"{folder}/data", *flags]
        process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            polls = _polls(process, log)
            address = next(found[0] for text in polls if (found := re.search(r"http://127\.0\.0\.1:\d+(?=\D)", text)))
            with httpx.Client(base_url=address, trust_env=False, timeout=_STARTUP_SECONDS) as client:
                next(text for text in polls if client.get("/readyz").is_success)
                yield Service(process.pid, client)
        finally:
            process.terminate()
            process.wait()


def _polls(process: subprocess.Popen[bytes], log: Path) -> Iterator[str]:
    """The log so far, again and again, while the service may still get ready."""
    deadline = time.monotonic() + _STARTUP_SECONDS
    while process.poll() is None and time.monotonic() < deadline and "Traceback" not in (text := log.read_text()):
        yield text
        time.sleep(0.1)
    raise SystemExit(f"The service did not get ready:\n{log.read_text()}")


def _high_water_mark(process: psutil.Process) -> int:
    """Where the system keeps none, what is resident now."""
    status = Path(f"/proc/{process.pid}/status")
    found = re.search(r"VmHWM:\s*(\d+) kB", status.read_text()) if status.exists() else None
    return 1024 * int(found[1]) if found else process.memory_info().rss
