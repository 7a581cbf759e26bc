"""What every back end is asked, and how it answers."""

import math
import threading
from collections.abc import Callable
from typing import NamedTuple

from formulations.linear import Program
from formulations.problem import Floats


class Attempt(NamedTuple):
    """A back end minimises `program`, reports as it goes, and returns the units of work that it used."""

    program: Program
    hint: Floats  # a solution
    tolerance: float  # a difference in the objective that is not worth finding
    deadline: float
    work: float | None
    threads: int
    seed: int
    abandoned: threading.Event
    found: Callable[[Floats], None]
    proved: Callable[[float], None]  # a bound, already widened for the back end's own roundings
    solvable: bool = True  # if not, `hint` is only a guess, and an infinite bound says that there is no solution
    most: float = math.inf  # what the rows are known to hold the objective to


class BackendError(RuntimeError):
    """The back end is missing, or rejects a model that is known to have a solution."""
