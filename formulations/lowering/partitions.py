"""Partitions of the nodes into classes, each made by refining another with one more fact about each node."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulations.problem import NONE, Ints, Views
from formulations.rows import groups


class Partition(NamedTuple):
    """Classes are sorted by GPU type, and those of the nodes that take nothing new come last."""

    examples: Ints  # a node of each class
    node_class: NDArray[np.int32]  # NONE for the nodes left out


class Partitions:
    """Facts and partitions are known by their numbers. Partition 0 tells nodes apart by type and grade alone."""

    def __init__(self, gpu_type: Ints, grade: Ints, type_count: int) -> None:
        """Both are by node. A node that takes nothing new has the type `type_count`."""
        self._gpu_type, self._types = gpu_type, np.arange(type_count + 1)
        examples, node_class = groups(gpu_type, grade)
        self.all = [Partition(examples, node_class.astype(np.int32))]
        self.facts: list[NDArray[np.int16]] = []
        self._fact_numbers: dict[bytes, int] = {}
        self._refined: dict[tuple[int, int], int] = {}

    def fact(self, values: NDArray[np.integer] | NDArray[np.bool_]) -> int:
        """A small number for each node, or NONE to leave it out. Equal facts are one."""
        fact = values.astype(np.int16)
        number = self._fact_numbers.setdefault(fact.tobytes(), len(self.facts))
        if number == len(self.facts):
            self.facts.append(fact)
        return number

    def refined(self, partition: int, fact: int) -> int:
        if (partition, fact) not in self._refined:
            coarse, values = self.all[partition], self.facts[fact]
            radix = int(values.max(initial=0)) + 1
            code = np.where((values | coarse.node_class) < 0, NONE, coarse.node_class * np.intp(radix) + values)
            example = np.full(len(coarse.examples) * radix + 1, NONE)
            example[code] = np.arange(len(code))
            example[NONE] = NONE
            taken = example != NONE
            number = np.cumsum(taken, dtype=np.int32) - 1
            number[NONE] = NONE
            fine = Partition(example[taken], number[code])
            unchanged = np.array_equal(fine.node_class, coarse.node_class)
            self._refined[partition, fact] = partition if unchanged else len(self.all)
            self.all += [] if unchanged else [fine]
        return self._refined[partition, fact]

    def runs(self, partition: int) -> list[tuple[int, int]]:
        """The first class and the end of the classes of each GPU type, and then of all types together."""
        start = np.searchsorted(self._gpu_type[self.all[partition].examples], self._types).tolist()
        return [*pairwise(start), (0, start[-1])]

    def views(self, partition: Ints, first: Ints, count: Ints) -> tuple[Views, Ints]:
        """The distinct views of these runs of classes, and that of each."""
        stride = len(self._gpu_type) + 1
        _, distinct, view = np.unique((partition * stride + first) * stride + count, True, True)
        node_class = np.empty((len(distinct), len(self._gpu_type)), np.int32)
        for row, at in enumerate(distinct.tolist()):
            whole = self.all[partition[at]]
            renumbered = np.full(len(whole.examples) + 1, NONE, np.int32)
            renumbered[first[at] : first[at] + count[at]] = np.arange(count[at])
            renumbered.take(whole.node_class, out=node_class[row], mode="wrap")
        return Views(node_class, count[distinct]), view
