"""Non-dominated sorting on the device."""

from functools import cache
from typing import Any

import numpy as np

from solvers.evolution.gpu.kernels import compiled, source

TILE = 256
MOST_OBJECTIVES = 8


@cache
def ranking_source() -> str:
    return f"constexpr int TILE = {TILE}, MOST_OBJECTIVES = {MOST_OBJECTIVES};\n{source('ranking.cu')}"


def ranks(cupy: Any, points: Any) -> Any:
    """The front of each point, from 0. The points are all different, and in lexicographic order."""
    count, objectives = points.shape
    if objectives > MOST_OBJECTIVES:
        raise ValueError(f"the GPU ranks points of at most {MOST_OBJECTIVES} objectives, not {objectives}")
    rank_tile = compiled(cupy, ranking_source(), "rank_tile")
    columns, rank = cupy.ascontiguousarray(points.T), cupy.zeros(count, np.int32)
    tiles = -(-count // TILE)
    for tile in range(tiles):
        rank_tile((tiles - tile,), (TILE,), (columns, np.int32(count), np.int32(objectives), np.int32(tile), rank))
    return rank.astype(np.int64)
