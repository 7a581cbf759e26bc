"""How many cores this process may really use."""

import math
import os
from collections.abc import Iterator
from pathlib import Path


def allowed_cores(root: Path = Path("/")) -> int:
    """The least of its affinity mask and of the CPU quotas of its cgroup and those above it."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # Rounded down: threads that overdraw a quota are all paused, which would break the time limit.
    return max(1, math.floor(min([cores, *_quotas(root)])))


def _quotas(root: Path) -> Iterator[float]:
    mount = root / "sys/fs/cgroup"
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            if controllers:
                figures = [_read(mount / "cpu" / group / f"cpu.cfs_{name}_us").strip() for name in ("quota", "period")]
            else:
                figures = _read(mount / group / "cpu.max").split()
            if len(figures) == 2 and all(figure.isdigit() for figure in figures):
                yield int(figures[0]) / int(figures[1])


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
