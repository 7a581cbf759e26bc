"""From summaries to the curves of the plain methods, and to what the trees see."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optimizer.learn.runtimes.curves import HIGH, LOGITS, LOW, MEDIAN, Floats, Integers
from optimizer.learn.runtimes.kinds import ALL, GROUPINGS, KIND, PROGRAM, QUEUE, USER, USER_AND_SIZE
from optimizer.learn.runtimes.recent import COUNT, CURVE, LAST, LATELY, SEEN

PLAIN_METHODS = {  # from the simplest; each lists its groupings from the widest
    "global": (ALL,),
    "user": (ALL, QUEUE, USER),
    "kind": (ALL, QUEUE, USER, USER_AND_SIZE, PROGRAM, KIND),
}
_PER_GROUPING = 8
FEATURES = _PER_GROUPING * len(GROUPINGS) + 2
ENOUGH = 5
_TYPICAL_LOG = 7.0


class Inputs(NamedTuple):
    """`features` has a column for each job; the others have a row.

    Trees move the `start` curve in units of `spread`, so they are as exact for regular jobs as those jobs' history is.
    """

    features: NDArray[np.float32]
    start: Floats
    spread: Floats

    def only(self, jobs: Integers) -> "Inputs":
        return Inputs(self.features.take(jobs, axis=1), self.start[jobs], self.spread[jobs])


def plain_curves(summaries: Floats, method: str) -> Floats:
    return summaries[np.arange(len(summaries)), narrowest(summaries, method), CURVE]


def narrowest(summaries: Floats, method: str) -> Integers:
    """Of the method's groupings, that in which each job has enough others. The trees start from those of `kind`."""
    jobs, chosen = np.arange(len(summaries)), np.full(len(summaries), ALL)
    curves = summaries[:, :, CURVE]
    widths = curves[:, :, HIGH] - curves[:, :, LOW]
    for grouping in PLAIN_METHODS.get(method, PLAIN_METHODS["kind"]):
        better = summaries[:, grouping, COUNT] >= ENOUGH
        if grouping == PROGRAM:  # a name such as `job` is everyone's, and says less than the user does
            better &= (chosen < USER) | (widths[:, PROGRAM] < widths[jobs, chosen])
        chosen[better] = grouping
    return chosen


def inputs_of(summaries: Floats, gpus: Floats, seen: Integers | int) -> Inputs:
    """Each feature is of the order of 1, and 0 for a group that has no jobs. Times count from the kind's median."""
    plain = plain_curves(summaries, "kind")
    anchor = plain[:, MEDIAN]
    figures = np.ascontiguousarray(summaries.transpose(2, 1, 0), np.float32)
    count, curve = figures[COUNT], figures[CURVE]
    times = np.stack([figures[LAST], figures[LATELY], curve[LOW], curve[MEDIAN], curve[HIGH]])
    age = np.maximum(np.asarray(seen, np.float32) - figures[SEEN], 1)
    rest = np.stack([np.log1p(count) / 2 - 1, np.log(curve[HIGH] - curve[LOW] + 0.1) / 2, np.log(age) / 4 - 1])
    grouped = np.concatenate([(times - anchor.astype(np.float32)) / 2, rest]) * (count > 0)
    own = np.stack([np.log1p(gpus) - 1, (anchor - _TYPICAL_LOG) / 2]).astype(np.float32)
    spread = np.minimum(0.1 + (plain[:, HIGH] - plain[:, LOW]) / 2, 1.0)[:, None]
    smooth = anchor[:, None] + 0.6 * spread * LOGITS  # a few jobs give a ragged curve, so it starts halfway to this
    return Inputs(np.concatenate([grouped.reshape(FEATURES - 2, len(anchor)), own]), (plain + smooth) / 2, spread)
