"""What a replay found. Times are simulated seconds from its start, so the same replay gives the same bytes."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Outcome = Literal["done", "running", "waiting", "not_arrived", "abandoned"]
Ending = Literal["finished", "until", "stuck"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False, defer_build=True)


class JobResult(_Part):
    """`start` is its first start; it and `end` are None if that never happened."""

    name: str
    start: float | None
    end: float | None
    arrives: float = 0.0
    outcome: Outcome = "done"
    queue: str | None = None
    user: str | None = None
    gpus: float = 0.0
    gpu_type: str | None = None  # where it last ran
    deadline: float | None = None
    met_deadline: bool | None = None  # None without a deadline, or if the replay ended before it was decided
    restarts: int = 0
    cost: float = 0.0  # its part of its nodes' `price` while it held them, and its egress


class Times(_Part):
    """Seconds, over `count` jobs; 0 where there are none."""

    count: int = 0
    mean: float = 0.0
    p95: float = 0.0
    max: float = 0.0


class Deadlines(_Part):
    met: int = 0
    missed: int = 0
    hours_late: float = 0.0


class GpuHours(_Part):
    """`up` is the sum of the others."""

    up: float = 0.0
    useful: float = 0.0
    lost: float = 0.0  # work since a checkpoint that had to be done again
    overhead: float = 0.0  # held by a job that was fetching, restarting or waiting for the rest of its gang
    booting: float = 0.0
    idle: float = 0.0


class Costs(_Part):
    """The first four add up to the bill. `unused` is the part of the first two that is in no job's cost."""

    on_demand: float = 0.0
    spot: float = 0.0
    fixed: float = 0.0
    egress: float = 0.0
    unused: float = 0.0


class Counts(_Part):
    jobs: int = 0
    done: int = 0
    never_started: int = 0
    decisions: int = 0
    launches: int = 0
    interruptions: int = 0  # of nodes
    interrupted_jobs: int = 0
    evictions: int = 0
    moves: int = 0
    resizes: int = 0
    repairs: int = 0


class QueueResult(_Part):
    """`name` is None for the jobs in no queue."""

    name: str | None
    jobs: int
    waiting: Times
    completion: Times
    deadlines: Deadlines
    useful_gpu_hours: float
    cost: float


class Moment(_Part):
    """Means over the stretch that ends at `time`, and the bill up to then."""

    time: float
    pending_jobs: float
    running_jobs: float
    gpus_up: float
    gpus_held: float
    bill: float


class Replay(_Part):
    version: int = 1
    instance: str = ""
    scheduler: str
    seed: int = 0
    epoch: float = 60.0
    seconds: float  # the length of the replay
    ending: Ending = "finished"
    bill: float
    costs: Costs = Costs()
    waiting: Times = Times()  # from arrival to first start, or to the end of the replay
    completion: Times = Times()  # from arrival to end, of the jobs that ended
    deadlines: Deadlines = Deadlines()
    gpu_hours: GpuHours = GpuHours()
    fairness: float = 1.0  # Jain's index, up to 1: how evenly waiting stretches the work of queues, users or jobs
    counts: Counts = Counts()
    queues: tuple[QueueResult, ...] = ()
    notes: tuple[str, ...] = ()  # what the reader must know, such as jobs that could never start
    timeline: tuple[Moment, ...] = ()
    jobs: tuple[JobResult, ...] = ()

    def to_document(self) -> dict[str, Any]:
        return self.model_dump(mode="json")
