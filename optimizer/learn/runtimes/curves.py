"""A run time's distribution, as a curve: its logarithm at each of `LEVELS`.

A curve is straight between them, and beyond them, against the level's logit. So its tail is a power law: the longer a
job has run, the longer it is expected to go on.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

LEVELS = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])
LOW, MEDIAN, HIGH = 1, 3, 5
SHORTEST, LONGEST = 1.0, 366 * 86_400.0

LOGITS = np.log(LEVELS / (1 - LEVELS))
_LEAST_RISE = 1e-3
_SUREST = 30.0  # a logit past which a float no longer tells the level from 1
_OVERDUE_SLOPE = 0.8  # a job that has outlived its curve has an even chance to go on for 74% longer
_MOST_WIDENING = np.log(2)


def at_level(curves: Floats, level: float) -> Floats:
    return _at_logits(curves, np.full(len(curves), np.log(level / (1 - level))))


def level_of(curves: Floats, logs: Floats) -> Floats:
    return 1 / (1 + np.exp(-_logits_of(curves, logs)))


def stretched(curves: Floats, factor: float) -> Floats:
    """With all that is above the median that many times as far from it, but no time more than doubled."""
    return curves + np.clip((factor - 1) * (curves - curves[:, MEDIAN, None]), 0, _MOST_WIDENING)


def having_run(curves: Floats, logs: Floats, level: float, most: float) -> Floats:
    """That level of the whole time, among the runs that last longer than `logs`. Only an overdue one passes `most`."""
    reached = _logits_of(curves, logs)
    logits = np.log((np.exp(reached) + level) / (1 - level))
    overdue = logs + _OVERDUE_SLOPE * (logits - reached)
    return np.where(reached > LOGITS[-1], overdue, np.clip(_at_logits(curves, logits), logs, np.maximum(most, overdue)))


def pinball(errors: Floats, level: float | Floats) -> Floats:
    """The loss that a quantile minimises. `errors` are the truth less the prediction."""
    return np.maximum(level * errors, (level - 1) * errors)


def _slopes(curves: Floats) -> Floats:
    return np.maximum(np.diff(curves), _LEAST_RISE) / np.diff(LOGITS)


def _at_logits(curves: Floats, logits: Floats) -> Floats:
    rows, piece = np.arange(len(curves)), np.searchsorted(LOGITS[1:-1], logits, "right")
    return curves[rows, piece] + _slopes(curves)[rows, piece] * (logits - LOGITS[piece])


def _logits_of(curves: Floats, logs: Floats) -> Floats:
    rows, piece = np.arange(len(curves)), (curves[:, 1:-1] < logs[:, None]).sum(axis=1)
    return np.clip(LOGITS[piece] + (logs - curves[rows, piece]) / _slopes(curves)[rows, piece], -_SUREST, _SUREST)
