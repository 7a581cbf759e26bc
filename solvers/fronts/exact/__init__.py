"""The complete front, by epsilon-constraint on the linear model."""

from solvers.fronts.exact.tracing import trace_front, worth_trying

__all__ = ["trace_front", "worth_trying"]
