"""The contest between ways to predict run times, on the public traces."""

from benchmarks.prediction.section import SECTION
from benchmarks.prediction.speed import SPEED

__all__ = ["SECTION", "SPEED"]
