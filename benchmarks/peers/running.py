"""Runs each peer on an instance's bytes. Its time covers reading, modelling and solving, but no imports or checking."""

import json
import math
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks.inputs import ROOT
from benchmarks.peers import policies
from benchmarks.peers.epoch import Epoch, Spot
from benchmarks.peers.plain_model import pairs
from formulations.checker import evaluate
from instances.plan import Decisions
from instances.quantities import milli
from instances.reading import parse

_MOST_BYTES = 4e9
_MOST_PAIRS = 1_000_000
_GRACE = 20  # seconds past its limit in which a peer may start, build its model and stop


class Attempt(NamedTuple):
    decisions: Decisions | None
    seconds: float | None
    note: str = ""


def greedy(body: bytes, policy: str) -> Attempt:
    """The better of two orders of the queue, with the time of that pass alone."""
    tried = []
    for largest_first in (False, True):
        began = time.perf_counter()
        decisions = policies.place(instance := parse(body), policy, largest_first=largest_first)
        attempt = Attempt(decisions, time.perf_counter() - began, "largest first" if largest_first else "in order")
        tried.append((evaluate(instance, decisions).goals, attempt))
    return min(tried, key=lambda each: each[0])[1]


def plain(body: bytes, backend: str, seconds: float, most_bytes: float = _MOST_BYTES) -> Attempt:
    if (size := pairs(Epoch(parse(body)))) > _MOST_PAIRS:
        return Attempt(None, None, f"not tried: {size / 1e6:.1f} million pairs of a replica and a node")
    program = [sys.executable, "-m", "benchmarks.peers.plain_solving"]
    result, took, ending = _guarded(program, body, [backend, str(seconds)], seconds, most_bytes)
    if result is None:
        return Attempt(None, took, ending)
    decisions = Decisions.model_validate(result["decisions"])
    return Attempt(decisions, result["seconds"], "proved" if result["proved"] else ending)


def rebalancer(body: bytes, python: Path, seconds: int, *, tie_breaks: bool) -> Attempt:
    """For lone replicas of one priority on an empty cluster, where all that counts is the weight placed."""
    began = time.perf_counter()
    epoch = Epoch(parse(body))
    task = _packing(epoch, tie_breaks) | {"seconds": seconds}
    preparing = time.perf_counter() - began
    program = [str(python), str(Path(__file__).with_name("rebalancer_search.py"))]
    result, took, ending = _guarded(program, json.dumps(task).encode(), [], seconds, _MOST_BYTES)
    if result is None:
        return Attempt(None, took, ending)
    places: dict[str, list[Spot]] = {}
    handed_out: Counter[int] = Counter()
    for name, (node, device) in result["places"].items():
        count = math.ceil(epoch.take(epoch.known.jobs[name], node))
        first = device - device % max(count, 1) if task["by_device"] else handed_out[node]
        handed_out[node] += count
        places[name] = [(node, range(first, first + count))]
    return Attempt(epoch.decisions(places), preparing + result["seconds"])


def _packing(epoch: Epoch, tie_breaks: bool) -> dict[str, Any]:
    """Jobs take their turn by GPUs, then by how few suit them, then by cpu: most first if there are tie-breaks."""
    units = {name: 1000 * 2**20 if name == "memory" else 1 for name in epoch.capacity}
    supply: Counter[str | None] = Counter()
    nodes = []
    for index, node in enumerate(epoch.nodes):
        supply[node.gpu_type] += node.gpus
        has = {name: int(epoch.capacity[name][index]) / unit for name, unit in units.items()}
        nodes.append({"type": str(node.gpu_type), "has": {"gpus": milli(node.gpus), **has}})
    jobs, turns = {}, {}
    for job in epoch.pending:
        role = epoch.role(job)
        barred = [name for name in supply if role.uses_gpus and name not in role.accepted_types]
        needs = {"gpus": milli(job.gpus), **{name: role.demand.get(name, 0) / unit for name, unit in units.items()}}
        jobs[job.name] = {"needs": needs, "weight": epoch.known.weight(job), "barred": list(map(str, barred))}
        turns[job.name] = (job.gpus, sum(supply[name] for name in barred), job.cpu if tie_breaks else -job.cpu)
    numbers = {turn: number for number, turn in enumerate(sorted(set(turns.values())), 1)}
    by_device = any(epoch.role(job).shares for job in epoch.pending)
    return {
        "nodes": nodes,
        "jobs": {name: job | {"turn": numbers[turns[name]]} for name, job in jobs.items()},
        "by_device": by_device,
        "blocks": [2**power for power in range(max(int(epoch.gpus.max()) - 1, 1).bit_length())] if by_device else [],
        "tie_breaks": tie_breaks,
    }


def _guarded(
    program: Sequence[str], task: bytes, arguments: Sequence[str], seconds: float, most_bytes: float
) -> tuple[dict[str, Any] | None, float, str]:
    """The last result that the program wrote, how long it ran, and why it ended if not by its own wish."""
    with tempfile.TemporaryDirectory() as folder:
        given, result, log = (Path(folder, name) for name in ("task.json", "result.json", "log"))
        given.write_bytes(task)
        began, ending = time.monotonic(), ""
        with log.open("wb") as output:
            command = [*program, str(given), str(result), *arguments]
            process = psutil.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=output)
        try:
            while not ending and process.poll() is None:
                time.sleep(0.05)
                if time.monotonic() - began > seconds + _GRACE:
                    ending = "killed for overrunning"
                elif _resident(process) > most_bytes:
                    ending = f"killed at {most_bytes / 1e9:g} GB"
        finally:
            if process.poll() is None:
                process.kill()
            code = process.wait()
        if code and not ending:
            ending = f"failed: {(log.read_text(errors='replace').splitlines() or [f'exit {code}'])[-1]}"
        return json.loads(result.read_bytes()) if result.exists() else None, time.monotonic() - began, ending


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        return process.memory_info().rss
    return 0
