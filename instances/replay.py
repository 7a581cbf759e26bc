"""What a replay needs to know of the world, and a single solve does not."""

from typing import Self

from pydantic import model_validator

from instances.cluster import Node
from instances.fields import EMPTY, Duration, Labels, Model, Name


class StockOut(Model):
    """From `start` to `end`, the launchable nodes that match all that is given cannot be launched."""

    start: Duration = 0.0
    end: Duration | None = None
    gpu_type: Name | None = None
    spot: bool | None = None
    labels: Labels = EMPTY

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.end is not None and self.end <= self.start:
            raise ValueError(f"ends at {self.end:g} s, which is not after its start at {self.start:g} s")
        return self

    def covers(self, node: Node) -> bool:
        return (
            node.state == "launchable"
            and self.gpu_type in (None, node.gpu_type)
            and self.spot in (None, node.spot)
            and self.labels.items() <= node.labels.items()
        )


class ReplaySettings(Model):
    release_after: Duration = 600.0
    repair_within: Duration = 0.0
    stock_outs: tuple[StockOut, ...] = ()
