"""The hardware and the data on it."""

from collections import defaultdict
from collections.abc import Mapping, Set
from typing import Literal

from instances.columns import Columns
from instances.fields import (
    EMPTY,
    Amount,
    Count,
    DeviceCount,
    Duration,
    Labels,
    Model,
    Name,
    NonNegative,
    Positive,
    PositiveCount,
)
from instances.selectors import Taint


class GpuType(Model):
    memory: Amount | None = None
    speed: Positive = 1.0
    kind: Name = "gpu"
    max_sharers: PositiveCount | None = None


class Dataset(Model):
    """A dataset or a container image. `at` gives the labels of the place that stores it."""

    size: Amount = 0
    at: Labels | None = None


class Node(Model):
    """One machine. In an `Instance`, `count` is already expanded and so is always None."""

    name: Name
    count: Count | None = None
    cpu: Amount = 0
    memory: Amount = 0
    gpus: DeviceCount = 0
    gpu_type: Name | None = None
    resources: dict[Name, Amount] = EMPTY
    labels: Labels = EMPTY
    taints: tuple[Taint, ...] = ()
    price: NonNegative = 0.0
    spot: bool = False
    interruptions_per_hour: NonNegative = 0.0
    state: Literal["ready", "cordoned", "launchable"] = "ready"
    boot_time: Duration = 0.0
    datasets: tuple[Name, ...] = ()
    images: tuple[Name, ...] = ()
    cpu_speed: Positive = 1.0
    power: NonNegative = 0.0
    closes_in: Duration | None = None
    fixed_price: NonNegative = 0.0

    @property
    def takes_new_work(self) -> bool:
        return self.state != "cordoned" and self.closes_in is None


def label_values(nodes: Columns[Node]) -> Mapping[str, Set[str]]:
    """The values that each label has on some node."""

    def gather() -> dict[str, set[str]]:
        values = defaultdict(set)
        for key, value in set().union(*map(dict.items, nodes.column("labels"))):
            values[key].add(value)
        return dict(values)

    return nodes.kept("label values", gather)
