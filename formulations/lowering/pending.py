"""What a pending job may do: wait, or start."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import product

from formulations.lowering.forms import Action, Form, Reach, gang_forms, gang_lots, gang_reaches, sizes_in_reach
from formulations.lowering.levels import Levels
from formulations.problem import NONE
from formulations.standing import Standing
from instances.jobs import Job

WAIT = Form(Action.WAIT)


def is_plain(standing: Standing, job: Job) -> bool:
    """It has one size and one run time for each GPU type, so its forms depend on little but its shape."""
    return not (job.elastic or job.spread_slowdown or standing.policy.spread_slowdown)


class Likeness:
    """Gives equal keys to pending jobs that have the same forms."""

    def __init__(self, standing: Standing) -> None:
        self._standing = standing
        self._sizes: dict[Hashable, Sequence[int]] = {}

    def of(self, job: Job) -> Hashable:
        standing = self._standing
        shape = standing.shapes[job.name]
        if is_plain(standing, job):
            return shape, job.traffic == 0
        if (nodes := (shape, id(standing.suitable(job)))) not in self._sizes:  # the standing pools what is suitable
            self._sizes[nodes] = sizes_in_reach(standing, job, held=0)
        sizes = self._sizes[nodes] if job.deadline is None else shape.sizes
        by_size = tuple([id(standing.suitable(job, size)) for size in sizes])
        return nodes, by_size, job.traffic == 0, job.deadline is None, job.never_ends, job.spread_slowdown


def plain_forms(standing: Standing, levels: Levels, job: Job) -> Iterator[Form]:
    shape = standing.shapes[job.name]
    (reaches,) = gang_reaches(standing, levels, job, shape.size)
    yield WAIT
    for gpu_type, lots in gang_lots(levels, shape, shape.size, standing.admission.fitting(shape)):
        yield Form(Action.START, gpu_type, shape.size, lots, reaches, exemplary=True, possible=True, screened=False)


def pending_forms(standing: Standing, levels: Levels, job: Job) -> Iterator[Form]:
    yield WAIT
    for form in _imagined(standing, levels, job, standing.shapes[job.name].sizes[0], spread=1):
        yield form._replace(exemplary=True)
    yield from possible_forms(standing, levels, job)
    for size in sizes_in_reach(standing, job, held=0):
        yield from gang_forms(standing, levels, job, Action.START, size)


def possible_forms(standing: Standing, levels: Levels, job: Job) -> Iterator[Form]:
    """At every size, as close and as far apart as any nodes can be."""
    if job.deadline is not None:
        extremes = {standing.slowdown(job, spread): spread for spread in (0, standing.cluster.greatest_distance)}
        for size, spread in product(standing.shapes[job.name].sizes, extremes.values()):
            yield from (form._replace(possible=True) for form in _imagined(standing, levels, job, size, spread))


def _imagined(standing: Standing, levels: Levels, job: Job, size: int, spread: int) -> Iterator[Form]:
    for gpu_type, lots in gang_lots(levels, standing.shapes[job.name], size, standing.suitable(job, size)):
        yield Form(Action.IMAGINE, gpu_type, size, lots, [Reach(NONE, spread if size > 1 else 0)])
