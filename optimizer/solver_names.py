"""Refuses a misspelt solver without loading any."""

from instances.errors import InputError, quote, suggestion
from solvers.names import SOLVERS


def check_solver(solver: str) -> None:
    if solver not in SOLVERS and not solver.startswith("milp:"):
        hint = suggestion(solver, SOLVERS) or f"; the solvers are {', '.join(SOLVERS)}"
        raise InputError(f"solver: unknown solver {quote(solver)}{hint}")
