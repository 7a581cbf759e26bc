"""All of Philly through the command line, on the replay study's kinds of node."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import replay_study
from benchmarks.rows import Finding, Run, Section, Target
from benchmarks.service import BERTH

_NODES_OF_EACH_TYPE = 50
_MOST_SECONDS, _MOST_BYTES = 600, 2e9
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def _whole_trace(run: Run) -> Finding:
    """The scheduler is told each job's run time, so that no two epochs are alike."""
    trace = run.inputs.data("philly/philly.csv")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as printed:
        cluster = Path(folder, "cluster.json")
        cluster.write_text(json.dumps({"nodes": replay_study.nodes(_NODES_OF_EACH_TYPE)}), encoding="utf-8")
        command = [BERTH, "simulate", str(trace), "--cluster", str(cluster), "--runtimes", "true", "--json"]
        began = time.monotonic()
        with subprocess.Popen([*command, "--seed", str(run.seed)], stdout=printed) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds, peak = time.monotonic() - began, usage.ru_maxrss * _RSS_UNIT
        if code := os.waitstatus_to_exitcode(status):
            return Finding(f"the command ended with {code}", False, seconds)
        printed.seek(0)
        jobs = json.load(printed)["jobs"]
    ended = sum(job["end"] is not None for job in jobs)
    met = ended == len(jobs) and seconds <= _MOST_SECONDS and peak <= _MOST_BYTES
    return Finding(f"{ended:,} of {len(jobs):,} jobs ended; {peak / 1e9:.2f} GB at the peak", met, seconds)


SECTION = Section(
    "replay-size",
    Target.COLUMNS,
    [Target("philly", f"every job, on {3 * _NODES_OF_EACH_TYPE} nodes, in 10 minutes and 2 GB", _whole_trace)],
)
