"""What keeps a saved model from ageing. It hears of no later job, so it can't know if the latest runs were a burst.

It takes a job to be either like its group's latest runs or like all of them, and predicts by the mixture of the two.
"""

import numpy as np

from optimizer.learn.runtimes.curves import LEVELS, Floats
from optimizer.learn.runtimes.recent import by_group, quantiles_of_runs
from optimizer.learn.runtimes.records import Records

SHARE = 0.4  # under half, so that where the two disagree altogether the median is a recent one

_RISING = 1e-8 * np.arange(len(LEVELS))[:, None]  # parts equal quantiles, so that each has one level
_TINY = 1e-12


def long_runs(records: Records, first: int) -> Floats:
    """For each of `records.groups`, the curve of all its runs among that many of the oldest jobs."""
    curves = np.zeros((len(records.groups), len(LEVELS)))
    for column in records.group.T:
        members = by_group(records, column)
        members = members[members < first]
        groups, starts, counts = np.unique(column[members], return_index=True, return_counts=True)
        logs = records.logs[members]
        curves[groups] = quantiles_of_runs(logs[np.lexsort((logs, column[members]))], starts, counts, LEVELS)
    return curves


def mixed(recent: Floats, long_run: Floats) -> Floats:
    """Chances are averaged, and not times: the upper quantile then allows for whichever of the two is the longer."""
    ours, theirs = (np.ascontiguousarray(curves.T) + _RISING for curves in (recent, long_run))
    levels = np.repeat(LEVELS[:, None], len(recent), axis=1)
    at_ours = levels + SHARE * (_interpolated(ours, theirs, levels) - levels)
    at_theirs = levels + (1 - SHARE) * (_interpolated(theirs, ours, levels) - levels)
    reached, logs = (np.sort(np.concatenate(both), axis=0) for both in ((at_ours, at_theirs), (ours, theirs)))
    return _interpolated(levels, reached, logs).T


def _interpolated(at: Floats, xs: Floats, ys: Floats) -> Floats:
    """As `np.interp`, in each column by itself."""
    width = xs.shape[1]
    below = (xs[1:-1, None] <= at).view(np.uint8).sum(axis=0, dtype=np.uint8) * np.intp(width) + np.arange(width)
    slopes = np.diff(ys, axis=0) / np.maximum(np.diff(xs, axis=0), _TINY)
    found = ys.take(below) + slopes.take(below) * (at - xs.take(below))
    return np.minimum(np.maximum(found, ys[0]), ys[-1])
