"""Each template's own numbers, in hours and GB."""

import math
from collections.abc import Sequence

import numpy as np

from formulations.lowering.arrays import flags, floats
from formulations.problem import Flags, Floats, Ints
from formulations.standing import Standing
from formulations.standing.times import HOUR, TIME_TOLERANCE
from instances.jobs import Job


class Terms:
    """A running job that is not flexible is in no part of the score, so it has no deadline and no traffic here."""

    def __init__(self, standing: Standing, leaders: Sequence[Job]) -> None:
        shapes = [standing.shapes[job.name] for job in leaders]
        self.pending = flags(job.running is None for job in leaders)
        scored = self.pending | flags(job.name in standing.flexible for job in leaders)
        self.weight = floats(map(standing.weight, leaders))
        self.value = floats(job.value or 0 for job in leaders)
        deadline = floats(math.inf if job.deadline is None else job.deadline for job in leaders)
        self.deadline = np.where(scored, deadline / HOUR, np.inf)
        self.sla_weight = floats(job.sla_weight for job in leaders)
        intervals = (job.checkpoint_interval for job in leaders)
        self.checkpoint = floats(math.inf if interval is None else interval for interval in intervals) / HOUR
        self.restart = floats(job.restart_time for job in leaders) / HOUR
        self.traffic = floats(map(standing.traffic, leaders)) * scored
        self.ends = ~flags(isinstance(job.runtime, str) for job in leaders)
        self.paced_by_cpu = self.ends & ~flags(shape.uses_gpus for shape in shapes)

    def late(self, template: Ints, finish: Floats) -> Flags:
        return finish > self.deadline[template] + TIME_TOLERANCE

    def lateness(self, template: Ints, finish: Floats) -> Floats:
        return self.sla_weight[template] * np.maximum(finish - self.deadline[template], 0)
