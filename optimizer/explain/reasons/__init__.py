"""Why each waiting job waits. This runs inside every solve, and solves nothing itself."""

from optimizer.explain.reasons.backdrop import Backdrop
from optimizer.explain.reasons.codes import Code
from optimizer.explain.reasons.diagnosis import waiting_reasons

__all__ = ["Backdrop", "Code", "waiting_reasons"]
