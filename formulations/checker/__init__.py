"""Is a plan valid, and what are its figures? Worked out from the instance, never from the lowered arrays."""

from formulations.checker.faults import InvalidPlanError
from formulations.checker.figures import Figures, evaluate
from formulations.checker.fronts import check_front
from formulations.checker.statements import Verdict, check

__all__ = ["Figures", "InvalidPlanError", "Verdict", "check", "check_front", "evaluate"]
