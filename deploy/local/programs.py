"""Finds Kubernetes' programs, and runs them so that none outlives this process."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NEEDED = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "helm", "openssl")

# Waits for its input to close, which happens however we end, then clears up and kills its process group.
JANITOR = 'read _; rm -rf "$0"; kill -KILL 0'


class MissingProgramsError(Exception):
    pass


def find(name: str) -> str | None:
    places = [os.environ.get("KUBE_BIN"), str(ROOT / ".kubernetes" / "bin"), os.environ.get("PATH")]
    found = shutil.which(name, path=os.pathsep.join(filter(None, places)))
    return found and str(Path(found).absolute())


def program(name: str) -> str:
    if found := find(name):
        return found
    raise MissingProgramsError(what_is_missing() or f"{name} was not found")


def what_is_missing() -> str | None:
    if missing := [name for name in NEEDED if not find(name)]:
        return (
            f"not installed: {', '.join(missing)}. Run `make kubernetes` (it needs micromamba), "
            "or set KUBE_BIN to a folder that has them"
        )
    return None


class Processes:
    """A temporary folder, and processes that log to it. Both go on `close`, or when this process is killed."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="berth-cluster-"))
        janitor = ["sh", "-c", JANITOR, str(self.folder)]
        self._janitor = subprocess.Popen(janitor, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0)
        self._started: list[Process] = []

    def start(self, name: str, command: Sequence[str], environment: Mapping[str, str] | None = None) -> "Process":
        log = self.folder / f"{name}-{len(self._started)}.log"
        self._started.append(Process(command, environment or {}, log, self._janitor.pid))
        return self._started[-1]

    def close(self) -> None:
        for process in reversed(self._started):
            process.end()
        self._janitor.communicate()


class Process(subprocess.Popen[bytes]):
    def __init__(self, command: Sequence[str], environment: Mapping[str, str], log: Path, group: int) -> None:
        self.log = log
        with log.open("wb") as file:
            super().__init__(
                command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=environment, process_group=group
            )

    @property
    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def end(self) -> None:
        """As `kill -9`."""
        self.kill()
        self.wait()
