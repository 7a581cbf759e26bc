"""What the system says of a process. Without Linux's /proc, none seems stopped or large."""

import contextlib
import mmap
import os
import signal
from pathlib import Path

_STATE, _RESIDENT_PAGES = 0, 21  # among the fields after the command's name


def is_stopped(pid: int) -> bool:
    return _field(pid, _STATE) == b"T"


def resident_bytes(pid: int) -> int:
    return int(_field(pid, _RESIDENT_PAGES) or 0) * mmap.PAGESIZE


def kill_group(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)


def _field(pid: int, index: int) -> bytes | None:
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[index]
    except (OSError, IndexError):
        return None
