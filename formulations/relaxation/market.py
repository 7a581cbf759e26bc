"""One round of the market for room: at given prices, where each job would go, and what that proves.

Jobs choose twice. The cheapest choice gives the Lagrangian bound. A softened choice, in which dearer places get
exponentially less of the job, gives a demand that is smooth in the prices and so can be steered to the supply.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from formulations.compiled import entry, kernel
from formulations.problem import NONE, Flags, Floats, Ints, Options, Parts

_NEGLIGIBLE = 12.0  # A choice this many temperatures above the best gets no demand.
CHEAPEST, SOFTENED, DEMAND = range(3)


@dataclass
class Market:
    """A *block* is nodes that no view tells apart, and a *pool* is a view as one shape sees it."""

    options: Options
    parts: Parts
    allowed: Flags
    entry_cost: Floats
    option_start: Ints
    jobs: Floats  # [template]
    job_size: Floats  # [template]; temperatures are in proportion to size
    shape_size: Floats
    pool: Ints  # for each of the options' parts; NONE if pinned
    pool_shape: Ints
    pool_view: Ints
    pool_start: Ints
    view_start: Ints  # each view's blocks
    view_block: Ints
    view_class: Ints
    block_start: Ints  # nodes are numbered block by block
    copies: NDArray[np.float32]  # [shape, node]
    toll: Floats  # [shape, node]
    option_cost: Floats  # with the tolls of pinned parts, and infinite for options ruled out
    # Results, and room to work in.
    demand: Floats  # [shape, node], in replicas
    option_demand: Floats
    by_block: Floats  # [shape × block, 3]
    by_class: Floats  # [pool's class, 3]
    by_part: Floats  # [options' part, 3]


@entry
def trade(market: Market, temperature: float) -> float:
    """Fills in the demands, and returns the sum of the jobs' cheapest choices."""
    for shape in range(len(market.shape_size)):
        _quote_blocks(market, shape, temperature * market.shape_size[shape])
    for pool in range(len(market.pool_shape)):
        _quote_classes(market, pool, temperature * market.shape_size[market.pool_shape[pool]])
    total = 0.0
    for template in range(len(market.jobs)):
        total += market.jobs[template] * _choose(market, template, temperature)
    for pool in range(len(market.pool_shape)):
        _spread_over_blocks(market, pool, temperature * market.shape_size[market.pool_shape[pool]])
    blocks = len(market.block_start) - 1
    for shape in range(len(market.shape_size)):
        for block in range(blocks):
            wanted = market.by_block[shape * blocks + block, DEMAND]
            for node in range(market.block_start[block], market.block_start[block + 1]):
                market.demand[shape, node] *= wanted
    return total


@kernel
def _weight(above: float, temperature: float) -> float:
    return math.exp(-above / temperature) if above < _NEGLIGIBLE * temperature else 0.0


@kernel
def _quote_blocks(market: Market, shape: int, temperature: float) -> None:
    """Leaves in `demand` each node's share of its block's."""
    blocks = len(market.block_start) - 1
    for block in range(blocks):
        first, end = market.block_start[block], market.block_start[block + 1]
        least, total = math.inf, 0.0
        for node in range(first, end):
            least = min(least, market.toll[shape, node] if market.copies[shape, node] else math.inf)
        for node in range(first, end):
            copies = market.copies[shape, node]
            weight = min(copies, 64.0) * _weight(market.toll[shape, node] - least, temperature) if copies else 0.0
            market.demand[shape, node] = weight
            total += weight
        for node in range(first, end if total else first):
            market.demand[shape, node] /= total
        _quote(market.by_block, shape * blocks + block, least, total, temperature)


@kernel
def _quote(quotes: Floats, row: int, least: float, total: float, temperature: float) -> None:
    quotes[row, CHEAPEST], quotes[row, DEMAND] = least, 0.0
    quotes[row, SOFTENED] = least - temperature * math.log(total) if total else math.inf


@kernel
def _quote_classes(market: Market, pool: int, temperature: float) -> None:
    blocks, classes, view = market.by_block, market.by_class, market.pool_view[pool]
    base, first = market.pool_shape[pool] * (len(market.block_start) - 1), market.pool_start[pool]
    for row in range(first, market.pool_start[pool + 1]):
        classes[row, CHEAPEST], classes[row, SOFTENED], classes[row, DEMAND] = math.inf, math.inf, 0.0
    for at in range(market.view_start[view], market.view_start[view + 1]):
        row, block = first + market.view_class[at], base + market.view_block[at]
        classes[row, CHEAPEST] = min(classes[row, CHEAPEST], blocks[block, CHEAPEST])
        classes[row, SOFTENED] = min(classes[row, SOFTENED], blocks[block, SOFTENED])
    for at in range(market.view_start[view], market.view_start[view + 1]):
        row, block = first + market.view_class[at], base + market.view_block[at]
        classes[row, DEMAND] += _weight(blocks[block, SOFTENED] - classes[row, SOFTENED], temperature)
    for row in range(first, market.pool_start[pool + 1]):
        if classes[row, DEMAND]:
            classes[row, SOFTENED] -= temperature * math.log(classes[row, DEMAND])
            classes[row, DEMAND] = 0.0


@kernel
def _spread_over_blocks(market: Market, pool: int, temperature: float) -> None:
    blocks, classes, view = market.by_block, market.by_class, market.pool_view[pool]
    base = market.pool_shape[pool] * (len(market.block_start) - 1)
    for at in range(market.view_start[view], market.view_start[view + 1]):
        row, block = market.pool_start[pool] + market.view_class[at], base + market.view_block[at]
        if classes[row, DEMAND]:
            share = _weight(blocks[block, SOFTENED] - classes[row, SOFTENED], temperature)
            blocks[block, DEMAND] += classes[row, DEMAND] * share


@kernel
def _choose(market: Market, template: int, temperature: float) -> float:
    """Adds the template's jobs to the demand, and returns what one pays at least."""
    options, first, end = market.options, market.option_start[template], market.option_start[template + 1]
    cheapest, least, total = math.inf, math.inf, 0.0
    for option in range(first, end):
        exact = softened = market.option_cost[option]
        for listed in range(options.part_start[option], options.part_start[option + 1]):
            if market.pool[listed] != NONE and exact < math.inf:
                _quote_part(market, listed, temperature)
                exact += market.parts.replicas[options.part[listed]] * market.by_part[listed, CHEAPEST]
                softened += market.parts.replicas[options.part[listed]] * market.by_part[listed, SOFTENED]
        market.option_demand[option] = softened
        cheapest, least = min(cheapest, exact), min(least, softened)
    for option in range(first, end):
        market.option_demand[option] = _weight(market.option_demand[option] - least, temperature * market.job_size[template])
        total += market.option_demand[option]
    for option in range(first, end):
        if market.option_demand[option]:
            market.option_demand[option] *= market.jobs[template] / total
            for listed in range(options.part_start[option], options.part_start[option + 1]):
                if market.pool[listed] != NONE:
                    _spread_over_classes(market, listed, market.option_demand[option], temperature)
    return cheapest


@kernel
def _quote_part(market: Market, listed: int, temperature: float) -> None:
    pool, classes = market.pool[listed], market.by_class
    first, end = market.pool_start[pool], market.pool_start[pool + 1]
    offset = market.parts.entry[market.options.part[listed]] - first
    temperature *= market.shape_size[market.pool_shape[pool]]
    cheapest, least, total = math.inf, math.inf, 0.0
    for row in range(first, end):
        if market.allowed[offset + row]:
            cheapest = min(cheapest, market.entry_cost[offset + row] + classes[row, CHEAPEST])
            least = min(least, market.entry_cost[offset + row] + classes[row, SOFTENED])
    for row in range(first, end):
        if market.allowed[offset + row]:
            total += _weight(market.entry_cost[offset + row] + classes[row, SOFTENED] - least, temperature)
    _quote(market.by_part, listed, least, total, temperature)
    market.by_part[listed, CHEAPEST] = cheapest


@kernel
def _spread_over_classes(market: Market, listed: int, jobs: float, temperature: float) -> None:
    pool, part, classes = market.pool[listed], market.options.part[listed], market.by_class
    offset = market.parts.entry[part] - market.pool_start[pool]
    temperature *= market.shape_size[market.pool_shape[pool]]
    for row in range(market.pool_start[pool], market.pool_start[pool + 1]):
        if market.allowed[offset + row]:
            above = market.entry_cost[offset + row] + classes[row, SOFTENED] - market.by_part[listed, SOFTENED]
            classes[row, DEMAND] += jobs * market.parts.replicas[part] * _weight(above, temperature)


@entry
def post_tolls(market: Market, usage: Floats, price: Floats) -> None:
    """`usage` is [shape, measure], and `price` [measure, node]."""
    for shape in range(len(usage)):
        for node in range(market.block_start[len(market.block_start) - 1]):
            market.toll[shape, node] = 0.0
        for measure in range(len(price)):
            amount = usage[shape, measure]
            for node in range(market.block_start[len(market.block_start) - 1] if amount else 0):
                market.toll[shape, node] += amount * price[measure, node]


@entry
def add_loads(market: Market, usage: Floats, load: Floats) -> None:
    """Adds to `load`, which is [measure, node], what the demand uses."""
    for shape in range(len(usage)):
        for measure in range(len(load)):
            amount = usage[shape, measure]
            for node in range(market.block_start[len(market.block_start) - 1] if amount else 0):
                load[measure, node] += amount * market.demand[shape, node]
