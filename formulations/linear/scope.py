"""What a model may change, and how large that makes it."""

from typing import NamedTuple

import numpy as np

from formulations.problem import (
    COMPANY,
    COMPANY_OR_FIRST,
    DEVICE_LEVEL,
    NONE,
    Assignment,
    Flags,
    Ints,
    Problem,
    ragged,
    spans,
    starts,
)
from formulations.valuation import Replicas, totals


class Scope(NamedTuple):
    """The `free` jobs may do anything on the `open` nodes. The others do what `base` says."""

    base: Assignment
    free: Flags
    open: Flags


def whole(problem: Problem) -> Scope:
    return Scope(problem.fallback(), _has_choice(problem), np.ones(len(problem.nodes.occupied), bool))


def around(problem: Problem, assignment: Assignment, jobs: Ints, nodes: Ints) -> Scope:
    """Frees `jobs` on `nodes`, and on the nodes that they are placed on, so that the assignment stays possible."""
    free, is_open = np.zeros(len(problem.template), bool), np.zeros(len(problem.nodes.occupied), bool)
    free[jobs], is_open[nodes] = True, True
    replicas = Replicas(problem, assignment)
    is_open[replicas.node[free[replicas.job] & ~replicas.pinned]] = True
    return Scope(assignment, free & _has_choice(problem), is_open)


def pools(problem: Problem, scope: Scope) -> Ints:
    """For each job, the first of those that it is counted together with.

    The free jobs of a template are one pool, unless counts per node would not say how to deal them out again.
    """
    options, parts = problem.options, problem.parts
    keeps_company = _any_tie(problem, np.isin(problem.tallies.kind, (COMPANY, COMPANY_OR_FIRST)))
    counted_once = _any(keeps_company[options.part], options.part_start) & (problem.option_replicas > 1)
    two_levels = _any(parts.level[options.part] != NONE, options.part_start) & (options.level != NONE)
    apart = _any(counted_once | two_levels, problem.templates.option_start)
    pooled = np.flatnonzero(scope.free & ~apart[problem.template])
    _, first, pool = np.unique(problem.template[pooled], return_index=True, return_inverse=True)
    leader = np.arange(len(problem.template))
    leader[pooled] = pooled[first[pool]]
    return leader


def by_device(problem: Problem) -> Flags:
    """The parts whose replicas are counted per device, because it matters whom they share it with."""
    return _any_tie(problem, problem.tallies.level == DEVICE_LEVEL) & (problem.parts.share > 0)


def size(problem: Problem, scope: Scope | None = None) -> int:
    """About how many columns the model has, on the high side, without building it."""
    scope = scope or whole(problem)
    parts, views = problem.parts, problem.views
    _, option = ragged(problem.templates.option_start, problem.template[np.unique(pools(problem, scope)[scope.free])])
    part, uses = np.unique(problem.options.part[ragged(problem.options.part_start, option)[1]], return_counts=True)
    part, uses = part[parts.node[part] == NONE], uses[parts.node[part] == NONE]

    class_start, node_class = starts(views.class_count), views.node_class[:, scope.open]
    class_size = np.bincount((node_class + class_start[:-1, None])[node_class != NONE], minlength=class_start[-1])
    owner, entry = spans(parts.entry[part], views.class_count[parts.view[part]])
    in_class = class_size[entry + (class_start[parts.view[part]] - parts.entry[part])[owner]]
    nodes = totals(owner, in_class * problem.allowed[entry], len(part))

    devices = np.diff(problem.nodes.device_start)[scope.open]
    places = uses * nodes * np.where(by_device(problem)[part], devices.max(initial=0), 1)
    shares = parts.share[part]
    fills = min(len(np.unique(shares[shares > 0])) * devices.sum(), places[shares > 0].sum() * devices.max(initial=0))
    leftovers, all_devices = problem.leftovers, len(problem.nodes.device_fill)
    probing = 3 * leftovers.row.size * len(leftovers.share) + 2 * all_devices * len(np.unique(leftovers.share))
    return int(len(option) + (places * (1 + np.diff(parts.tie_start)[part])).sum() + fills + len(devices) + probing)


def _has_choice(problem: Problem) -> Flags:
    return np.diff(problem.templates.option_start)[problem.template] > 1


def _any_tie(problem: Problem, tallies: Flags) -> Flags:
    return _any(tallies[problem.ties.tally], problem.parts.tie_start)


def _any(flags: Flags, start: Ints) -> Flags:
    return np.diff(starts(flags.astype(np.int64))[start]) > 0
