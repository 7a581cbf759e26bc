"""Pareto fronts: finding one, choosing a plan from it, and turning that choice into a policy."""
