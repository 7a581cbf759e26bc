"""One job from arrival to end: its true progress, its checkpoints, and where its GPU time went."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from instances.fields import FOREVER
from instances.jobs import Job
from optimizer.replay.engine.room import Seat
from optimizer.replay.scene import JobState

MOST_FRUITLESS_STOPS = 1000  # in a row. Where the model admits a job, it expects fewer than 40.


def is_endless(job: Job, true_runtime: object) -> bool:
    return job.never_ends if true_runtime is None else true_runtime == FOREVER


@dataclass(slots=True, eq=False)
class Life:
    """The figures hold as of `settled`, and are brought up to date only when something happens to the job."""

    state: JobState
    given: Job  # as `state.job`, but never with a prediction
    true_runtime: Any
    inherited: bool = False  # it ran before the replay began
    states_remaining: bool = False
    seats: Sequence[Seat] = ()
    runtimes: tuple[float, float] = (math.inf, math.inf)  # stated and true, on its seats with no neighbours
    true_pace: float = math.inf
    true_done: float = 0.0
    saved: tuple[float, float] = (0.0, 0.0)  # `done`, stated and true, at the last checkpoint
    furthest: float = 0.0  # the most that `done` had reached when work was lost
    settled: float = 0.0
    stint: int = 0  # counts its changes of seats, to tell outdated events
    due: float = math.inf  # its true end, if nothing changes
    fruitless_stops: int = 0  # since it last saved any work

    gpus: float = 0.0  # held now
    price: float = 0.0  # a second, of its part of its nodes
    useful: float = 0.0  # GPU-seconds, as are the next three
    at_risk: float = 0.0  # the part of `useful` since the last checkpoint
    lost: float = 0.0
    overhead: float = 0.0
    seated: float = 0.0  # seconds
    cost: float = 0.0
    start: float | None = None
    end: float | None = None
    abandoned: float | None = None
    restarts: int = 0
    gpu_type: str | None = None

    @property
    def endless(self) -> bool:
        return is_endless(self.state.job, self.true_runtime)

    @property
    def gets_nowhere(self) -> bool:
        return self.fruitless_stops >= MOST_FRUITLESS_STOPS and not self.endless

    def settle(self, now: float, ready_at: Any) -> None:
        """`ready_at` is by node: time on one that still boots is the node's, not the job's."""
        since, self.settled = self.settled, now
        if not self.seats or now == since:
            return
        state, elapsed = self.state, now - since
        worked = max(0.0, now - state.works_from)
        self.seated += elapsed
        self.cost += self.price * elapsed
        if worked < elapsed:
            booting = sum(seat.gpus * max(0.0, min(now, float(ready_at[seat.node])) - since) for seat in self.seats)
            self.overhead += self.gpus * (elapsed - worked) - booting
        if worked:
            self._work(worked, state.since_checkpoint(now))
            state.works_from = now

    def checkpoint(self) -> None:
        self.saved, self.state.unsaved, self.at_risk = (self.state.done, self.true_done), 0.0, 0.0

    def save_and_stop(self) -> None:
        self.fruitless_stops = 0 if self.state.unsaved else self.fruitless_stops + 1
        self.checkpoint()

    def lose_unsaved_work(self) -> None:
        self.furthest = max(self.furthest, self.state.done)
        self.state.done, self.true_done = self.saved
        self.useful, self.lost = self.useful - self.at_risk, self.lost + self.at_risk
        self.fruitless_stops += 1
        self.checkpoint()

    def _work(self, seconds: float, unsaved: float) -> None:
        state, interval = self.state, self.state.job.checkpoint_interval
        if interval is not None and state.unsaved + seconds >= interval:
            self._advance(seconds - unsaved)
            self.checkpoint()
            self.fruitless_stops, seconds = 0, unsaved
        self._advance(seconds)
        state.unsaved = unsaved

    def _advance(self, seconds: float) -> None:
        self.state.done += seconds / self.state.pace if self.state.pace else 0.0
        self.true_done += seconds / self.true_pace if self.true_pace else 0.0
        self.useful += self.gpus * seconds
        self.at_risk += self.gpus * seconds
