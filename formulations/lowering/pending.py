"""What a pending job may do: wait, or start."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import product

from formulations.lowering.forms import Action, Form, Reach, gang_forms, gang_lots, gang_reaches, sizes_in_reach
from formulations.lowering.levels import Levels
from formulations.lowering.roster import Roster
from formulations.problem import NONE
from formulations.standing import Standing
from instances.jobs import Job

WAIT = Form(Action.WAIT)


def is_plain(standing: Standing, job: Job) -> bool:
    """It has one size and one run time for each GPU type, so its forms depend on little but its shape."""
    return not (job.elastic or job.spread_slowdown or standing.policy.spread_slowdown)


def likenesses(standing: Standing, roster: Roster) -> list[Hashable]:
    """By template: keys that are equal for pending jobs that have the same forms."""
    shapes, silent = map(standing.shapes.__getitem__, roster.names), [each == 0 for each in roster.column("traffic")]
    keys: list[Hashable] = list(zip(shapes, silent, strict=True))
    in_reach: dict[Hashable, Sequence[int]] = {}
    for at in range(len(keys)) if standing.policy.spread_slowdown else roster.having("elastic", "spread_slowdown"):
        if (job := roster.leaders[at]).running:
            continue
        if (nodes := (keys[at], id(standing.suitable(job)))) not in in_reach:  # the standing pools what is suitable
            in_reach[nodes] = sizes_in_reach(standing, job, held=0)
        sizes = in_reach[nodes] if job.deadline is None else standing.shapes[job.name].sizes
        by_size = tuple([id(standing.suitable(job, size)) for size in sizes])
        keys[at] = nodes, by_size, job.deadline is None, job.never_ends, job.spread_slowdown
    return keys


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
