"""The generated tables of a Markdown page. Each says which run it is from."""

import platform
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import psutil

from benchmarks.inputs import ROOT
from benchmarks.rows import Cells
from solvers.cores import allowed_cores


def line(cells: Cells) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def table(columns: Cells, lines: Sequence[Cells], origin: str) -> str:
    return "\n".join([line(columns), "|---" * len(columns) + "|", *map(line, lines), "", origin])


def rewritten(page: Path, blocks: Mapping[str, str]) -> str:
    """The page's text, with each block in place of what stands between `<!-- name -->` and `<!-- /name -->`."""
    text = page.read_text(encoding="utf-8") if page.is_file() else ""
    for name, block in blocks.items():
        before, opening, rest = text.partition(f"<!-- {name} -->\n")
        _, closing, after = rest.partition(f"<!-- /{name} -->")
        if not closing:
            raise SystemExit(f"{page} has no <!-- {name} --> followed by <!-- /{name} -->, so it is left as it was")
        text = f"{before}{opening}\n{block}\n\n{closing}{after}"
    return text


def origin(command: str) -> str:
    """To be called as the run begins."""
    machine = f"{allowed_cores()} cores of {_processor()}, {psutil.virtual_memory().total / 2**30:.0f} GiB"
    software = f"{platform.system()}, Python {platform.python_version()}"
    return f"From `{command}`{_commit()}, begun {datetime.now(UTC):%Y-%m-%d %H:%M} UTC on {machine}; {software}."


def _commit() -> str:
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "describe", "--always", "--dirty= with changes"]
        return " at " + subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.strip()
    return ""


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return found[1]
    return platform.processor() or platform.machine()
