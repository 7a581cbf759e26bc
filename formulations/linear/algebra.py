"""Vectors of linear expressions, so that a model is stated in whole arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from formulations.problem import Flags, Floats, Ints, ragged, starts
from formulations.valuation import totals


@dataclass(frozen=True)
class Linear:
    """Expression `i` is `constant[i]`, plus `coefficient` × `column` over the terms whose `row` is `i`."""

    constant: Floats
    row: Ints
    column: Ints
    coefficient: Floats

    __array_ufunc__ = None  # so that `array * linear` comes here

    @staticmethod
    def of(constant: ArrayLike) -> "Linear":
        return Linear(np.asarray(constant, float), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))

    @staticmethod
    def stack(*vectors: "Linear") -> "Linear":
        first = starts([len(vector) for vector in vectors])
        return Linear(
            np.concatenate([vector.constant for vector in vectors]),
            np.concatenate([vector.row + offset for vector, offset in zip(vectors, first, strict=False)]),
            np.concatenate([vector.column for vector in vectors]),
            np.concatenate([vector.coefficient for vector in vectors]),
        )

    def __len__(self) -> int:
        return len(self.constant)

    def __getitem__(self, rows: Ints | Flags) -> "Linear":
        chosen = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64, copy=False)
        order, start = self._by_row
        row, at = ragged(start, chosen)
        return Linear(self.constant[chosen], row, self.column[order[at]], self.coefficient[order[at]])

    def __add__(self, other: "Linear | ArrayLike") -> "Linear":
        if not isinstance(other, Linear):
            return Linear(self.constant + np.asarray(other, float), self.row, self.column, self.coefficient)
        return Linear(
            self.constant + other.constant,
            np.concatenate((self.row, other.row)),
            np.concatenate((self.column, other.column)),
            np.concatenate((self.coefficient, other.coefficient)),
        )

    def __mul__(self, factor: ArrayLike) -> "Linear":
        factors = np.broadcast_to(np.asarray(factor, float), len(self))
        coefficient = self.coefficient * factors[self.row]
        kept = coefficient != 0
        return Linear(self.constant * factors, self.row[kept], self.column[kept], coefficient[kept])

    def __sub__(self, other: "Linear | ArrayLike") -> "Linear":
        return self + (other * -1 if isinstance(other, Linear) else -np.asarray(other, float))

    def __rsub__(self, other: ArrayLike) -> "Linear":
        return self * -1 + other

    __radd__ = __add__
    __rmul__ = __mul__

    def into(self, cell: Ints, count: int) -> "Linear":
        """`count` sums: expression `i` is added to sum `cell[i]`."""
        return Linear(totals(cell, self.constant, count), cell[self.row], self.column, self.coefficient)

    def total(self) -> "Linear":
        return self.into(np.zeros(len(self), np.int64), 1)

    def merged(self) -> "Linear":
        """The same, with one term for each row and column, in that order."""
        stride = self.column.max(initial=0) + 1
        pairs, pair = np.unique(self.row * stride + self.column, return_inverse=True)
        coefficient = totals(pair, self.coefficient, len(pairs))
        row, column = np.divmod(pairs[coefficient != 0], stride)
        return Linear(self.constant, row, column, coefficient[coefficient != 0])

    def at(self, values: Floats) -> Floats:
        return self.constant + totals(self.row, self.coefficient * values[self.column], len(self))

    def extremes(self, upper: Floats) -> tuple[Floats, Floats]:
        """The least and the most that each can be, with every column between 0 and its `upper`."""
        reach = self.coefficient * upper[self.column]
        below, above = (totals(self.row, side(reach, 0.0), len(self)) for side in (np.minimum, np.maximum))
        return self.constant + below, self.constant + above

    def largest_coefficients(self) -> Floats:
        return maxima(self.row, np.abs(self.coefficient), len(self))

    @property
    def start(self) -> Ints:
        """Where each row's terms start, once `merged`."""
        return self._by_row[1]

    @cached_property
    def _by_row(self) -> tuple[Ints, Ints]:
        return np.argsort(self.row, kind="stable"), starts(np.bincount(self.row, minlength=len(self)))


def maxima(index: Ints, amounts: Floats | Ints, length: int) -> Floats:
    """The largest of 0 and the amounts at each index."""
    largest = np.zeros(length)
    np.maximum.at(largest, index, np.asarray(amounts, float))
    return largest
