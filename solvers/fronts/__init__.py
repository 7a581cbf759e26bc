"""Pareto fronts: the archive that their solvers share, and the solvers that need no evolution."""
