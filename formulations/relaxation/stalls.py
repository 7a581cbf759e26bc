"""Laying a Problem out as a `Market`."""

import numpy as np

from formulations.compiled import by_reference
from formulations.problem import NONE, Floats, Ints, Problem, starts
from formulations.relaxation.market import NOWHERE, Market, Quotes
from formulations.relaxation.supply import Supply
from formulations.rows import distinct_rows
from formulations.valuation import totals

_CACHE_LINE = 16  # doubles between the hands' rows, so that they share none
_LEAST_SIZE = 1e-3
_MOST_COPIES = 64  # A node's weight in the softened choice is how many replicas it holds, up to this.


def open_market(problem: Problem, supply: Supply, hands: int) -> tuple[Market, Ints]:
    """Also returns the Problem's nodes in the market's order."""
    options, parts, views = problem.options, problem.parts, problem.views
    nodes, shapes, measures = len(supply.spare), len(supply.whole), supply.capacity.shape[1]
    block_class, block = distinct_rows(np.column_stack((*views.node_class, np.zeros(nodes, np.int32))))
    order, class_base = np.argsort(block, kind="stable"), starts(views.class_count)
    member, view = np.nonzero(block_class[:, :-1] != NONE)

    part_size = _size(supply, supply.usage(parts.demand, parts.whole, parts.share)) * parts.replicas
    option_size = totals(supply.listed_option, part_size[options.part], len(options.level))
    usage = supply.usage(supply.demand, supply.whole, supply.share)
    market = Market(
        *(options, parts, problem.allowed, problem.score.entry, problem.templates.option_start),
        jobs=np.bincount(problem.template, minlength=len(problem.templates.rank)).astype(float),
        job_size=np.maximum(np.maximum.reduceat(option_size, problem.templates.option_start[:-1]), _LEAST_SIZE),
        shape_size=_size(supply, usage),
        shape=supply.shape,
        first_class=class_base[parts.view[options.part]],
        end_class=class_base[parts.view[options.part] + 1],
        member_block=member,
        member_class=class_base[view] + block_class[member, view],
        member_start=starts(np.bincount(member, minlength=len(block_class))),
        block_start=starts(np.bincount(block)),
        hand_blocks=_even_ranges(np.bincount(block) + np.bincount(member, minlength=len(block_class)) // 4, hands),
        hand_classes=class_base[_even_ranges(np.bincount(view, minlength=len(views.class_count)), hands)],
        copies=np.minimum(supply.copies.T[order], _MOST_COPIES),
        usage=usage.T,
        price=np.zeros((nodes, measures)),
        option_cost=np.zeros(len(options.level)),
        load=np.zeros((nodes, measures)),
        steepness=np.zeros((nodes, measures)),
        option_demand=np.zeros(len(options.level)),
        coldness=np.zeros(shapes),
        row=np.zeros((hands, shapes + _CACHE_LINE)),
        toll=np.zeros((nodes, shapes), np.float32),
        blocks=Quotes(*np.zeros((3, len(block_class), shapes))),
        classes=Quotes(*np.zeros((3, class_base[-1], shapes))),
        by_part=Quotes(*np.full((3, len(options.part), 1), NOWHERE)),
    )
    return by_reference(market), order


def _even_ranges(work: Ints, count: int) -> Ints:
    """Where each of `count` ranges of about equal work starts, and where the last ends."""
    return np.append(np.searchsorted(starts(work), np.arange(count) * work.sum() / count), len(work))


def _size(supply: Supply, usage: Floats) -> Floats:
    """The part of a large node's GPUs that a replica takes, or else of its other resources."""
    measures = supply.room.shape[1] + 1
    fractions = usage[:, :measures] / supply.capacity[:, :measures].max(axis=0, initial=1)
    return np.maximum(np.where(fractions[:, -1] > 0, fractions[:, -1], fractions.max(axis=1)), _LEAST_SIZE)
