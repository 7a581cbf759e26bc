"""Makes a trace's jobs fit a cluster that may not be the one on which they ran."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache

from instances.errors import counted, quote
from instances.importers.traces.trace import Entry
from instances.instance import Instance
from instances.quantities import amount

_AMOUNTS = ("gpus", "cpu", "memory")
_MOST_PARTS = 4096
_TYPES_SHOWN = 5


class Fitter:
    """`fit` changes a job in place, and `notes` then says what was changed."""

    def __init__(self, cluster: Instance) -> None:
        nodes = [node for node in cluster.nodes if node.takes_new_work]
        self._cluster = cluster
        self._shapes = Counter((node.gpu_type, (node.gpus, node.cpu, node.memory)) for node in nodes)
        self._types = {node.gpu_type.casefold(): node.gpu_type for node in nodes if node.gpu_type}
        self._spelled = {node.gpu_type for node in nodes}
        self._unstated = [key for key in ("cpu", "memory") if not any(getattr(node, key) for node in nodes)]
        self._parts = cache(self._fewest_parts)
        self._changes = Counter[str]()
        self._lacking: set[str] = set()

    def fit(self, job: Entry, ran_on: str | None) -> None:
        if job.get("gpus"):
            self._match_types(job, ran_on)
        if "roles" in job or "elastic" in job:
            return
        for key in self._unstated:
            if job.get("gpus") and job.pop(key, None):
                self._changes[f"Ignored the {key} of {{}}, since no node states any."] += 1
        self._split(job)

    def notes(self) -> list[str]:
        notes = [sentence.format(counted(count, "job")) for sentence, count in self._changes.items()]
        if self._lacking:
            notes.append(
                f"The cluster has no GPU of type {', '.join(map(quote, sorted(self._lacking)[:_TYPES_SHOWN]))}."
            )
        return notes

    def _type(self, name: str) -> str | None:
        return name if name in self._spelled else self._types.get(name.casefold())

    def _match_types(self, job: Entry, ran_on: str | None) -> None:
        if asked := job.pop("gpu_types", None):
            if matched := [*dict.fromkeys(filter(None, map(self._type, asked)))]:
                job["gpu_types"] = matched
            else:
                self._changes["Let {} run on any GPU type, for want of those asked for."] += 1
                self._lacking.update(asked)
        if ran_on and (kind := self._cluster.gpu_types.get(self._type(ran_on) or ran_on)):
            job.update({key: job[key] * kind.speed for key in ("runtime", "true_runtime") if key in job})

    def _split(self, job: Entry) -> None:
        needs, replicas = tuple(amount(job.get(key, 0)) for key in _AMOUNTS), job.get("replicas", 1)
        parts = self._parts(needs, replicas, tuple(job.get("gpu_types", ())))
        if parts is None:
            self._changes["Kept {} that the cluster is too small ever to run."] += 1
            parts = math.ceil(needs[0] / _MOST_PARTS) or 1
        elif parts > 1:
            self._changes["Split {} into gangs that fit the nodes."] += 1
        if parts > 1:
            job["replicas"] = replicas * parts
            job.update({key: share for key, share in zip(_AMOUNTS, _shares(needs, parts), strict=True) if share})

    def _fewest_parts(self, needs: tuple[float, ...], replicas: int, types: tuple[str, ...]) -> int | None:
        """Into how many like parts each replica must go for the empty cluster to hold them all."""
        gpus = needs[0]
        for parts in range(1, min(math.ceil(gpus) or math.ceil(needs[1]) or 1, _MOST_PARTS) + 1):
            if (parts == 1 or not gpus % parts) and self._room(_shares(needs, parts), types) >= replicas * parts:
                return parts
        return None

    def _room(self, needs: Sequence[float], types: tuple[str, ...]) -> float:
        """For how many replicas. Those of a gang with GPUs are all on one type."""
        room: dict[str | None, float] = {}
        for (kind, has), count in self._shapes.items():
            if not types or kind in types:
                each = min(
                    (math.floor(own / need + 1e-9) for own, need in zip(has, needs, strict=True) if need),
                    default=math.inf,
                )
                pool = kind if needs[0] else None
                room[pool] = room.get(pool, 0) + each * count
        return max(room.values(), default=0)


def _shares(needs: Sequence[float], parts: int) -> Sequence[float]:
    gpus, cpu, memory = needs
    return needs if parts == 1 else (int(gpus) // parts, amount(cpu / parts), memory // parts)
