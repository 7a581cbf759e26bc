"""Why a plan does what it does with a job, and what would change that."""

from optimizer.explain.answer import explain
from optimizer.explain.explanation import Explanation

__all__ = ["Explanation", "explain"]
