"""One long spell of load, which three rows judge."""

import math
import statistics
import time
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import psutil

from benchmarks.production.crowd import crowding, tally
from benchmarks.production.probe import probing
from benchmarks.rows import Finding, Run
from benchmarks.service import serving

SECONDS = 120
SLOWEST_PROBE = 0.1
MOST_GROWTH = 0.1
_SAMPLES = 60


class _Spell(NamedTuple):
    answers: tuple[str, bool]
    probes: list[float]
    memory: list[int]


def answers(run: Run) -> Finding:
    return Finding(*_spell(run.seed).answers)


def health(run: Run) -> Finding:
    probes = _spell(run.seed).probes
    p99, worst = probes[math.ceil(0.99 * len(probes)) - 1], probes[-1]
    return Finding(
        f"{len(probes):,} probes: p99 {1000 * p99:.0f} ms, worst {1000 * worst:.0f} ms", worst < SLOWEST_PROBE
    )


def memory(run: Run) -> Finding:
    """The first quarter is left to the workers, to meet their largest instance."""
    samples, size = _spell(run.seed).memory, _SAMPLES // 4
    quarters = [statistics.median(samples[start : start + size]) for start in range(0, _SAMPLES, size)]
    words = f"by quarter {', '.join(f'{each / 1e9:.2f}' for each in quarters)} GB; peak {max(samples) / 1e9:.2f} GB"
    return Finding(words, quarters[-1] <= (1 + MOST_GROWTH) * quarters[1])


@cache
def _spell(seed: int) -> _Spell:
    samples = []
    with serving() as service, crowding(service.url, seed) as exchanges, probing(service.url) as probes:
        began = time.monotonic()
        for number in range(1, _SAMPLES + 1):
            time.sleep(max(0, began + SECONDS * number / _SAMPLES - time.monotonic()))
            samples.append(_memory_of(psutil.Process(service.pid)))
    return _Spell(tally(exchanges), probes, samples)


def _memory_of(server: psutil.Process) -> int:
    """Pages that the processes share count once, where the system can tell."""
    total = 0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            held = process.memory_full_info()
            total += getattr(held, "pss", held.rss)
    return total
