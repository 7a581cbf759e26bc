"""One round of the market for room: at given prices, where each job would go, and what that proves.

Jobs choose twice. The cheapest choice gives the Lagrangian bound. A softened choice, in which dearer places get
exponentially less of the job, gives a demand that is smooth in the prices and so can be steered to the supply.

Prices go up from nodes to blocks of like nodes, to the views' classes, to parts and to options; demand comes back down
the same way. The inner loops run over all shapes without a branch, so that they are vectorised.
"""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulations.compiled import entry, kernel, summing_kernel
from formulations.problem import NONE, Flags, Floats, Ints, Options, Parts

NOWHERE = 1e300  # The price where a replica can't go. Unlike infinity, it can be subtracted from itself.


class Quotes(NamedTuple):
    """For each of some sets of places, and each shape."""

    cheapest: Floats
    softened: Floats  # the least of its places' softened prices while they are weighed, and then its own
    demand: Floats  # the sum of its places' weights while they are weighed, and then the replicas that it gets


class Market(NamedTuple):
    """Nodes are numbered block by block. A *block* is nodes that no view tells apart."""

    options: Options
    parts: Parts
    allowed: Flags
    entry_cost: Floats
    option_start: Ints
    jobs: Floats  # [template]
    job_size: Floats  # [template]; temperatures are in proportion to size
    shape_size: Floats
    shape: Ints  # for each of the options' parts; NONE if pinned
    first_class: Ints  # likewise: its view's rows in `classes`
    end_class: Ints
    member_block: Ints  # each pair of a block and a class that it is in
    member_class: Ints
    member_start: Ints  # [block]
    block_start: Ints
    hand_blocks: Ints
    hand_classes: Ints
    copies: NDArray[np.float32]  # [node, shape]
    usage: Floats  # [measure, shape]
    price: Floats  # [node, measure]
    option_cost: Floats  # with the tolls of pinned parts, and infinite for options ruled out
    # Results, and room to work in.
    load: Floats  # [node, measure]
    steepness: Floats  # [node, measure]; how fast the load falls as its price rises
    option_demand: Floats
    coldness: Floats  # [shape]
    row: Floats  # [hand, shape]
    toll: NDArray[np.float32]  # [node, shape]; later, the node's share of its block's demand
    blocks: Quotes
    classes: Quotes
    by_part: Quotes  # one column


def trade(market: Market, temperature: float, in_parallel: Callable[..., Iterable[Any]] = map) -> float:
    """Fills in the loads and the options' demands, and returns the sum of the jobs' cheapest choices.

    `in_parallel` is like `map`. The market's hands each take a range of blocks, or of views, and write to no other's.
    """
    market.coldness[:] = 1 / (temperature * market.shape_size)
    hands = range(len(market.row))
    list(in_parallel(partial(_quote_blocks, market), hands))
    list(in_parallel(partial(_quote_views, market), hands))
    paid = _choose_options(market, temperature)
    list(in_parallel(partial(_spread_over_classes, market), hands))
    list(in_parallel(partial(_spread_over_nodes, market), hands))
    return paid


@entry
def _quote_blocks(market: Market, hand: int) -> None:
    for block in range(market.hand_blocks[hand], market.hand_blocks[hand + 1]):
        _quote_block(market, hand, block)


@entry
def _quote_views(market: Market, hand: int) -> None:
    first, end = market.hand_classes[hand], market.hand_classes[hand + 1]
    _quote_classes(market, first, end)
    for listed in range(len(market.shape)):
        if market.shape[listed] != NONE and first <= market.first_class[listed] < end:
            _quote_part(market, listed)


@entry
def _choose_options(market: Market, temperature: float) -> float:
    paid = 0.0
    for template in range(len(market.jobs)):
        paid += market.jobs[template] * _choose(market, template, temperature)
    return paid


@entry
def _spread_over_classes(market: Market, hand: int) -> None:
    for listed in range(len(market.shape)):
        mine = market.hand_classes[hand] <= market.first_class[listed] < market.hand_classes[hand + 1]
        if mine and market.shape[listed] != NONE and market.by_part.demand[listed, 0] > 1e-5:
            _spread_part(market, listed)


@entry
def _spread_over_nodes(market: Market, hand: int) -> None:
    for block in range(market.hand_blocks[hand], market.hand_blocks[hand + 1]):
        _gather_demand(market, block)
        _load_nodes(market, hand, block)


@kernel
def _weight(above: float) -> float:
    """e to the power of minus `above`, as (1 - above / 256) ^ 256, and 0 where that is negligible."""
    weight = 1 - above / 256 if above < 16 else 0.0
    for _ in range(8):
        weight *= weight
    return weight


@kernel
def _open(quotes: Quotes, row: int, columns: int) -> None:
    for column in range(columns):
        quotes.cheapest[row, column], quotes.softened[row, column], quotes.demand[row, column] = NOWHERE, NOWHERE, 0.0


@kernel
def _close(quotes: Quotes, row: int, column: int, coldness: float) -> None:
    if quotes.demand[row, column]:
        quotes.softened[row, column] -= math.log(quotes.demand[row, column]) / coldness
        quotes.demand[row, column] = 0.0


@kernel
def _quote_block(market: Market, hand: int, block: int) -> None:
    blocks, shapes, row = market.blocks, len(market.shape_size), market.row
    first, end = market.block_start[block], market.block_start[block + 1]
    _open(blocks, block, shapes)
    for node in range(first, end):
        for shape in range(shapes):
            row[hand, shape] = 0.0 if market.copies[node, shape] else NOWHERE
        for measure in range(len(market.usage)):
            price = market.price[node, measure]
            for shape in range(shapes if price else 0):
                row[hand, shape] += price * market.usage[measure, shape]
        for shape in range(shapes):
            market.toll[node, shape] = row[hand, shape]
            blocks.cheapest[block, shape] = min(blocks.cheapest[block, shape], row[hand, shape])
    for node in range(first, end):
        for shape in range(shapes):
            above = max(market.toll[node, shape] - blocks.cheapest[block, shape], 0.0)
            weight = market.copies[node, shape] * _weight(above * market.coldness[shape])
            market.toll[node, shape] = weight
            blocks.demand[block, shape] += weight
    for shape in range(shapes):
        row[hand, shape] = 1 / max(blocks.demand[block, shape], 1e-30)
        blocks.softened[block, shape] = blocks.cheapest[block, shape]
        _close(blocks, block, shape, market.coldness[shape])
    for node in range(first, end):
        for shape in range(shapes):
            market.toll[node, shape] *= row[hand, shape]


@kernel
def _quote_classes(market: Market, first: int, end: int) -> None:
    """Block by block, because a block's classes are mostly those of the block before, and so still in the cache."""
    blocks, classes, shapes = market.blocks, market.classes, len(market.shape_size)
    for row in range(first, end):
        _open(classes, row, shapes)
    for at in range(len(market.member_block)):
        block, row = market.member_block[at], market.member_class[at]
        for shape in range(shapes if first <= row < end else 0):
            classes.cheapest[row, shape] = min(classes.cheapest[row, shape], blocks.cheapest[block, shape])
            classes.softened[row, shape] = min(classes.softened[row, shape], blocks.softened[block, shape])
    for at in range(len(market.member_block)):
        block, row = market.member_block[at], market.member_class[at]
        for shape in range(shapes if first <= row < end else 0):
            above = blocks.softened[block, shape] - classes.softened[row, shape]
            classes.demand[row, shape] += _weight(above * market.coldness[shape])
    for row in range(first, end):
        for shape in range(shapes):
            _close(classes, row, shape, market.coldness[shape])


@kernel
def _gather_demand(market: Market, block: int) -> None:
    blocks, classes = market.blocks, market.classes
    for at in range(market.member_start[block], market.member_start[block + 1]):
        row = market.member_class[at]
        for shape in range(len(market.shape_size)):
            above = blocks.softened[block, shape] - classes.softened[row, shape]
            blocks.demand[block, shape] += classes.demand[row, shape] * _weight(above * market.coldness[shape])


@summing_kernel
def _load_nodes(market: Market, hand: int, block: int) -> None:
    row, shapes = market.row, len(market.shape_size)
    for node in range(market.block_start[block], market.block_start[block + 1]):
        for shape in range(shapes):
            row[hand, shape] = market.toll[node, shape] * market.blocks.demand[block, shape]
        for measure in range(len(market.usage)):
            load = steepness = 0.0
            for shape in range(shapes):
                used = row[hand, shape] * market.usage[measure, shape]
                load += used
                steepness += used * market.usage[measure, shape] * market.coldness[shape]
            market.load[node, measure], market.steepness[node, measure] = load, steepness


@kernel
def _choose(market: Market, template: int, temperature: float) -> float:
    """Adds the template's jobs to the demand, and returns what one of them pays at least."""
    options, demand = market.options, market.option_demand
    first, end = market.option_start[template], market.option_start[template + 1]
    cheapest, least, total = math.inf, math.inf, 0.0
    for option in range(first, end):
        exact = softened = market.option_cost[option]
        for listed in range(options.part_start[option], options.part_start[option + 1]):
            if market.shape[listed] != NONE:
                exact += market.parts.replicas[options.part[listed]] * market.by_part.cheapest[listed, 0]
                softened += market.parts.replicas[options.part[listed]] * market.by_part.softened[listed, 0]
        demand[option] = softened
        cheapest, least = min(cheapest, exact), min(least, softened)
    for option in range(first, end):
        demand[option] = _weight((demand[option] - least) / (temperature * market.job_size[template]))
        total += demand[option]
    for option in range(first, end):
        demand[option] *= market.jobs[template] / total if total else 0.0
        for listed in range(options.part_start[option], options.part_start[option + 1]):
            market.by_part.demand[listed, 0] = demand[option] * market.parts.replicas[options.part[listed]]
    return cheapest


@kernel
def _quote_part(market: Market, listed: int) -> None:
    classes, shape = market.classes, market.shape[listed]
    first, end = market.first_class[listed], market.end_class[listed]
    offset = market.parts.entry[market.options.part[listed]] - first
    cheapest, least, total = NOWHERE, NOWHERE, 0.0
    for row in range(first, end):
        cost = market.entry_cost[offset + row] if market.allowed[offset + row] else NOWHERE
        cheapest, least = (
            min(cheapest, cost + classes.cheapest[row, shape]),
            min(least, cost + classes.softened[row, shape]),
        )
    for row in range(first, end):
        cost = market.entry_cost[offset + row] if market.allowed[offset + row] else NOWHERE
        total += _weight((cost + classes.softened[row, shape] - least) * market.coldness[shape])
    quotes = market.by_part
    quotes.cheapest[listed, 0], quotes.softened[listed, 0], quotes.demand[listed, 0] = cheapest, least, total
    _close(quotes, listed, 0, market.coldness[shape])


@kernel
def _spread_part(market: Market, listed: int) -> None:
    classes, shape, part = market.classes, market.shape[listed], market.options.part[listed]
    offset, replicas = market.parts.entry[part] - market.first_class[listed], market.by_part.demand[listed, 0]
    for row in range(market.first_class[listed], market.end_class[listed]):
        cost = market.entry_cost[offset + row] if market.allowed[offset + row] else NOWHERE
        above = cost + classes.softened[row, shape] - market.by_part.softened[listed, 0]
        classes.demand[row, shape] += replicas * _weight(above * market.coldness[shape])
