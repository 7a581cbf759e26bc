"""The Problem as the search reads it: its own arrays, and indices over them. No kernel changes anything here."""

from typing import NamedTuple

import numpy as np

from formulations.compiled import by_reference
from formulations.problem import (
    DEVICE,
    NODE_LEVEL,
    NONE,
    Costs,
    Flags,
    Floats,
    Ints,
    Leftovers,
    Nodes,
    Options,
    Parts,
    Problem,
    Sums,
    Tallies,
    Templates,
    Ties,
    Views,
    ragged,
    starts,
)
from formulations.rows import distinct_rows, rounded_down
from solvers.search.sets import NodeSets, node_sets

MOST_GAUGES = 256


class Lists(NamedTuple):
    start: Ints
    item: Ints


class Gauges(NamedTuple):
    """Demands for which the nodes with room are indexed. A part's gauge asks no more than the part does."""

    demand: Ints  # [gauge, resource]
    whole: Ints
    share: Ints
    of_part: Ints
    of_option: Ints  # for its first replica: the gauge of all that must join that one on its node


class Layout(NamedTuple):
    nodes: Nodes
    views: Views
    template: Ints
    templates: Templates
    options: Options
    parts: Parts
    allowed: Flags
    ties: Ties
    tallies: Tallies
    sums: Sums
    leftovers: Leftovers
    probe_start: Ints  # where each run of probes of one size starts
    costs: Costs  # each array has a row per channel: the score, then each measure that has a limit
    limit: Floats  # [channel]
    part_view: Ints  # numba takes any attribute named `view` for NumPy's method
    slot_start: Ints
    slot_job: Ints
    seating: Ints  # `Options.part`'s positions, each option's in the order of seating: pinned, then largest first
    first_slot: Ints  # for each position, counted from the job's first
    lead: Ints  # [option]; the first part seated that isn't pinned, or NONE
    plain: Flags  # [option]; at most one replica, a newcomer, and nothing to do with sums or limits
    may_evict: Flags  # [job]
    grade: Ints  # [option]; 0 for those of its template that add least to the tiers, and so on
    first_tier: Ints  # [option]; that it adds to, or else their number
    stake: Ints  # [job]; the first tier that it can add to
    size: Floats  # [job]; in nodes, roughly
    resource_scale: Floats  # 1 / what a large node has
    appetite: Floats  # [resource]; GPUs that one unit can serve
    gauges: Gauges
    sets: NodeSets
    least_rates: Floats  # [set, 2]; of the score for a device, and for a device's worth taken, on any of its nodes
    home_device: Flags  # a pinned share may come back to it
    dependants: Lists  # [node]; jobs whose eviction it may justify
    witnessed: Lists  # [tally]; likewise
    kin: Lists  # [tally, then sum]; the jobs that have a part in it
    group_sums: Lists


def lay_out(problem: Problem) -> Layout:
    options, parts, templates = problem.options, problem.parts, problem.templates
    jobs, tier_count = np.arange(len(problem.template)), len(problem.tiers)
    resource_scale = 1 / np.maximum(problem.nodes.room.max(axis=0, initial=1), 1)
    gpus = parts.whole + parts.share / DEVICE
    most_gpus = np.diff(problem.nodes.device_start).max(initial=1)
    load = parts.demand * resource_scale
    part_size = gpus / most_gpus + load.sum(axis=1) / max(load.shape[1], 1) * (0.2 if gpus.any() else 1)

    owner = np.repeat(np.arange(len(options.level)), np.diff(options.part_start))
    pinned = parts.node[options.part] != NONE
    seating = np.lexsort((-part_size[options.part], ~pinned, owner))
    lead = np.full(len(options.level), NONE)
    newcomers = seating[~pinned[seating]][::-1]
    lead[owner[newcomers]] = options.part[newcomers]
    replicas_before = starts(parts.replicas[options.part])
    option_size = np.bincount(owner, (part_size * parts.replicas)[options.part], len(lead))
    tiers = np.where((options.tier != NONE) & (options.tier_cost > 0), options.tier, tier_count)
    home_device = np.zeros(len(problem.nodes.device_fill), bool)
    home_device[parts.device[parts.device != NONE]] = True
    grouped = np.flatnonzero(problem.sums.group != NONE)
    evictable = np.flatnonzero(_by_job(np.maximum, problem, options.needs_cause))
    witness_job, witness = ragged(templates.witness_start, problem.template)

    channels = [problem.score, *(problem.measures[name] for name in problem.limits)]
    stacked = [
        np.stack(rows) if len(rows) > 1 else rows[0][None] for rows in zip(*(c[1:] for c in channels), strict=True)
    ]
    return by_reference(
        Layout(
            *(problem.nodes, problem.views, problem.template, templates, options, parts, problem.allowed),
            *(problem.ties, problem.tallies, problem.sums, problem.leftovers),
            probe_start=_runs(problem.leftovers.whole + problem.leftovers.share / DEVICE),
            costs=Costs(0.0, *stacked),
            limit=np.array([np.inf, *problem.limits.values()]),
            part_view=parts.view,
            slot_start=problem.slot_start,
            slot_job=np.repeat(jobs, np.diff(problem.slot_start)),
            seating=seating,
            first_slot=replicas_before[:-1] - replicas_before[options.part_start[owner]],
            lead=lead,
            plain=(problem.option_replicas == (lead != NONE))
            & (options.level == NONE)
            & (np.append(parts.level, NONE)[lead] == NONE)
            & (np.diff(options.sum_start) == 0)
            & (not problem.limits),
            may_evict=_by_job(np.maximum, problem, options.clout)
            > templates.rank[problem.template[evictable]].min(initial=2**62),
            grade=_grades(problem, tiers),
            first_tier=tiers.min(axis=1),
            stake=_by_job(np.minimum, problem, tiers.min(axis=1)),
            size=_by_job(np.maximum, problem, option_size).astype(float),
            resource_scale=resource_scale,
            appetite=_appetite(problem, gpus),
            gauges=_gauges(problem, lead),
            sets=(sets := node_sets(problem)),
            least_rates=least_rates(problem.score, sets),
            home_device=home_device,
            dependants=_dependants(problem, evictable),
            witnessed=lists(templates.witness_tally[witness], witness_job, len(problem.tallies.kind)),
            kin=_kin(problem),
            group_sums=lists(problem.sums.group[grouped], grouped, problem.sums.group.max(initial=NONE) + 1),
        )
    )


def lists(owner: Ints, item: Ints, count: int) -> Lists:
    """Each owner's distinct items."""
    stride = item.max(initial=0) + 1
    pairs = np.sort(owner * stride + item)
    owner, item = np.divmod(pairs[np.diff(pairs, prepend=NONE) != 0], stride)
    return Lists(starts(np.bincount(owner, minlength=count)), item)


def _runs(values: Floats) -> Ints:
    return np.flatnonzero(np.diff(values, prepend=NONE, append=NONE))


def _by_job(reduction: np.ufunc, problem: Problem, by_option: np.ndarray) -> np.ndarray:
    if not len(by_option):
        return by_option
    return reduction.reduceat(by_option, problem.templates.option_start[:-1])[problem.template]


def _grades(problem: Problem, tiers: Ints) -> Ints:
    ascending = np.argsort(tiers, axis=1, kind="stable")
    tier = np.take_along_axis(tiers, ascending, 1)
    cost = np.take_along_axis(problem.options.tier_cost, ascending, 1) * (tier < len(problem.tiers))
    template = np.repeat(np.arange(len(problem.templates.rank)), np.diff(problem.templates.option_start))
    keys = np.array([key for k in range(tier.shape[1]) for key in (-tier[:, k], cost[:, k])])
    order = np.lexsort((*keys[::-1], template))
    steps = np.cumsum(np.diff(keys[:, order], prepend=keys[:, order[:1]]).any(axis=0))
    grade = np.empty(len(order), np.int64)
    grade[order] = steps - steps[problem.templates.option_start[template]]
    return grade


def least_rates(score: Costs, sets: NodeSets) -> Floats:
    by_node = score.device, score.fill - score.stranded  # no more stops being stranded than is taken
    return np.column_stack(
        [np.minimum.reduceat(np.append(r[sets.member], np.inf), sets.member_start[:-1]) for r in by_node]
    )


def _appetite(problem: Problem, gpus: Floats) -> Floats:
    asking = np.flatnonzero(gpus > 0)
    total = problem.parts.demand[asking].sum(axis=0, dtype=float)
    # A resource that few GPU jobs ask for strands no GPUs.
    common = (problem.parts.demand[asking] > 0).sum(axis=0) > len(asking) / 2
    return np.where(common, gpus.sum() / np.maximum(total, 1), 0.0)


def _gauges(problem: Problem, lead: Ints) -> Gauges:
    parts = problem.parts
    single = np.column_stack((parts.demand, parts.whole, parts.share))
    free = np.flatnonzero(parts.node == NONE)
    packed = np.flatnonzero((lead != NONE) & (problem.options.level == NODE_LEVEL))
    together = single[lead[packed]]
    copies = parts.replicas[lead[packed], None]
    together[:, :-1] = np.minimum(together[:, :-1], 2**62 // copies) * copies
    rows, index = distinct_rows(np.concatenate((single[free], together)))
    for digits in (6, 4, 3, 2, 1, 0):
        if len(rows) <= MOST_GAUGES:
            break
        rows, merged = distinct_rows(rounded_down(rows, digits))
        index = merged[index]
    of_part = np.zeros(len(single) + 1, np.int64)
    of_part[free] = index[: len(free)]
    of_option = of_part[lead]
    of_option[packed] = index[len(free) :]
    return Gauges(rows[:, :-2], rows[:, -2], rows[:, -1], of_part[:-1], of_option)


def _dependants(problem: Problem, evictable: Ints) -> Lists:
    owner, listed = ragged(problem.options.part_start, problem.templates.fallback[problem.template[evictable]])
    return lists(problem.parts.node[problem.options.part[listed]], evictable[owner], len(problem.nodes.occupied))


def _kin(problem: Problem) -> Lists:
    options, tally_count = problem.options, len(problem.tallies.kind)
    if not tally_count + len(problem.sums.base):
        return Lists(np.zeros(1, np.int64), np.zeros(0, np.int64))
    job, option = ragged(problem.templates.option_start, problem.template)
    of_listed, listed = ragged(options.part_start, option)
    of_tie, tie = ragged(problem.parts.tie_start, options.part[listed])
    of_term, term = ragged(options.sum_start, option)
    owner = np.concatenate((problem.ties.tally[tie], tally_count + options.sum_index[term]))
    return lists(owner, np.concatenate((job[of_listed[of_tie]], job[of_term])), tally_count + len(problem.sums.base))
