"""Gradient boosting on the pinball loss. One set of trees serves all the levels of a curve.

A tree asks the same question all along each of its rows, so it is a few thresholds and a table, and numpy evaluates it
without a loop over jobs. Each is grown on a sample, so the cost of fitting hardly depends on the history's length.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optimizer.learn.runtimes.curves import LEVELS, Floats, Integers, level_of
from optimizer.learn.runtimes.features import Inputs

DEPTH = 4
TREES = 80
_BINS = 16
_ROWS, _COLUMNS = 2048, 20
_PADDED = 8  # figures in a leaf, since numpy copies rows of 32 bytes fastest
_AT_ONCE = 256  # jobs, so that their leaves fit in the cache
_RATE = 0.1
_PRIOR = 100  # a leaf with this many jobs moves half as far as they ask
_LED_BY = (3, 5, 2, 4, 3, 5, 1)  # the level that chooses each tree's questions, in turn


class Forest(NamedTuple):
    """By tree and depth: the feature `asked` about, and its threshold. `leaves` are by tree, leaf and level."""

    asked: Integers
    thresholds: Floats
    leaves: Floats

    def curves(self, inputs: Inputs) -> Floats:
        moves = np.empty_like(inputs.start)
        leaves = np.zeros((len(self.leaves) << DEPTH, _PADDED), np.float32)
        leaves[:, : len(LEVELS)] = self.leaves.reshape(-1, len(LEVELS))
        first_leaf = np.arange(len(self.leaves))[:, None] << DEPTH
        for first in range(0, len(moves), _AT_ONCE):
            jobs = slice(first, first + _AT_ONCE)
            leaf = _leaf(inputs.features[:, jobs], self.asked, self.thresholds)
            moves[jobs] = leaves.take(first_leaf + leaf, axis=0).sum(axis=0)[:, : len(LEVELS)]
        return np.sort(inputs.start + inputs.spread * moves)


def boosted(inputs: Inputs, logs: Floats, cut_short: NDArray[np.bool_]) -> Forest:
    """The same data give the same forest."""
    random = np.random.default_rng(0)
    columns = inputs.features
    edges = np.quantile(columns[:, :: 1 + len(logs) // _ROWS], np.arange(1, _BINS) / _BINS, axis=1).T.astype(np.float32)
    bins = np.zeros(columns.shape, np.uint8)
    for edge in edges.T:
        bins += columns > edge[:, None]
    curves, trees = inputs.start.copy(), []
    for tree in range(TREES):
        rows = random.choice(len(logs), min(_ROWS, len(logs) // 2), replace=False)
        tried = random.choice(len(columns), _COLUMNS, replace=False)
        pulls = _pulls(curves[rows], logs[rows], cut_short[rows])
        which, cuts = _questions(bins[tried].take(rows, axis=1), pulls[:, _LED_BY[tree % len(_LED_BY)]])
        asked = tried[which]
        thresholds = edges[asked, cuts].astype(float)
        leaf = _leaf(columns, asked, thresholds)
        leaves = _leaves(leaf[rows], pulls)
        curves += inputs.spread * leaves.take(leaf, axis=0)
        trees.append((asked, thresholds, leaves))
    return Forest(*map(np.array, zip(*trees, strict=True)))


def _leaf(columns: NDArray[np.float32], asked: Integers, thresholds: Floats) -> NDArray[np.uint8]:
    """Each job's, in one tree or in each of several."""
    answers = (columns[asked] > thresholds.astype(np.float32)[..., None]).view(np.uint8)
    leaf = answers[..., 0, :]
    for depth in range(1, DEPTH):
        leaf = 2 * leaf + answers[..., depth, :]
    return leaf


def _pulls(curves: Floats, logs: Floats, cut_short: NDArray[np.bool_]) -> Floats:
    """The loss's downhill slope, by job and level."""
    below = (logs[:, None] < curves).astype(float)
    if cut_short.any():  # its end is unknown, so it counts by the chance that the curve itself gives that end
        reached = np.minimum(level_of(np.sort(curves[cut_short]), logs[cut_short]), LEVELS[-1])[:, None]
        below[cut_short] = np.maximum(LEVELS - reached, 0) / (1 - reached)
    return LEVELS - below


def _questions(bins: NDArray[np.uint8], pulls: Floats) -> tuple[list[int], list[int]]:
    """For each depth: the row of `bins`, and the last bin on the left, that best part the pulls in all leaves."""
    tried, rows = bins.shape
    cells, weights = bins + _BINS * np.arange(tried)[:, None], np.tile(pulls, tried)
    leaf, which, cuts = np.zeros(rows, np.intp), [], []
    for depth in range(DEPTH):
        index, size = (cells + leaf * (tried * _BINS)).ravel(), (tried * _BINS) << depth
        sums, counts = (np.bincount(index, each, size).reshape(-1, tried, _BINS).cumsum(2) for each in (weights, None))
        left = sums**2 / (counts + _PRIOR)
        right = (sums[..., -1:] - sums) ** 2 / (counts[..., -1:] - counts + _PRIOR)
        row, cut = divmod(int((left + right).sum(axis=0)[:, :-1].argmax()), _BINS - 1)
        leaf = 2 * leaf + (bins[row] > cut)
        which.append(row)
        cuts.append(cut)
    return which, cuts


def _leaves(leaf: NDArray[np.uint8], pulls: Floats) -> Floats:
    """A damped Newton step, as if the errors were logistic."""
    sums = np.column_stack([np.bincount(leaf, each, 1 << DEPTH) for each in pulls.T])
    counts = np.bincount(leaf, minlength=1 << DEPTH)[:, None]
    return (_RATE * sums / (counts + _PRIOR) / (LEVELS * (1 - LEVELS))).round(5)
