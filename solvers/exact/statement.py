"""A program as a PuLP problem, in calls that mean the same to PuLP 3.3 and 4."""

import math

import numpy as np
import pulp

from formulations.problem import Floats
from solvers.exact.attempt import Attempt

SOLVER_TOLERANCE = 1e-5  # ten times what floating-point solvers usually ignore in an objective

_expression = getattr(pulp.LpAffineExpression, "from_list", pulp.LpAffineExpression)

_LARGEST_COST = 1e15  # solvers take 1e20 for infinity


class Statement:
    """The objective is magnified until the attempt's tolerance is well above the solver's own, and has no constant."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt, program = attempt, attempt.program.scaled()
        self._scale = 2.0 ** max(0, math.ceil(math.log2(SOLVER_TOLERANCE / attempt.tolerance)))
        while self._scale * np.abs(program.objective.coefficient).max(initial=0) > _LARGEST_COST:
            self._scale /= 2
        self.gap = max(attempt.tolerance * self._scale, SOLVER_TOLERANCE)
        self.problem = pulp.LpProblem("berth", pulp.LpMinimize)

        # PuLP 3 orders columns by name, and leaves out those that are in no row and not in the objective.
        self.variables = variables = [
            self.problem.add_variable(f"x{column:07}", 0, upper, pulp.LpInteger if integer else pulp.LpContinuous)
            for column, (upper, integer) in enumerate(zip(program.upper.tolist(), program.integer, strict=True))
        ]
        cost = np.zeros(len(variables))
        cost[program.objective.column] = program.objective.coefficient * self._scale
        self.problem.setObjective(_expression(list(zip(variables, cost.tolist(), strict=True))))

        rows = program.rows
        terms = list(
            zip([variables[column] for column in rows.column.tolist()], rows.coefficient.tolist(), strict=True)
        )
        start = rows.start.tolist()
        for row, (constant, equal) in enumerate(zip(rows.constant.tolist(), program.equal.tolist(), strict=True)):
            if own := terms[start[row] : start[row + 1]]:
                expression = _expression(own, constant)
                self.problem.addConstraint(expression == 0 if equal else expression <= 0)

    def proved(self, bound: float) -> None:
        """Reports the solver's bound, less the gap that it was allowed and as much again for its arithmetic."""
        constant = float(self._attempt.program.objective.constant[0])
        self._attempt.proved((bound - 2 * self.gap) / self._scale + constant)

    def value(self, values: Floats) -> float:
        objective = self._attempt.program.objective
        return float(objective.at(values)[0] - objective.constant[0]) * self._scale
