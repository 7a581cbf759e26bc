"""A linear program that HiGHS solves, and whose bound is worked out here from the duals, so that it is a proof."""

import math
from collections.abc import Callable

import highspy
import numpy as np

from formulations.problem import Floats, Ints, starts
from formulations.valuation import totals


class Program:
    """Every column runs from 0 to a finite upper bound."""

    def __init__(self) -> None:
        self.upper, self.row_lower, self.row_upper = np.zeros(0), np.zeros(0), np.zeros(0)
        self._terms: list[tuple[Ints, Ints, Floats]] = []
        self._highs: highspy.Highs | None = None
        self.dual = np.zeros(0)

    def columns(self, upper: Floats) -> Ints:
        self.upper = np.concatenate((self.upper, upper))
        return np.arange(len(self.upper) - len(upper), len(self.upper))

    def rows(self, upper: Floats, equal: bool = False) -> Ints:
        self.row_upper = np.concatenate((self.row_upper, upper.ravel()))
        self.row_lower = np.concatenate((self.row_lower, upper.ravel() if equal else np.full(upper.size, -math.inf)))
        return np.arange(len(self.row_upper) - upper.size, len(self.row_upper)).reshape(upper.shape)

    def add(self, row: Ints, column: Ints, amount: Floats | float) -> None:
        row, column, amounts = (array.ravel() for array in np.broadcast_arrays(row, column, amount))
        self._terms.append((row[amounts != 0], column[amounts != 0], amounts[amounts != 0].astype(float)))

    def set_upper(self, rows: Ints, upper: Floats) -> None:
        self.row_upper[rows] = upper
        self._solver().changeRowsBounds(len(rows), rows.astype(np.int32), self.row_lower[rows], upper)

    def least(self, cost: Floats, seconds: float, iterations: int, unwanted: Callable[[], bool]) -> float:
        """A lower bound, which is the optimum unless a limit is reached first."""
        highs = self._solver()
        scale = float(np.median(np.abs(cost[cost != 0]))) if cost.any() else 1.0
        highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost / scale)
        highs.setOptionValue("time_limit", highs.getRunTime() + seconds)
        highs.setOptionValue("simplex_iteration_limit", iterations)
        highs.cbSimplexInterrupt.clear()
        highs.cbSimplexInterrupt.subscribe(lambda event: event.interrupt(unwanted()))
        highs.run()
        solution = highs.getSolution()
        self.iterations = highs.getInfo().simplex_iteration_count
        dual = (
            np.nan_to_num(np.array(solution.row_dual)) * scale if solution.dual_valid else np.zeros(len(self.row_upper))
        )
        self.dual = dual = np.where(np.isfinite(np.where(dual > 0, self.row_lower, self.row_upper)), dual, 0.0)
        row, column, amount = self._terms[0]
        reduced = cost - totals(column, amount * dual[row], len(cost))
        terms = np.concatenate((dual * np.where(dual != 0, self.row_upper, 0), np.minimum(reduced, 0) * self.upper))
        return float(terms.sum() - 1e-13 * np.abs(terms).sum())

    def _solver(self) -> highspy.Highs:
        if self._highs is None:
            row, column, amount = map(np.concatenate, zip(*self._terms, strict=True))
            cells, cell = np.unique(column * len(self.row_upper) + row, return_inverse=True)
            (column, row), amount = np.divmod(cells, len(self.row_upper)), totals(cell, amount, len(cells))
            self._terms = [(row, column, amount)]
            self._highs = highspy.Highs()
            self._highs.setOptionValue("output_flag", False)
            self._highs.setOptionValue("presolve", "off")  # or a solve that is cut short has no duals
            model = highspy.HighsLp()
            model.num_col_, model.num_row_ = len(self.upper), len(self.row_upper)
            model.col_cost_ = model.col_lower_ = np.zeros(len(self.upper))
            model.col_upper_, model.row_lower_, model.row_upper_ = self.upper, self.row_lower, self.row_upper
            model.a_matrix_.start_ = starts(np.bincount(column, minlength=len(self.upper)))
            model.a_matrix_.index_, model.a_matrix_.value_ = row, amount
            self._highs.passModel(model)
        return self._highs
