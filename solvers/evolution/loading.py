"""Loading what evolution needs, which takes a second or more and is no part of any time limit."""

import numpy as np

from formulations.problem import Problem
from solvers.budget import Budget
from solvers.evolution.nursery import Nursery
from solvers.evolution.on_pymoo import PymooGeneration


def load_kernels(sample: Problem) -> None:
    """Calls every compiled function once."""
    nursery = Nursery(sample, [sample.score, sample.score], np.ones((1, 2)), Budget(), "cpu")
    PymooGeneration(nursery, nursery.anchor([sample.fallback()] * 2), seed=0).advance()
