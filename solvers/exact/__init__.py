"""Proved optima, from CP-SAT or from any solver that PuLP knows."""

from solvers.exact.lexicographic import improve_exactly, solve_exactly

__all__ = ["improve_exactly", "solve_exactly"]
