"""Learning a policy by reinforcement: direct policy search, with replay as the environment."""

from optimizer.learn.tuning.results import Progress, Tuning
from optimizer.learn.tuning.tuner import tune

__all__ = ["Progress", "Tuning", "tune"]
