"""Run times, learned from jobs that have ended."""

from optimizer.learn.runtimes.documents import load_model, to_model
from optimizer.learn.runtimes.fitting import fit
from optimizer.learn.runtimes.learner import Learner
from optimizer.learn.runtimes.model import Estimates, RuntimeModel

__all__ = ["Estimates", "Learner", "RuntimeModel", "fit", "load_model", "to_model"]
