"""Columns, rows, and the two devices that make everything else linear: an indicator and a maximum."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from formulations.linear.algebra import Linear, maxima
from formulations.problem import Flags, Floats, Ints

DIGIT = 2**12  # Within the usual tolerances, a solver tells whole numbers of this size apart.


class Block(NamedTuple):
    """Neighbouring columns or rows of one meaning."""

    name: str
    length: int


class Program(NamedTuple):
    """Minimise `objective`, with each column from 0 to `upper`, and each row at most 0, or 0 if `equal`."""

    upper: Floats
    integer: Flags
    rows: Linear
    equal: Flags
    objective: Linear
    column_blocks: list[Block]
    row_blocks: list[Block]

    def scaled(self) -> "Program":
        """The same, with no coefficient of a row so large that a floating-point solver would stumble over it."""
        halvings = np.ceil(np.log2(np.maximum(self.rows.largest_coefficients() / DIGIT, 1.0)))
        return self._replace(rows=self.rows * 0.5**halvings)


class Builder:
    """A program in the making. A column that follows from earlier ones comes with the rule by which it does."""

    def __init__(self, careful: bool = False) -> None:
        self.upper = np.zeros(0)
        self._integer = np.zeros(0, bool)
        self._careful = careful
        self._rules: list[tuple[Ints, Callable[[Floats], ArrayLike]]] = []
        self._column_blocks: list[Block] = []
        self._row_blocks: list[tuple[str, Linear, bool]] = []

    def columns(
        self, name: str, upper: Floats | Ints, rule: Callable[[Floats], ArrayLike] | None = None, integer: bool = True
    ) -> Linear:
        """One expression for each of `upper`: a new column, or plain 0 where it could be nothing else."""
        row = np.flatnonzero(upper > 0)
        column = len(self.upper) + np.arange(len(row))
        self.upper = np.concatenate((self.upper, upper[row]))
        self._integer = np.concatenate((self._integer, np.full(len(row), integer)))
        self._column_blocks.append(Block(name, len(row)))
        if rule:
            self._rules.append((column, lambda values: np.asarray(rule(values))[row]))
        return Linear(np.zeros(len(upper)), row, column, np.ones(len(row)))

    def at_most_zero(self, name: str, rows: Linear) -> None:
        if len(rows):
            rows = rows.merged()
            self._row_blocks.append((name, rows[self.most(rows) > 0], False))

    def zero(self, name: str, rows: Linear) -> None:
        rows = rows.merged()
        self._row_blocks.append((name, rows[np.any(rows.extremes(self.upper), axis=0)], True))

    def whole_at_most_zero(self, name: str, rows: Linear) -> None:
        """For rows of whole numbers. A careful builder also states them digit by digit, where no tolerance helps."""
        self.at_most_zero(name, rows)
        if not self._careful:
            return
        rows = rows.merged()
        rows = rows[(rows.largest_coefficients() > DIGIT) & (self.most(rows) > 0)]
        if len(rows):
            high = Linear(rows.constant // DIGIT, rows.row, rows.column, rows.coefficient // DIGIT)
            low = (rows - high * DIGIT).merged()
            carry = self.columns(
                "carry", np.ceil(self.most(low) / DIGIT), lambda values: np.ceil(low.at(values) / DIGIT)
            )
            self.at_most_zero(name, low - carry * DIGIT)
            self.whole_at_most_zero(name, high + carry)

    def most(self, expressions: Linear) -> Floats:
        return expressions.extremes(self.upper)[1]

    def positive(
        self, name: str, whole: Linear, most: ArrayLike = np.inf, forced: ArrayLike = True, earned: ArrayLike = False
    ) -> Linear:
        """Flags for whether whole-numbered expressions are above 0. `most` is a bound on them known from elsewhere.

        A `forced` flag must be 1 if its expression is above 0, and an `earned` flag may be 1 only then. A side that the
        solver gains nothing by breaking is best left out.
        """
        low, high = whole.extremes(self.upper)
        high = np.minimum(high, most)
        undecided = (low <= 0) & (high > 0)
        flag = self.columns(name, undecided.astype(float), lambda values: whole.at(values) > 0.5)
        for wanted, rows in ((forced, whole - flag * high), (earned, flag * (1 - low) + low - whole)):
            if (stated := undecided & np.asarray(wanted)).any():
                self.at_most_zero(name, rows[stated])
        return flag + (low > 0)

    def largest(
        self, name: str, members: Linear, group: Ints, count: int, most: ArrayLike = np.inf, integer: bool = True
    ) -> Linear:
        """For each group, at least 0 and each of its members: the largest of them, wherever less is better."""
        low, high = members.extremes(self.upper)
        floor = maxima(group, low, count)
        above = members - floor[group]
        reach = maxima(group, np.minimum(high, most) - floor[group], count)
        extra = self.columns(name, reach, lambda values: maxima(group, above.at(values), count), integer)
        self.at_most_zero(name, (above - extra[group])[reach[group] > 0])
        return extra + floor

    def surplus(self, name: str, expressions: Linear, most: ArrayLike = np.inf, integer: bool = True) -> Linear:
        """max(0, each expression), wherever less is better."""
        return self.largest(name, expressions, np.arange(len(expressions)), len(expressions), most, integer)

    def complete(self, values: Floats) -> Floats:
        """Fill in the columns that follow from the others."""
        for column, rule in self._rules:
            values[column] = rule(values)
        return values

    def program(self, objective: Linear, more: dict[str, Linear]) -> Program:
        """All that was stated, and `more` rows that are at most 0."""
        blocks = [*self._row_blocks, *((name, rows.merged(), False) for name, rows in more.items())]
        return Program(
            self.upper,
            self._integer,
            Linear.stack(*(rows for _, rows, _ in blocks)),
            np.concatenate([np.full(len(rows), equal) for _, rows, equal in blocks]),
            objective.merged(),
            self._column_blocks,
            [Block(name, len(rows)) for name, rows, _ in blocks],
        )
