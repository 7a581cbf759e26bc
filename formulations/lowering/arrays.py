"""Small helpers for tables kept as columns."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formulations.problem import Flags, Floats, Ints, starts


def ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int64)


def floats(values: Iterable[float]) -> Floats:
    return np.fromiter(values, float)


def flags(values: Iterable[object]) -> Flags:
    return np.fromiter(values, bool)


def joined(pieces: Sequence[NDArray[Any]], dtype: type = np.int64) -> NDArray[Any]:
    return np.concatenate(pieces, dtype=dtype) if pieces else np.zeros(0, dtype)


def owner_starts(owner: Ints, owners: int) -> Ints:
    """The starts of a ragged list, given each element's owner."""
    return starts(np.bincount(owner, minlength=owners))


def reduced(operation: np.ufunc, values: NDArray[Any], start: Ints, empty: float) -> NDArray[Any]:
    """The operation over each item of a ragged list; `empty` for an item that owns nothing."""
    owns = start[1:] > start[:-1]
    result = np.full(len(owns), empty, values.dtype)
    result[owns] = operation.reduceat(values, start[:-1][owns])
    return result
