"""What a pending job may do: wait, or start."""

from collections.abc import Iterator
from itertools import product

from formulations.lowering.forms import Action, Form, Reach, gang_forms
from formulations.lowering.levels import Levels
from formulations.problem import NONE
from formulations.standing import Standing
from instances.jobs import Job

WAIT = Form(Action.WAIT)


def is_plain(standing: Standing, job: Job) -> bool:
    """It has one size and one run time for each GPU type, so its forms depend on little but its shape."""
    return not (job.elastic or job.spread_slowdown or standing.policy.spread_slowdown)


def plain_forms(standing: Standing, levels: Levels, job: Job) -> Iterator[Form]:
    shape = standing.shapes[job.name]
    yield WAIT
    for form in gang_forms(standing, levels, job, Action.START, shape.size, standing.admission.fitting(shape)):
        yield form._replace(exemplary=True, possible=True, screened=False)


def pending_forms(standing: Standing, levels: Levels, job: Job) -> Iterator[Form]:
    yield WAIT
    sizes = standing.shapes[job.name].sizes
    for form in _imagined(standing, levels, job, sizes[0], spread=1):
        yield form._replace(exemplary=True)
    yield from possible_forms(standing, levels, job)
    for size in sizes:
        yield from gang_forms(standing, levels, job, Action.START, size, standing.suitable(job, size))


def possible_forms(standing: Standing, levels: Levels, job: Job) -> Iterator[Form]:
    """At every size, as close and as far apart as any nodes can be."""
    if job.deadline is not None:
        extremes = {standing.slowdown(job, spread): spread for spread in (0, standing.cluster.greatest_distance)}
        for size, spread in product(standing.shapes[job.name].sizes, extremes.values()):
            yield from (form._replace(possible=True) for form in _imagined(standing, levels, job, size, spread))


def _imagined(standing: Standing, levels: Levels, job: Job, size: int, spread: int) -> Iterator[Form]:
    forms = gang_forms(standing, levels, job, Action.IMAGINE, size, standing.suitable(job, size))
    for form in {form.gpu_type: form for form in forms}.values():
        yield form._replace(reaches=[Reach(NONE, spread if size > 1 else 0)])
