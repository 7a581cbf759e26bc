"""Each template's own numbers, in hours and GB."""

from operator import attrgetter

import numpy as np

from formulations.lowering.arrays import flags, floats
from formulations.lowering.roster import Roster
from formulations.problem import Flags, Floats, Ints
from formulations.standing import Standing
from formulations.standing.basis import DEFAULT_TRAFFIC, GIGABYTE
from formulations.standing.shapes import LEAST_DEFAULT_WEIGHT
from formulations.standing.times import HOUR, TIME_TOLERANCE


class Terms:
    """A running job that is not flexible is in no part of the score, so it has no deadline and no traffic here."""

    def __init__(self, standing: Standing, roster: Roster) -> None:
        def numbers(field: str, absent: float | Floats = np.inf) -> Floats:
            values = floats([np.nan if value is None else value for value in roster.column(field)])
            return np.where(np.isnan(values), absent, values)

        names, value = roster.names, numbers("value")
        shapes = list(map(standing.shapes.__getitem__, names))
        gpus_asked = floats(map(attrgetter("gpus_asked"), shapes))
        self.priority, self.sla_weight = numbers("priority"), numbers("sla_weight")
        self.running = flags(map(standing.running.__contains__, names))
        scored = ~self.running | flags(map(standing.flexible.__contains__, names))
        self.guaranteed = flags(map(standing.guaranteed.__contains__, names))
        self.optional = np.isfinite(value)
        self.may_preempt = flags(roster.column("may_preempt")) & ~self.optional
        self.value = np.where(self.optional, value, 0)
        self.weight = numbers("weight", np.maximum(gpus_asked, LEAST_DEFAULT_WEIGHT)) * ~self.optional
        self.deadline = np.where(scored, numbers("deadline") / HOUR, np.inf)
        self.checkpoint, self.restart = numbers("checkpoint_interval") / HOUR, numbers("restart_time") / HOUR
        self.ends = ~flags([isinstance(runtime, str) for runtime in roster.column("runtime")])
        self.paced_by_cpu = self.ends & ~flags(map(attrgetter("uses_gpus"), shapes))
        traffic = numbers("traffic")
        self.traffic = np.where(np.isfinite(traffic), traffic / GIGABYTE, DEFAULT_TRAFFIC * gpus_asked) * scored

    def late(self, template: Ints, finish: Floats) -> Flags:
        return finish > self.deadline[template] + TIME_TOLERANCE

    def lateness(self, template: Ints, finish: Floats) -> Floats:
        return self.sla_weight[template] * np.maximum(finish - self.deadline[template], 0)
