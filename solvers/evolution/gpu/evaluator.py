"""Evaluating a population on a GPU, and deciding whether to."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from formulations.problem import Assignment
from solvers.evolution.evaluator import CpuEvaluator
from solvers.evolution.generation import Array, on_host
from solvers.evolution.gpu import NoGpuError, find_cupy, gist
from solvers.evolution.gpu.kernels import compiled
from solvers.evolution.gpu.layout import BLOCKS, WARPS_PER_BLOCK, decoder_source, sizes_of, table_arguments
from solvers.evolution.tables import Anchors, Tables

POPULATION = 8192  # enough to keep a large card busy
_BYTES_A_GENE = 32  # that a generation takes on the device, `vary`'s random numbers included
# Starting CUDA and compiling take seconds, in which the CPU would have finished a shorter or smaller job.
_LEAST_SECONDS = 10.0
_LEAST_JOBS = 200


class GpuEvaluator:
    """Gives the points that `CpuEvaluator` does, bit for bit.

    `xp` is CuPy if a generation of that `population` fits on the card. If not it is NumPy, and genomes go in batches.
    """

    name = "gpu"

    def __init__(self, tables: Tables, population: int = POPULATION, blocks: int = BLOCKS) -> None:
        self._cupy = cupy = find_cupy()
        self._sizes = sizes = sizes_of(tables)
        self._objectives, arguments = tables.objectives, table_arguments(tables)
        try:
            self._decode = compiled(cupy, decoder_source(blocks), "decode")
            # Half for the warps' books, a quarter for genomes, and the rest for anchors and for others.
            free = _free_bytes(cupy) - sum(argument.nbytes for argument in arguments)
            resident = cupy.cuda.Device().attributes["MultiProcessorCount"] * blocks * WARPS_PER_BLOCK
        except Exception as error:  # CuPy's errors from the driver, the compiler and missing libraries share no base
            raise NoGpuError(f"CuPy cannot start the kernel ({gist(error)})") from error
        self._warps = min(resident, free // 2 // (8 * (sizes.book_ints + sizes.book_reals)))
        self._batch = free // 4 // (1 + sizes.jobs + 8 * tables.objectives)
        if self._warps < 1 or self._batch < 1:
            raise NoGpuError("the card has too little free memory for this problem")
        self.xp = cupy if population * (1 + sizes.jobs) * _BYTES_A_GENE <= free // 4 else np
        self._tables = [cupy.asarray(each) if isinstance(each, np.ndarray) else each for each in arguments]
        self._ints, self._reals = self._blank_books(0)

    def anchor(self, anchors: Anchors) -> None:
        ints, reals = _widened(anchors.ints, self._sizes.anchor_ints), _widened(anchors.reals, self._sizes.book_reals)
        movable = np.ascontiguousarray(anchors.movable, np.uint8)
        peers = (
            np.ascontiguousarray(each, np.int32) for each in (anchors.peer, anchors.peer_first, anchors.peer_count)
        )
        self._anchors = [np.int32(len(ints)), *map(self._cupy.asarray, (ints, reals, movable, *peers))]

    def evaluate(self, genomes: Array) -> Array:
        """The points are where the genomes are: on the device, or on the host."""
        if not isinstance(genomes, np.ndarray):
            return self._launch(genomes)
        points = [self._launch(batch).get() for batch in self._batches(genomes, self._batch)]
        return np.concatenate([np.empty((0, self._objectives)), *points])

    def assignments(self, genomes: Array) -> list[Assignment]:
        sizes, plans = self._sizes, []
        cuts = sizes.nodes_at - sizes.options_at, sizes.devices_at - sizes.options_at
        # With no more genomes than warps, each warp's books are left with its own.
        for batch in self._batches(on_host(genomes), min(self._warps, self._batch)):
            self._launch(batch)
            rows = self._ints[: len(batch), sizes.options_at : sizes.keys_at].get()
            plans += [Assignment(*np.split(row.copy(), cuts)) for row in rows]
        return plans

    def _batches(self, genomes: np.ndarray, size: int) -> Iterator[Array]:
        for first in range(0, len(genomes), size):
            yield self._cupy.asarray(genomes[first : first + size])

    def _launch(self, genomes: Array) -> Array:
        cupy, count = self._cupy, len(genomes)
        if genomes.shape[1:] != (1 + self._sizes.jobs,):
            raise ValueError(f"genomes: expected rows of {1 + self._sizes.jobs} bytes, not the shape {genomes.shape}")
        points, warps = cupy.empty((count, self._objectives), np.float64), min(count, self._warps)
        if warps > len(self._ints):
            self._ints, self._reals = self._blank_books(0)  # the card may not hold both the old and the new
            self._ints, self._reals = self._blank_books(warps)
        if count:
            books = np.int32(warps), self._ints, self._reals
            work = np.int32(count), cupy.ascontiguousarray(genomes, np.uint8), points, cupy.zeros(1, np.int32)
            blocks = -(-warps // WARPS_PER_BLOCK)
            self._decode((blocks,), (32 * WARPS_PER_BLOCK,), (*self._tables, *self._anchors, *books, *work))
        return points

    def _blank_books(self, warps: int) -> tuple[Array, Array]:
        empty, sizes = self._cupy.empty, self._sizes
        return empty((warps, sizes.book_ints), np.int64), empty((warps, sizes.book_reals), np.float64)


def _free_bytes(cupy: Any) -> int:
    return cupy.cuda.runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes()


def _widened(rows: np.ndarray, width: int) -> np.ndarray:
    return np.ascontiguousarray(np.pad(rows, ((0, 0), (0, width - rows.shape[1]))))


def choose_evaluator(
    tables: Tables, device: str, threads: int, seconds: float, population: int = POPULATION
) -> CpuEvaluator | GpuEvaluator:
    """`device` is "cpu", "gpu" or "auto". `population` is what a GPU would be given; the result's `name` says which."""
    if device == "gpu":
        return GpuEvaluator(tables, population)
    if device == "auto" and seconds >= _LEAST_SECONDS and len(tables.order) >= _LEAST_JOBS:
        try:
            return GpuEvaluator(tables, population)
        except NoGpuError:
            pass
    return CpuEvaluator(tables, threads)
