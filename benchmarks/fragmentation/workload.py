"""The nodes, a list of pods, and the order in which the pods are offered."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from instances.expected import Expected
from instances.importers import alibaba
from instances.instance import Instance

Integers = NDArray[np.int64]

WHOLE = 1000  # CPUs and GPUs are counted in thousandths
REFUSED = -1
_MOST_DEMAND = 1.3
_COMMON = 0.95


class Nodes(NamedTuple):
    cpu: Integers
    memory: Integers
    gpus: Integers  # how many devices
    kind: Integers  # the GPU type, by its place in `Workload.gpu_types`


class Pods(NamedTuple):
    cpu: Integers
    memory: Integers
    gpus: Integers  # how many devices
    share: Integers  # of each of them
    accepts: NDArray[np.bool_]  # by pod and GPU type

    @property
    def demand(self) -> Integers:
        return self.gpus * self.share


class Placements(NamedTuple):
    """An entry for each offer."""

    node: Integers  # or REFUSED
    devices: Integers  # a bit for each

    @property
    def placed(self) -> NDArray[np.bool_]:
        return self.node != REFUSED


@dataclass(frozen=True)
class Workload:
    """The arrays follow the order of the instance's nodes and jobs."""

    instance: Instance

    @cached_property
    def gpu_types(self) -> list[str]:
        return sorted({node.gpu_type or "" for node in self.instance.nodes})

    @cached_property
    def nodes(self) -> Nodes:
        rows = [
            (round(node.cpu * WHOLE), node.memory, node.gpus, self.gpu_types.index(node.gpu_type or ""))
            for node in self.instance.nodes
        ]
        return Nodes(*_columns(rows))

    @cached_property
    def pods(self) -> Pods:
        return self.as_pods(
            [Expected(cpu=j.cpu, memory=j.memory, gpus=j.gpus, gpu_types=j.gpu_types) for j in self.instance.jobs]
        )

    @cached_property
    def capacity(self) -> int:
        return int(self.nodes.gpus.sum()) * WHOLE

    @cached_property
    def expected(self) -> tuple[Expected, ...]:
        """The commonest shapes, which cover 95% of the pods. Memory tells none apart: each has its pods' median."""
        memories = defaultdict(list)
        for job in self.instance.jobs:
            memories[job.cpu, job.gpus, job.gpu_types].append(job.memory)
        counts = Counter({shape: len(memories[shape]) for shape in sorted(memories, reverse=True)})
        common, covered = [], 0
        for shape, count in counts.most_common():
            if covered >= _COMMON * counts.total():
                break
            cpu, gpus, types = shape
            common.append(
                Expected(cpu=cpu, memory=median_low(memories[shape]), gpus=gpus, gpu_types=types, count=count)
            )
            covered += count
        return tuple(common)

    def as_pods(self, shapes: Sequence[Expected]) -> Pods:
        rows = [
            (round(each.cpu * WHOLE), each.memory, ceil(each.gpus), round(min(each.gpus, 1) * WHOLE)) for each in shapes
        ]
        accepts = [[not each.gpu_types or name in each.gpu_types for name in self.gpu_types] for each in shapes]
        cpu, memory, gpus, share = _columns(rows)
        return Pods(cpu, memory, gpus, share, np.array(accepts))

    def offers(self, seed: int) -> Integers:
        """Pods by their place in the list: shuffled, then thinned or added to at random, to 130% of the GPUs."""
        random, demand, most = np.random.default_rng(seed), self.pods.demand, _MOST_DEMAND * self.capacity
        if not demand.any():
            raise ValueError("no pod asks for a GPU, so demand never grows")
        order = random.permutation(len(demand))
        while demand[order].sum() <= most:
            order = np.concatenate([order, random.integers(len(demand), size=len(demand))])
        return order[np.cumsum(demand[order]) <= most]  # to cut a shuffled list short is to drop pods at random


Contender = Callable[[Workload, Integers], Placements]


def load(nodes: Path, pods: Path) -> Workload:
    return Workload(alibaba.load(nodes, pods))


def _columns(rows: Sequence[tuple[float, ...]]) -> Integers:
    return np.array(rows, dtype=np.int64).T.copy()
