"""Makes the decoder's tables from a Problem."""

from collections.abc import Sequence

import numpy as np

from formulations.problem import DEVICE, NONE, Costs, Flags, Floats, Ints, Problem, spans, starts
from formulations.rows import distinct_rows
from formulations.valuation import SUM_TOLERANCE
from solvers.evolution.genome import meanings
from solvers.evolution.shortlists import shortlists
from solvers.evolution.tables import TRIES, Tables
from solvers.search.layout import Layout, Lists, lists


def tabulate(problem: Problem, layout: Layout, objectives: Sequence[Costs], tastes: Floats) -> Tables:
    """`tastes` has a row of weights on the objectives for each taste."""
    options, parts, ties, tallies = problem.options, problem.parts, problem.ties, problem.tallies
    channels = [*objectives, *(problem.measures[name] for name in problem.limits)]
    costs = Costs(0.0, *(np.column_stack(columns) for columns in zip(*(each[1:] for each in channels), strict=True)))
    pools, level_pool, class_pool = _pools(problem)
    option, entry, pool = _places(problem, layout, pools, class_pool)
    place_cost, seated = costs.option[option], entry != NONE
    place_cost[seated] += parts.replicas[layout.lead[option[seated]], None] * costs.entry[entry[seated]]
    family = _families(problem)
    families = family.max(initial=NONE) + 1
    tied = _ties_that_matter(problem, costs)
    tie_start = starts(tied)[parts.tie_start]
    ties_before = starts(np.diff(tie_start)[options.part])
    entangled = (np.diff(ties_before[options.part_start]) > 0) | (np.diff(options.sum_start) > 0)
    unbound = (options.level == NONE) & (np.append(parts.level, NONE)[layout.lead] == NONE) & ~entangled
    lone = (problem.option_replicas == 1) & (layout.lead != NONE) & unbound
    traders = lists(family[lone], np.flatnonzero(lone), families)
    gene_taste, gene_rank = meanings(len(tastes))
    return Tables(
        objectives=len(objectives),
        resources=parts.demand.shape[1],
        gene_taste=gene_taste,
        gene_rank=gene_rank,
        taste=np.pad(tastes, ((0, 0), (0, len(problem.limits)))),
        limit=np.array([*[np.inf] * len(objectives), *problem.limits.values()]),
        order=np.argsort(-layout.size, kind="stable"),
        slot_start=problem.slot_start,
        family=family,
        entangled=entangled,
        lone_part=np.where(lone, layout.lead, NONE),
        family_start=traders.start,
        family_option=traders.item,
        shortlist=shortlists(family[option], families, place_cost, tastes),
        place_option=option,
        place_entry=entry,
        place_pool=pool,
        place_cost=place_cost,
        pool_start=pools.start,
        pool_node=pools.item.astype(np.int32),
        level_pool=level_pool,
        domain=problem.nodes.domain,
        node_class=problem.views.node_class,
        allowed=problem.allowed,
        device_start=problem.nodes.device_start,
        option_level=options.level,
        option_part_start=options.part_start,
        option_part=options.part[layout.seating],
        option_slot=layout.first_slot[layout.seating],
        option_sum_start=options.sum_start,
        sum_index=options.sum_index,
        sum_amount=options.sum_amount,
        sum_cap=problem.sums.cap + SUM_TOLERANCE,
        sum_group=problem.sums.group,
        group_start=layout.group_sums.start,
        group_sum=layout.group_sums.item,
        part_replicas=parts.replicas,
        part_demand=parts.demand,
        part_whole=parts.whole,
        part_share=parts.share,
        part_view=np.where(parts.node == NONE, parts.view, NONE),
        part_entry=parts.entry,
        part_level=parts.level,
        tie_start=tie_start,
        tie_tally=ties.tally[tied],
        tie_amount=ties.amount[tied],
        tie_weight=ties.weight[tied],
        tie_hard=ties.hard[tied].astype(float),
        tally_kind=tallies.kind,
        tally_level=tallies.level,
        tally_limit=tallies.limit,
        mark_start=tallies.mark_start,
        mark=tallies.mark,
        **{f"{name}_cost": getattr(costs, name) for name in Costs._fields[1:] if name != "stranded"},
        hashed_cells=_hashed_cells(problem, tied),
    )


def _pools(problem: Problem) -> tuple[Lists, Ints, Ints]:
    """All nodes, each domain, then each class twice: its nodes, and those of them with any room on a device."""
    nodes, views = problem.nodes, problem.views
    count = len(nodes.occupied)
    level_pool = 1 + starts(nodes.domain.max(axis=1, initial=NONE) + 1)
    class_pool = level_pool[-1] + 2 * starts(views.class_count)
    with_devices = np.diff(starts(nodes.device_fill < DEVICE)[nodes.device_start]) > 0
    level, in_domain = np.nonzero(nodes.domain != NONE)
    view, in_class = np.nonzero(views.node_class != NONE)
    of_class, again = class_pool[view] + 2 * views.node_class[view, in_class], with_devices[in_class]
    owner = np.zeros(count, np.int64), level_pool[level] + nodes.domain[level, in_domain], of_class, of_class[again] + 1
    members = np.arange(count), in_domain, in_class, in_class[again]
    return lists(np.concatenate(owner), np.concatenate(members), class_pool[-1]), level_pool, class_pool


def _places(problem: Problem, layout: Layout, pools: Lists, class_pool: Ints) -> tuple[Ints, Ints, Ints]:
    """Each one's option, entry and pool. Options that only a running job has are left out, as those never move."""
    options, parts, nodes, templates = problem.options, problem.parts, problem.nodes, problem.templates
    pending = np.repeat(problem.option_replicas[templates.fallback] == 0, np.diff(templates.option_start))
    seated = np.flatnonzero(pending & (layout.lead != NONE))
    owner, node_class = spans(np.zeros_like(seated), problem.views.class_count[parts.view[layout.lead[seated]]])
    option, part = seated[owner], layout.lead[seated[owner]]
    entry = parts.entry[part] + node_class
    pool = class_pool[parts.view[part]] + 2 * node_class + (parts.whole[part] + parts.share[part] > 0)
    empty_devices = np.diff(starts(nodes.device_fill == 0)[nodes.device_start])
    most = _most_by_pool(pools, np.column_stack((np.maximum(nodes.room, 0), empty_devices)))
    roomy = (np.column_stack((parts.demand, parts.whole))[part] <= most[pool]).all(axis=1)
    usable = problem.allowed[entry] & roomy
    idle = np.flatnonzero(pending & (np.diff(options.part_start) == 0))
    none = np.full(len(idle), NONE)
    return np.append(option[usable], idle), np.append(entry[usable], none), np.append(pool[usable], none)


def _most_by_pool(pools: Lists, by_node: Ints) -> Ints:
    """Below 0 for an empty pool."""
    filled = np.diff(pools.start) > 0
    most = np.full((len(filled), by_node.shape[1]), NONE)
    if filled.any():
        most[filled] = np.maximum.reduceat(by_node[pools.item], pools.start[:-1][filled])
    return most


def _families(problem: Problem) -> Ints:
    options, option_start = problem.options, problem.templates.option_start
    template = np.repeat(np.arange(len(option_start) - 1), np.diff(option_start))
    tier = np.where(options.tier_cost > 0, options.tier, NONE)
    return distinct_rows(np.column_stack((tier, options.tier_cost, template)))[1]


def _ties_that_matter(problem: Problem, costs: Costs) -> Flags:
    matters = np.count_nonzero(costs.tally, axis=1) > 0
    matters[problem.ties.tally[problem.ties.hard]] = True
    return matters[problem.ties.tally]


def _hashed_cells(problem: Problem, tied: Flags) -> int:
    """A replica is in a cell of each of its tallies in the anchor and in each trial, and a tally may have one more."""
    parts, options = problem.parts, problem.options
    hashed = tied & (np.diff(problem.tallies.mark_start) == 0)[problem.ties.tally]
    by_part = np.diff(starts(hashed)[parts.tie_start]) * parts.replicas
    by_option = np.diff(starts(by_part[options.part])[options.part_start])
    by_job = np.maximum.reduceat(by_option, problem.templates.option_start[:-1])[problem.template]
    return 1 << int((1 + TRIES) * by_job.sum() + len(np.unique(problem.ties.tally[hashed]))).bit_length()
