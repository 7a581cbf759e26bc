"""What would run a job that waits."""

from optimizer.explain.remedies.climbing import Remedies

__all__ = ["Remedies"]
