"""The work: jobs that wait, and jobs that already run."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator

from instances.fields import (
    EMPTY,
    FOREVER,
    Amount,
    Count,
    DeviceCount,
    Duration,
    GpusAsked,
    Integer,
    Labels,
    Model,
    Name,
    NonNegative,
    Positive,
    PositiveCount,
    Runtime,
    SignedDuration,
    SpreadSlowdown,
)
from instances.selectors import Expression, NearRule, Preference, Rule, SpreadRule, Toleration


class HeldReplica(Model):
    """Where a replica runs, or has been promised room."""

    node: Name
    gpus: tuple[DeviceCount, ...] = ()
    role: Name | None = None


class Running(Model):
    """`replicas` are in rank order; None is one that the gang has lost."""

    replicas: tuple[HeldReplica | None, ...]
    since_checkpoint: Duration = 0.0
    remaining: Duration | None = None
    remaining_upper: Duration | None = None
    exiting: bool = False


class Promise(Model):
    """Room that an earlier plan granted to a job that has not started yet."""

    replicas: tuple[HeldReplica, ...]


class Elastic(Model):
    """The sizes at which a job can run, and how fast it is at each."""

    min: PositiveCount
    max: PositiveCount
    step: PositiveCount = 1
    speedup: dict[PositiveCount, Positive] = EMPTY

    @model_validator(mode="after")
    def _range_is_sound(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"the range is upside down: min {self.min} is above max {self.max}")
        if self.speedup and (min(self.speedup) > self.min or max(self.speedup) < self.max):
            covered = f"{min(self.speedup)} to {max(self.speedup)}"
            raise ValueError(f"speedup must cover the sizes {self.min} to {self.max}, but covers {covered}")
        return self

    @property
    def sizes(self) -> range:
        return range(self.min, self.max + 1, self.step)

    def throughput(self, size: int) -> float:
        """`speedup`, interpolated linearly; without one, the size itself."""
        if size in self.speedup:
            return self.speedup[size]
        for (below, slower), (above, faster) in pairwise(sorted(self.speedup.items())):
            if below < size < above:
                return slower + (faster - slower) * (size - below) / (above - below)
        return size


class Demand(Model):
    """Like replicas: what each takes, and where it may go. Both a role and a job without roles are one."""

    name: Name
    replicas: PositiveCount = 1
    cpu: Amount = 0
    memory: Amount = 0
    gpus: GpusAsked = 0
    gpu_memory: Amount = 0
    resources: dict[Name, Amount] = EMPTY
    node_selector: Labels = EMPTY
    node_affinity: tuple[tuple[Expression, ...], ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    within: Name | None = None

    @property
    def uses_gpus(self) -> bool:
        return bool(self.gpus or self.gpu_memory)


class Role(Demand):
    """One kind of replica in a gang of unlike ones."""


class Job(Demand):
    """A gang of replicas. None stands for absent, or for a default that depends on the rest of the instance.

    In an `Instance`, `count` is None, and `replicas` is the roles' total or an elastic job's stated size (or `min`).
    """

    count: Count | None = None
    roles: tuple[Role, ...] = ()
    elastic: Elastic | None = None
    gpu_types: tuple[Name, ...] = ()
    runtime: Runtime | None = None
    runtime_upper: Runtime | None = None
    priority: Integer = 0
    weight: Positive | None = None
    value: Annotated[NonNegative, Field(gt=0)] | None = None
    queue: Name | None = None
    waited: Duration = 0.0
    deadline: SignedDuration | None = None
    sla_weight: NonNegative = 1.0
    allow_spot: bool = True
    checkpoint_interval: Duration | None = None
    restart_time: Duration = 0.0
    prefer: tuple[Preference, ...] = ()
    labels: Labels = EMPTY
    near: tuple[NearRule, ...] = ()
    apart: tuple[Rule, ...] = ()
    spread: tuple[SpreadRule, ...] = ()
    spread_slowdown: SpreadSlowdown | None = None
    profile: Name | None = None
    datasets: tuple[Name, ...] = ()
    image: Name | None = None
    traffic: Amount | None = None
    running: Running | None = None
    promised: Promise | None = None
    preemptible: bool = False
    may_preempt: bool = True
    movable: bool = False
    arrives: Duration = 0.0
    true_runtime: Runtime | None = None
    user: Name | None = None

    @property
    def uses_gpus(self) -> bool:
        return bool(self.gpus or self.gpu_memory or (self.roles and any(role.uses_gpus for role in self.roles)))

    @property
    def demands(self) -> tuple[Demand, ...]:
        """Its roles, or else the job itself."""
        return self.roles or (self,)

    @property
    def never_ends(self) -> bool:
        return self.runtime == FOREVER

    @property
    def damaged(self) -> bool:
        """It runs, but has lost a replica."""
        return self.running is not None and not all(self.running.replicas)

    def demands_by_rank(self, size: int) -> tuple[Demand, ...]:
        """What each replica asks for, in rank order, when the job has `size` of them."""
        if self.roles:
            return tuple(role for role in self.roles for _ in range(role.replicas))
        return (self,) * size
