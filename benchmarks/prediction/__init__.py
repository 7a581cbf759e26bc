"""The contest between ways to predict run times, on the public traces."""

from benchmarks.prediction.section import SECTION

__all__ = ["SECTION"]
