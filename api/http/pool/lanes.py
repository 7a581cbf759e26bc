"""One kind of work: its own workers, and the queue for them."""

import math
import weakref
from dataclasses import dataclass, field

from api.http.pool.jobs import Job
from api.http.pool.worker import Worker

_LONGEST_RETRY = 300.0


@dataclass(eq=False)
class Place:
    """Room in a queue, held until it is used or dropped."""

    size: int


@dataclass
class Lane:
    most: int  # workers
    wanted: int  # it grows to `most` as work comes, and stays there
    primed: int  # workers that keep their exact solvers loaded from the start
    niceness: int
    length: int  # of the queue
    keeps_one_free: bool = True  # of work that can't be hurried
    workers: list[Worker] = field(default_factory=list)
    queue: list[Job] = field(default_factory=list)
    places: "weakref.WeakSet[Place]" = field(default_factory=weakref.WeakSet)

    @property
    def running(self) -> list[Job]:
        return [worker.job for worker in self.workers if worker.job]

    @property
    def full(self) -> bool:
        return len(self.running) + len(self.queue) + len(self.places) >= self.most + self.length

    @property
    def held_bytes(self) -> int:
        return sum(job.size for job in (*self.queue, *self.running)) + sum(place.size for place in self.places)

    def eligible(self) -> list[Job]:
        """The waiting jobs that may have a worker, the most urgent first."""
        room = max(self.most - self.keeps_one_free, 1) - sum(not job.yields for job in self.running)
        chosen = []
        for job in sorted(self.queue, key=lambda job: job.due):
            if job.yields or (room := room - 1) >= 0:
                chosen.append(job)
        return chosen

    def dispatch(self) -> None:
        """To the worker last used: it knows the cluster's nodes, and how long its chores take."""
        idle = sorted((each for each in self.workers if each.idle), key=lambda each: (each.last_used, each.primed))
        for job in self.eligible()[: len(idle)]:
            self.queue.remove(job)
            idle.pop().take(job)
        self.wanted = min(max(self.wanted, len(self.running) + len(self.eligible())), self.most)

    def hurry(self, now: float) -> int:
        """Makes room for the jobs that have waited their share, from those that have run the longest."""
        overdue = sum(job.due <= now for job in self.eligible() if job.yields or job.rescue)
        staying = [each for each in self.workers if each.job and not each.job.stopped]
        yielding = sorted((each for each in staying if each.job and each.job.yields), key=_taken)
        chosen = yielding[: max(overdue - (self.most - len(staying)), 0)]
        for worker in chosen:
            worker.stop(hurry=True)
        return len(chosen)

    def next_due(self, now: float) -> float:
        return min((job.due for job in self.queue if job.due > now), default=math.inf)

    def seconds_to_room(self, now: float) -> float:
        """Until a running job ends or is hurried. One with no deadline is taken to be half done."""
        ends = [min(job.deadline, job.stopped or math.inf) for job in self.running]
        ends = [
            end if end < math.inf else 2 * now - (job.taken or now) for end, job in zip(ends, self.running, strict=True)
        ]
        if any(job.yields for job in self.running):
            ends += [job.due for job in self.queue if job.yields]
        return min(max(min(ends, default=now) - now, 0), _LONGEST_RETRY)


def _taken(worker: Worker) -> float:
    return (worker.job and worker.job.taken) or 0.0


def lanes_for(cores: int, workers: int | None, length: int | None) -> dict[str, Lane]:
    """Every solve may use all the cores, so more workers buy shorter waits and not more work done."""
    most = workers or min(max(cores // 4, 4), 16)
    length = max(16, 4 * most) if length is None else length
    warm = min(most, max(2, most // 4))
    return {
        "epoch": Lane(most, wanted=warm, primed=warm, niceness=2, length=length),
        "background": Lane(most // 2 + 1, wanted=1, primed=1, niceness=10, length=length),
        "quick": Lane(max(2, most // 2), wanted=1, primed=0, niceness=4, length=max(64, length), keeps_one_free=False),
    }
