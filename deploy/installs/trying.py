"""What must work after any install. Each trial may use the files that those before it left."""

import json
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from deploy.installs.user import PATIENCE, InstallError, User, require

_COMPILING = "Compiling"
_SECONDS_TO_KEEP = 30


def the_install_is_read_only(user: User) -> None:
    printed = user.run("python", "-I", "-c", "import api; open(api.__path__[0] + '/written', 'w')", code=1)
    require("PermissionError" in printed and str(user.environment) in printed, f"it is not read-only:\n{printed}")


def demo(user: User) -> None:
    user.berth("--help", says="Example:")
    for name, file in (line.split(maxsplit=1) for line in user.berth("demo", "--list").splitlines()):
        shutil.copyfile(file, user.folder / f"{name}.yaml")
    printed = user.berth("demo", says="pending jobs start")
    require("plans trade" in printed, f"the demo shows no front:\n{printed}")
    require(_COMPILING in printed, f"the demo did not say that it compiles:\n{printed}")


def solve(user: User) -> None:
    for solver in ("auto", "cpsat", "milp"):
        flags = "--solver", solver, "--time-limit", "600", "--output", "plan.json"
        printed = user.berth("solve", "quickstart.yaml", *flags, says="Proved optimal")
        require(_COMPILING not in printed, "what the demo compiled was not kept")
    user.berth("check", "quickstart.yaml", "plan.json")


def pareto(user: User) -> None:
    flags = "--objectives", "cost,completion", "--work-limit", "1", "--output", "front.json", "--report", "front.html"
    user.berth("pareto", "tradeoff.yaml", *flags)
    user.berth("check", "tradeoff.yaml", "front.json")
    require(b"data:text/javascript" in (user.folder / "front.html").read_bytes(), "the report has no scripts")


def serve_and_its_pages(user: User) -> None:
    with _serving(user) as address:
        plan = json.loads(_fetch(f"{address}/v1/solve?time_limit=600", (user.folder / "quickstart.yaml").read_bytes()))
        require(plan["status"] == "optimal", f"the service's plan is {plan['status']}")
        _await_an_epoch(address)
        files = set(re.findall(r'"(/ui/static/[^"]+\.\w+)"', _fetch(f"{address}/ui/").decode()))
        for kind in ("report/", "pages/", ".css", ".svg"):
            require(any(kind in file for file in files), f"the pages name no file with {kind!r}")
        for path in ("/openapi.json", *sorted(files)):
            require(_fetch(address + path), f"{path} is empty")


def a_missing_extra_is_named(user: User) -> None:
    on_a_gpu = "--objectives", "cost,completion", "--device", "gpu"
    user.berth("pareto", "tradeoff.yaml", *on_a_gpu, says="[cuda13]", code=2)
    database = f"postgresql:///berth?host={user.folder.parent}"
    user.berth("serve", "--port", "0", "--database", database, says="[postgres]", code=2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        ray = f"127.0.0.1:{unanswered.getsockname()[1]}"
        user.berth("whatif", "quickstart.yaml", "--add", "1 a100", "--ray", ray, says="[ray]", code=2)


TRIALS = (the_install_is_read_only, demo, solve, pareto, serve_and_its_pages, a_missing_extra_is_named)


@contextmanager
def _serving(user: User) -> Iterator[str]:
    log, command = user.folder / "serve.log", user.command("berth", "serve", "--port", "0", "--workers", "1")
    deadline = time.monotonic() + PATIENCE
    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=user.folder, env=user.variables, stdout=output, stderr=output) as server,
    ):
        try:
            while not (found := re.search(r"Serving on (http://\S+)\n", log.read_text())):
                require(server.poll() is None and time.monotonic() < deadline, "the service did not start")
                time.sleep(0.1)
            yield found[1]
        except (InstallError, OSError) as error:
            raise InstallError(f"{error}\n{log.read_text()}") from None
        finally:
            server.terminate()
    printed = log.read_text()
    require(server.returncode == 0 and "Traceback" not in printed, f"it ended with {server.returncode}:\n{printed}")


def _await_an_epoch(address: str) -> None:
    """On a busy machine it may be kept after the answer."""
    deadline = time.monotonic() + _SECONDS_TO_KEEP
    while not json.loads(_fetch(f"{address}/v1/epochs"))["epochs"]:
        require(time.monotonic() < deadline, "the service kept no epoch")
        time.sleep(0.1)


def _fetch(url: str, body: bytes | None = None) -> bytes:
    try:
        with build_opener(ProxyHandler({})).open(url, body, timeout=PATIENCE) as answer:
            content: bytes = answer.read()
    except HTTPError as error:
        raise InstallError(f"{url} answered {error.code}: {error.read().decode()}") from None
    return content
