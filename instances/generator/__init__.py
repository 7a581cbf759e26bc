"""Seeded instances that look like a busy GPU cloud. The prices and speeds are invented, but in real proportions."""

import math
from collections.abc import Collection
from random import Random

from instances.collector import collector_paused
from instances.errors import Flaw, InputError, quote, suggestion
from instances.generator import cluster, extras, work
from instances.instance import Instance
from instances.reading import to_instance

__all__ = ["ADDITIONS", "generate"]

ADDITIONS = tuple(extras.BY_NAME)
_MAX_NODES = 50_000
_MAX_LOAD = 10
_MAX_LOADED_NODES = 100_000  # nodes × load, which keeps the jobs under the limit of an instance


def generate(
    nodes: int = 50, load: float = 0.7, seed: int = 0, *, busy: float = 0.5, additions: Collection[str] = ()
) -> Instance:
    """One epoch on `nodes` nodes. The same arguments always give the same instance.

    Running jobs hold about `busy` of the GPUs that are up, and pending jobs ask for `load` times those that are free
    or launchable. `additions` names the parts of the model beyond its core to use: any of `ADDITIONS`, or "all".
    """
    additions = [additions] if isinstance(additions, str) else additions
    _check(nodes, load, busy, additions)

    def stream(purpose: str) -> Random:
        """One for each purpose, so that a change of load or additions leaves the rest as it was."""
        return Random(f"{seed}/{purpose}")

    with collector_paused():
        document = cluster.cluster(stream("cluster"), nodes)
        running = work.running_jobs(stream("running"), document["nodes"], busy)
        free = sum(node["gpus"] for node in document["nodes"]) - sum(map(work.gpus_asked, running))
        document["jobs"] = running + work.pending_jobs(stream("pending"), document, load * free)
        for name, add in extras.BY_NAME.items():
            if name in additions or "all" in additions:
                add(stream(name), document)
        return to_instance(document)


def _check(nodes: int, load: float, busy: float, additions: Collection[str]) -> None:
    most_load = min(_MAX_LOAD, math.floor(_MAX_LOADED_NODES / nodes)) if 1 <= nodes <= _MAX_NODES else _MAX_LOAD
    ranges = {"nodes": (nodes, 1, _MAX_NODES), "load": (load, 0, most_load), "busy": (busy, 0, 1)}
    flaws = [
        Flaw.at((name,), f"must be from {least} to {most:,}, not {quote(value)}")
        for name, (value, least, most) in ranges.items()
        if not least <= value <= most
    ]
    for name in additions:
        if name not in (known := (*ADDITIONS, "all")):
            advice = suggestion(name, known) or f"; there are {', '.join(known)}"
            flaws.append(Flaw.at(("additions",), f"unknown addition {quote(name)}{advice}"))
    if flaws:
        raise InputError(flaws)
