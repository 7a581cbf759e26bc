"""Evaluating a population on the CPU."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np

from formulations.compiled import by_reference
from formulations.problem import Assignment, Floats
from solvers.evolution.decoder import decode
from solvers.evolution.genome import Genomes
from solvers.evolution.tables import Anchors, Tables, blank_books

_WORTH_A_THREAD = 3000  # genes


class Evaluator(Protocol):
    xp: Any  # NumPy or CuPy: whose arrays `evaluate` takes and gives
    name: str

    def anchor(self, anchors: Anchors) -> None: ...

    def evaluate(self, genomes: Any) -> Any: ...


class CpuEvaluator:
    xp: Any = np
    name = "cpu"

    def __init__(self, tables: Tables, threads: int = 1) -> None:
        self._tables, self._objectives = by_reference(tables), tables.objectives
        self._books = [by_reference(blank_books(tables)) for _ in range(threads)]
        self._pool = ThreadPoolExecutor(threads, "berth-decoder")  # its threads end when it is collected

    def anchor(self, anchors: Anchors) -> None:
        self._anchors = by_reference(anchors)

    def evaluate(self, genomes: Genomes) -> Floats:
        points = np.empty((len(genomes), self._objectives))
        hands = max(min(len(self._books), genomes.size // _WORTH_A_THREAD), 1)
        mine, *others = zip(self._books, np.array_split(genomes, hands), np.array_split(points, hands), strict=False)
        running = [self._pool.submit(decode, self._tables, self._anchors, *share) for share in others]
        decode(self._tables, self._anchors, *mine)
        for share in running:
            share.result()
        return points

    def assignments(self, genomes: Genomes) -> list[Assignment]:
        books, point, plans = self._books[0], np.empty((1, self._objectives)), []
        for genome in genomes:
            decode(self._tables, self._anchors, books, genome[None], point)
            plans.append(Assignment(books.option.copy(), books.node.copy(), books.device.copy()))
        return plans
