"""Nodes, replicas and jobs that are alike as far as the tiers can tell, pooled."""

from typing import NamedTuple

import numpy as np

from formulations.problem import NONE, Floats, Ints, Problem, ragged, spans, starts
from formulations.relaxation.supply import Supply
from formulations.rows import distinct_rows, fingerprints

_MOST_MASK_CELLS = 40_000_000


class Pools(NamedTuple):
    """A *group* is nodes whose room is added up. A *stream* is replicas of one shape that may use the same groups."""

    group: Ints  # [node]
    clan: Ints  # [group]; the groups of a clan are open to the same sharing jobs
    stream: Ints  # for each of the options' parts; NONE if pinned
    stream_shape: Ints
    most: Floats  # [stream, group]; how many replicas could go there
    most_in_all: Floats  # [stream]; less than the sum if its replicas go into domains in whole gangs
    option: Ints  # one for each set of like options of like templates
    family: Ints  # for each of those, the set of like templates
    jobs: Floats  # [family]


def pool(problem: Problem, supply: Supply, most_flows: int) -> Pools:
    """With the finest groups that make at most about `most_flows` pairs of a stream and a group."""
    free = np.flatnonzero(~supply.pinned)
    masks, mask = _node_masks(problem, problem.options.part[free])
    kinds, kind = distinct_rows(np.column_stack((_loosest_shapes(problem, supply)[free], mask)))
    most_groups = max(3 * most_flows // max(len(kinds), 1), 8)
    group = _groups(supply, masks, np.bincount(mask, minlength=len(masks)), most_groups)

    order, first = np.argsort(group, kind="stable"), starts(np.bincount(group))[:-1]
    reached = np.logical_or.reduceat(masks[:, order], first, axis=1)
    most = np.add.reduceat(supply.copies[:, order], first, axis=1, dtype=float)[kinds[:, 0]] * reached[kinds[:, 1]]
    in_all = most.sum(axis=1)
    for gang in np.flatnonzero(supply.level[kinds[:, 0]] != NONE)[: _MOST_MASK_CELLS // (10 * len(group) + 1)]:
        shape, allowed = kinds[gang, 0], masks[kinds[gang, 1]]
        domain, together = problem.nodes.domain[supply.level[shape]] + 1, supply.together[shape]
        copies = supply.copies[shape] * allowed
        whole_gangs = np.bincount(domain, copies) // together * together
        most[gang] = np.bincount(group, np.minimum(copies, whole_gangs[domain]))
        in_all[gang] = whole_gangs.sum()

    # A gang's figures hold for its own nodes alone, so it is not merged with one that has the same figures on others.
    own_nodes = np.where(supply.level[kinds[:, 0]] != NONE, kinds[:, 1], NONE)
    streams, stream_of_kind = distinct_rows(np.column_stack((kinds[:, 0], own_nodes, in_all, most)))
    stream = np.full(len(supply.pinned), NONE)
    stream[free] = stream_of_kind[kind]
    families = _families(problem, supply, group, stream)
    clan = _clans(problem, supply, reached[mask])
    return Pools(group, clan, stream, streams[:, 0].astype(int), streams[:, 3:], streams[:, 2], *families)


def _clans(problem: Problem, supply: Supply, reached: np.ndarray) -> Ints:
    """`reached` says, for each of the options' parts that isn't pinned, which groups it may use."""
    free = ~supply.pinned
    sharing = problem.parts.share[problem.options.part[free]] > 0
    template = np.searchsorted(problem.templates.option_start, supply.listed_option[free][sharing], side="right")
    open_to = np.logical_or.reduceat(reached[sharing], np.flatnonzero(np.diff(template, prepend=NONE)))
    return distinct_rows((open_to.T * fingerprints(np.arange(len(open_to)))).sum(axis=1, keepdims=True))[1]


def _loosest_shapes(problem: Problem, supply: Supply) -> Ints:
    """A gang that may spread out freely loses its options to stay close, which are no better for the tiers."""
    options, templates = problem.options, problem.templates
    template = np.repeat(np.arange(len(templates.rank)), np.diff(templates.option_start))[supply.listed_option]
    unbound = ~supply.pinned & (np.append(supply.level, NONE)[supply.shape] == NONE)
    _, like = distinct_rows(np.column_stack((supply.demand, supply.whole, supply.share)))
    loosest = np.full(len(like) + 1, NONE)
    loosest[like[supply.level == NONE]] = np.flatnonzero(supply.level == NONE)
    looser = loosest[np.append(like, NONE)[supply.shape]]
    may_spread = np.bincount(template, unbound & (options.level[supply.listed_option] == NONE), len(templates.rank)) > 0
    return np.where(may_spread[template] & (looser != NONE), looser, supply.shape)


def _node_masks(problem: Problem, part: Ints) -> tuple[np.ndarray, Ints]:
    """The distinct sets of nodes that these parts may use, and which is each one's."""
    views, parts = problem.views, problem.parts
    class_start, nodes = starts(views.class_count), views.node_class.shape[1]
    view, node = np.nonzero(views.node_class != NONE)
    class_print = np.zeros(class_start[-1], np.int64)
    np.add.at(class_print, class_start[view] + views.node_class[view, node], fingerprints(node))
    owner, at = spans(class_start[parts.view[part]], views.class_count[parts.view[part]])
    listed = at + (parts.entry[part] - class_start[parts.view[part]])[owner]
    part_print = np.zeros(len(part), np.int64)
    np.add.at(part_print, owner, class_print[at] * problem.allowed[listed])
    _, first, mask = np.unique(part_print, return_index=True, return_inverse=True)
    if len(first) * nodes > _MOST_MASK_CELLS:
        return np.ones((1, nodes), bool), np.zeros(len(part), np.int64)
    node_class = views.node_class[parts.view[part[first]]]
    allowed = np.append(problem.allowed, False)[parts.entry[part[first], None] + np.maximum(node_class, 0)]
    return allowed & (node_class != NONE), mask


def _groups(supply: Supply, masks: np.ndarray, popularity: Ints, most: int) -> Ints:
    """Splits the nodes by one trait after another, and skips those that would make too many groups."""
    by_popularity = masks[np.argsort(-popularity, kind="stable")[:256]]
    group, count = np.zeros(len(supply.spare), np.int64), 1
    for trait in (*by_popularity, supply.spare > 0, supply.spare, *supply.room.T, supply.gap):
        values, index = (trait[:2], trait) if trait.dtype == bool else np.unique(trait, return_inverse=True)
        found, finer = np.unique(group * max(len(values), 2) + index, return_inverse=True)
        if count < len(found) <= most:
            group, count = finer, len(found)
    return group


def _families(problem: Problem, supply: Supply, group: Ints, stream: Ints) -> tuple[Ints, Ints, Floats]:
    options, parts, templates = problem.options, problem.parts, problem.templates
    part = options.part
    held = np.ascontiguousarray(supply.pinned_usage * (parts.node != NONE)[:, None]).view(np.int64)
    usage = np.column_stack((parts.demand, parts.whole, parts.share, parts.replicas, held))
    part_print = sum(
        (fingerprints(column, salt) for salt, column in enumerate(usage.T)), np.zeros(len(usage), np.int64)
    )
    overfills = np.append(supply.overfilled, False)[parts.device[part]]
    place = np.where(supply.pinned, -1 - 2 * group[parts.node[part]] - overfills, stream)
    tier_print = fingerprints(options.tier_cost.view(np.int64) + fingerprints(options.tier)) * (options.tier != NONE)
    waiting = np.ascontiguousarray(problem.measures["waiting"].option)
    option_print = tier_print.sum(axis=1) + fingerprints(waiting.view(np.int64), 1)
    np.add.at(option_print, supply.listed_option, fingerprints(part_print[part] + fingerprints(place), 2))
    owner, term = ragged(options.sum_start, np.arange(len(options.level)))
    np.add.at(
        option_print, owner, fingerprints(options.sum_amount.view(np.int64) + fingerprints(options.sum_index[term]), 3)
    )

    template = np.repeat(np.arange(len(templates.rank)), np.diff(templates.option_start))
    _, distinct = np.unique(option_print + fingerprints(template, 4), return_index=True)
    template_print = np.zeros(len(templates.rank), np.int64)
    np.add.at(template_print, template[distinct], fingerprints(option_print[distinct], 5))
    _, first, family = np.unique(template_print, return_index=True, return_inverse=True)
    kept = distinct[first[family[template[distinct]]] == template[distinct]]
    return kept, family[template[kept]], np.bincount(family[problem.template], minlength=len(first)).astype(float)
