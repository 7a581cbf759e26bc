"""The work: jobs that wait, and jobs that already run."""

from instances.fields import (
    EMPTY,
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
)
from instances.selectors import Expression, Preference, Rule, Toleration


class RunningReplica(Model):
    node: Name
    gpus: tuple[DeviceCount, ...] = ()


class Running(Model):
    replicas: tuple[RunningReplica, ...]
    since_checkpoint: Duration = 0.0


class Job(Model):
    """A gang of replicas. None stands for a default that depends on the rest of the instance.

    In an `Instance`, `count` is already expanded and so is always None.
    """

    name: Name
    count: Count | None = None
    replicas: PositiveCount = 1
    cpu: Amount = 0
    memory: Amount = 0
    gpus: GpusAsked = 0
    gpu_memory: Amount = 0
    gpu_types: tuple[Name, ...] = ()
    resources: dict[Name, Amount] = EMPTY
    runtime: Runtime | None = None
    priority: Integer = 0
    weight: Positive | None = None
    deadline: SignedDuration | None = None
    sla_weight: NonNegative = 1.0
    allow_spot: bool = True
    checkpoint_interval: Duration | None = None
    restart_time: Duration = 0.0
    node_selector: Labels = EMPTY
    node_affinity: tuple[tuple[Expression, ...], ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    prefer: tuple[Preference, ...] = ()
    within: Name | None = None
    labels: Labels = EMPTY
    near: tuple[Rule, ...] = ()
    apart: tuple[Rule, ...] = ()
    datasets: tuple[Name, ...] = ()
    traffic: Amount | None = None
    running: Running | None = None
    preemptible: bool = False

    @property
    def uses_gpus(self) -> bool:
        return bool(self.gpus or self.gpu_memory)
