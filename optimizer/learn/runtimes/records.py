"""History with the nonsense taken out, as columns in order of ending."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from instances.errors import counted
from instances.limits import MAX_NUMBER
from optimizer.learn.history import Finished
from optimizer.learn.runtimes.curves import LONGEST, SHORTEST, Floats, Integers
from optimizer.learn.runtimes.kinds import GROUPINGS, Kind, coded, groups_of, kinds_of

REPEATED = "that came twice"

_DAY = 86_400
_LONG_GAP = 14 * _DAY


@dataclass(frozen=True)
class Records:
    """`kind` indexes `kinds`, and `group` (a column for each grouping) `groups`. `logs` are of seconds at speed 1.

    `known` is how many of the jobs had ended when each began: all that could be known of it in time.
    """

    jobs: Sequence[Finished]
    kinds: Sequence[Kind]
    kind: Integers
    groups: Sequence[str]
    group: Integers
    logs: Floats
    known: Integers
    cut_short: NDArray[np.bool_]

    @classmethod
    def of(cls, jobs: Sequence[Finished]) -> "Records":
        """They must be sound, and in order of ending."""
        kinds, kind = kinds_of(jobs)
        groups, group = coded(groups_of(kinds))
        seconds, ended, speed, cut_short = np.array([job[-4:] for job in jobs], float).reshape(-1, 4).T
        logs = np.log(np.maximum(seconds * speed, SHORTEST))
        known = np.minimum(np.searchsorted(ended, ended - seconds, "right"), np.arange(len(jobs)))
        return cls(jobs, kinds, kind, groups, group.reshape(len(GROUPINGS), -1).T[kind], logs, known, cut_short > 0)

    @property
    def gpus(self) -> Floats:
        return np.array([kind.gpus for kind in self.kinds], float)[self.kind]


def fault_of(job: Finished) -> str | None:
    """Why nothing can be learned from it. The comparisons are written so that NaN fails them."""
    if not job.seconds > 0:
        return "with no run time above 0"
    if not 0.001 <= job.speed <= MAX_NUMBER:
        return "with an impossible speed"
    if not job.seconds <= LONGEST:
        return "said to have run for over a year"
    if not abs(job.ended) <= MAX_NUMBER:
        return "with no time of ending"
    if not (1 <= job.replicas <= MAX_NUMBER and 0 <= job.gpus * job.replicas <= MAX_NUMBER):
        return "with an impossible size"
    return None


def identity_of(job: Finished) -> tuple[object, ...]:
    """Names are used again, but not by runs that end at the same moment."""
    return job.name, job.user, job.queue, job.ended


def cleaned(history: Iterable[Finished], most: int) -> tuple[list[Finished], list[str]]:
    """The newest `most` of the sound jobs, each once, and notes on the rest."""
    sound: dict[tuple[object, ...], Finished] = {}
    faults = Counter[str]()
    for job in history:
        if fault := fault_of(job):
            faults[fault] += 1
        elif (identity := identity_of(job)) in sound:
            faults[REPEATED] += 1
        else:
            sound[identity] = job
    jobs = sorted(sound.values(), key=lambda job: (job.ended, job.name))[-most:]
    notes = left_out(faults)
    if len(sound) > most:
        notes.append(f"Learned from the newest {most:,} of {len(sound):,} jobs.")
    return jobs, notes + _gaps(jobs)


def left_out(faults: Counter[str]) -> list[str]:
    return [f"Left out {counted(count, 'job')} {fault}." for fault, count in sorted(faults.items())]


def _gaps(jobs: Sequence[Finished]) -> list[str]:
    """A gap is a long time in which no job ended, and none that ended later was running."""
    if len(jobs) < 2:
        return []
    ended, began = np.array([(job.ended, job.ended - job.seconds) for job in jobs]).T
    idle = np.minimum.accumulate(began[::-1])[::-1][1:] - ended[:-1]
    if idle[last := int(idle.argmax())] < _LONG_GAP:
        return []
    since = counted(len(idle) - last, "job")
    return [f"The history has a gap of {idle[last] / _DAY:,.0f} days, with {since} since: what is older may be stale."]
