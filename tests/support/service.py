"""A real `berth serve`, on a free loopback port, with a store of its own."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil
import pytest

BERTH = str(Path(sys.executable).with_name("berth"))
PATIENCE = 600  # a first start compiles the solvers


class Served(NamedTuple):
    url: str
    process: subprocess.Popen
    data: Path | None
    client: httpx.Client
    log_file: Path

    @property
    def log(self):
        return self.log_file.read_text()

    def until(self, found):
        deadline = time.monotonic() + PATIENCE
        while not (result := found()):
            assert self.process.poll() is None and time.monotonic() < deadline, self.log
            time.sleep(0.05)
        return result


@contextmanager
def serving(*flags, ready=True, env=None, **client_options):
    """Waits for `/readyz`, or only for `/healthz` if not `ready`. `client_options` are those of `httpx.Client`."""
    flags = [str(flag) for flag in flags]
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as output:
        if not any(flag.startswith(("--data", "--database")) for flag in flags) and "BERTH_DATABASE" not in (env or {}):
            flags += ["--data", f"{folder}/data"]
        data = Path(flags[flags.index("--data") + 1]) if "--data" in flags else None
        environment = os.environ | {"XDG_DATA_HOME": folder} | (env or {})
        process = subprocess.Popen([BERTH, "serve", "--port=0", *flags], stdout=output, stderr=output, env=environment)
        try:
            served = Served("", process, data, None, log)
            url = served.until(lambda: re.search(r"Serving on (https?://[^\s\"]+)[\s\"]", served.log))[1]
            with httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False, **client_options) as client:
                served.until(lambda: client.get("/readyz" if ready else "/healthz").is_success)
                yield served._replace(url=url, client=client)
        finally:
            _stop(process)


def _stop(process):
    family = []
    with suppress(psutil.Error):
        family = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
    process.terminate()
    try:
        process.wait(60)
    finally:
        process.kill()
        for child in family:
            with suppress(psutil.Error):
                child.kill()


@pytest.fixture(scope="session")
def service():
    """Shared by all tests, so none may stop it, or count on its store being empty."""
    with serving() as served:
        yield served
