"""A *form* is one thing that a job may do, before its times and prices are known. Jobs of one shape share forms."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

from formulations.lowering.levels import Levels
from formulations.problem import DEVICE, NONE
from formulations.standing import Kind, Role, Shape, Standing, Suitable
from formulations.standing.loads import fraction
from instances.jobs import Job

Area = tuple[tuple[int, int], ...]  # the (level, domain) pairs that a node must be in


class Action(IntEnum):
    WAIT = 0
    START = 1
    KEEP_PROMISE = 2
    STAY = 3
    MOVE = 4
    GROW = 5
    SHRINK = 6
    REPAIR = 7
    EVICT = 8
    IMAGINE = 9  # no option: the start that a waiting job is charged for


class Lot(NamedTuple):
    """Like newcomers, or one replica that is pinned to its node."""

    role: Role
    rank: int  # of its first replica. Below 0 for a filler, which is no replica and only holds a device.
    replicas: int
    whole: int
    share: int
    node: int = NONE
    device: int = NONE
    level: int = NONE
    kinds: Sequence[Kind] = ()  # those that admit it
    area: Area = ()


class Reach(NamedTuple):
    """A gang that is within one domain of `level` is charged for `spread`."""

    level: int
    spread: int


class Form(NamedTuple):
    action: Action
    gpu_type: str | None = None
    size: int = 1
    lots: Sequence[Lot] = ()
    reaches: Sequence[Reach] = (Reach(NONE, 0),)  # they differ in traffic alone
    exemplary: bool = False  # a waiting job is charged for the best of these forms
    possible: bool = False  # these forms' finishes decide whether a job can miss its deadline, and does if it waits
    screened: bool = True  # its `kinds` allow for the job's interruptions already
    migration: float = 0.0
    drain: float = 0.0


def devices_taken(role: Role, gpu_type: str | None) -> tuple[int, int]:
    """A replica's whole devices and its share."""
    take = role.take[gpu_type]
    if role.shares:
        # The small addition undoes the error of the multiplication, so that 0.29 is a round number of units.
        return 0, max(1, math.floor(min(take, 1) * DEVICE + 1e-3))
    return int(take), 0


def gang_forms(standing: Standing, levels: Levels, job: Job, action: Action, size: int) -> Iterator[Form]:
    """All of the job's replicas as newcomers: a form for each GPU type and each slowdown."""
    groups = gang_reaches(standing, levels, job, size)
    for gpu_type, lots in gang_lots(levels, standing.shapes[job.name], size, standing.suitable(job, size)):
        yield from (Form(action, gpu_type, size, lots, reaches) for reaches in groups)


def gang_lots(levels: Levels, shape: Shape, size: int, suitable: Suitable) -> Iterator[tuple[str | None, list[Lot]]]:
    """For each GPU type, a lot for each role."""
    roles = [(role, count, levels.of(role.within) if count > 1 else NONE) for role, count in shape.role_counts(size)]
    for gpu_type, by_role in suitable.items():
        lots, rank = [], 0
        for (role, count, level), kinds in zip(roles, by_role, strict=True):
            lots.append(Lot(role, rank, count, *devices_taken(role, gpu_type), NONE, NONE, level, kinds))
            rank += count
        yield gpu_type, lots


def gang_reaches(standing: Standing, levels: Levels, job: Job, size: int) -> list[list[Reach]]:
    if size == 1:
        return [[Reach(NONE, 0)]]
    within, widest = levels.of(job.within), levels.widest_spread(job.within)
    narrower = [Reach(levels.both(levels.of_spread(spread), within), spread) for spread in range(widest)]
    return reach_groups(standing, job, [*narrower, Reach(within, widest)])


def sizes_in_reach(standing: Standing, job: Job, held: int) -> Sequence[int]:
    """An elastic job's sizes, less those that the nodes could not add to `held` replicas even if they were empty."""
    shape = standing.shapes[job.name]
    if not job.elastic:
        return shape.sizes
    (role,) = shape.roles
    most = (
        sum(len(kind.nodes) / max(fraction(role, kind), 1 / shape.sizes[-1]) for kind in kinds)
        for (kinds,) in standing.suitable(job).values()
    )
    return shape.sizes[: bisect_right(shape.sizes, held + max(most, default=0) + 1e-6)]


def reach_groups(standing: Standing, job: Job, reaches: Sequence[Reach]) -> list[list[Reach]]:
    """Grouped by slowdown. Without traffic, the widest of each group is as good as the others."""
    groups = [list(group) for _, group in groupby(reaches, lambda reach: standing.slowdown(job, reach.spread))]
    return groups if standing.traffic(job) else [group[-1:] for group in groups]
