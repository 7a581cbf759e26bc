"""Grouping the equal rows of a table, several times faster than `numpy.unique(axis=0)` does."""

import numpy as np

from formulations.problem import Ints


def distinct_rows(table: np.ndarray) -> tuple[np.ndarray, Ints]:
    """The distinct rows, and which of them each row is."""
    order = np.lexsort(table.T)
    ordered = table[order]
    new = np.ones(len(table), bool)
    new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    index = np.empty(len(table), np.int64)
    index[order] = np.cumsum(new) - 1
    return ordered[new], index


def groups(*columns: np.ndarray) -> tuple[Ints, Ints]:
    """Numbers the distinct rows, sorted by these columns in turn: each group's first row, and each row's group."""
    order = np.lexsort(columns[::-1])
    opens = np.zeros(len(order), bool)
    opens[:1] = True
    for column in columns:
        ordered = column[order]
        opens[1:] |= ordered[1:] != ordered[:-1]
    group = np.empty(len(order), np.int64)
    group[order] = np.cumsum(opens) - 1
    return order[opens], group


def rounded_down(amounts: Ints, digits: int) -> Ints:
    """To that many binary digits, so that amounts which are close become equal."""
    dropped = np.maximum(np.frexp(amounts)[1].astype(np.int64) - digits, 0)
    return amounts >> dropped << dropped


def fingerprints(keys: Ints, salt: int = 0) -> Ints:
    """Spreads integers over 64 bits, so that the wrapping sum of several stands for them as a set."""
    mixed = (keys.astype(np.int64) + (2 * salt + 1) * 0x632BE59B) * 0x2545F4914F6CDD1D
    mixed = (mixed ^ (mixed >> 31)) * 0x5851F42D4C957F2D
    return mixed ^ (mixed >> 29)
