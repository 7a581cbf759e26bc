"""All of Philly through the command line, on the replay study's kinds of node."""

import json
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks import replay_study
from benchmarks.rows import Finding, Run, Section, Target
from benchmarks.service import BERTH, peak_memory

_NODES_OF_EACH_TYPE = 50
_MOST_SECONDS, _MOST_BYTES = 600, 2e9
_POLL_SECONDS = 0.05


def _whole_trace(run: Run) -> Finding:
    """The scheduler is told each job's run time, so that no two epochs are alike."""
    trace = run.inputs.data("philly/philly.csv")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as printed:
        cluster = Path(folder, "cluster.json")
        cluster.write_text(json.dumps({"nodes": replay_study.nodes(_NODES_OF_EACH_TYPE)}), encoding="utf-8")
        command = [BERTH, "simulate", str(trace), "--cluster", str(cluster), "--runtimes", "true", "--json"]
        began = time.monotonic()
        with subprocess.Popen([*command, "--seed", str(run.seed)], stdout=printed) as process:
            peak = _peak_until_exit(process)
        seconds = time.monotonic() - began
        if code := process.returncode:
            return Finding(f"the command ended with {code}", False, seconds)
        printed.seek(0)
        jobs = json.load(printed)["jobs"]
    ended = sum(job["end"] is not None for job in jobs)
    met = ended == len(jobs) and seconds <= _MOST_SECONDS and peak <= _MOST_BYTES
    return Finding(f"{ended:,} of {len(jobs):,} jobs ended; {peak / 1e9:.2f} GB at the peak", met, seconds)


def _peak_until_exit(process: subprocess.Popen[bytes]) -> int:
    """Polled, since on Linux a child's `ru_maxrss` is never below the peak of the process that started it."""
    peak = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            peak = max(peak, peak_memory(process.pid))
        time.sleep(_POLL_SECONDS)
    return peak


SECTION = Section(
    "replay-size",
    Target.COLUMNS,
    [Target("philly", f"every job, on {3 * _NODES_OF_EACH_TYPE} nodes, in 10 minutes and 2 GB", _whole_trace)],
)
