"""Each template's own numbers, in hours and GB."""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from formulations.lowering.arrays import flags, floats
from formulations.problem import Flags, Floats, Ints
from formulations.standing import Standing
from formulations.standing.times import HOUR, TIME_TOLERANCE
from instances.jobs import Job

_NUMBERS = ("priority", "may_preempt", "value", "deadline", "sla_weight", "checkpoint_interval", "restart_time")


class Terms:
    """A running job that is not flexible is in no part of the score, so it has no deadline and no traffic here."""

    def __init__(self, standing: Standing, leaders: Sequence[Job]) -> None:
        names = [job.name for job in leaders]
        table = np.array([*map(itemgetter(*_NUMBERS), map(vars, leaders))], float).reshape(-1, len(_NUMBERS))
        table[np.isnan(table)] = np.inf  # those that are absent
        self.priority, may_preempt, value, deadline, self.sla_weight, checkpoint, restart = table.T.copy()
        self.running = flags(map(standing.running.__contains__, names))
        scored = ~self.running | flags(map(standing.flexible.__contains__, names))
        self.guaranteed = flags(map(standing.guaranteed.__contains__, names))
        self.optional = np.isfinite(value)
        self.may_preempt = (may_preempt > 0) & ~self.optional
        self.value = np.where(self.optional, value, 0)
        self.weight = floats(map(standing.weight, leaders)) * ~self.optional
        self.deadline = np.where(scored, deadline / HOUR, np.inf)
        self.checkpoint, self.restart = checkpoint / HOUR, restart / HOUR
        self.ends = ~flags(isinstance(job.runtime, str) for job in leaders)
        self.paced_by_cpu = self.ends & ~flags(standing.shapes[name].uses_gpus for name in names)
        self.traffic = floats(map(standing.traffic, leaders)) * scored

    def late(self, template: Ints, finish: Floats) -> Flags:
        return finish > self.deadline[template] + TIME_TOLERANCE

    def lateness(self, template: Ints, finish: Floats) -> Floats:
        return self.sla_weight[template] * np.maximum(finish - self.deadline[template], 0)
