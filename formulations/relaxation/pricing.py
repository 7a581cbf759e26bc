"""A bound on the score, from a price on each node's room.

With the capacities priced and not enforced, each job can choose alone, and the sum of their choices less the worth of
all room is a lower bound whatever the prices are. They are found as in Sinkhorn's method for optimal transport: each
moves with the logarithm of demand over supply, while the jobs' choices are hardened step by step.
"""

import os
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from formulations.compiled import by_reference
from formulations.problem import DEVICE, NONE, TIER_TOLERANCE, Floats, Ints, Problem, starts
from formulations.relaxation.market import Market, add_loads, post_tolls, trade
from formulations.relaxation.supply import Supply, option_rows
from formulations.rows import distinct_rows
from formulations.valuation import totals

E = lambda name, default: float(os.environ.get(name, default))
_MOMENTUM = E("MOM", 0.85)
_HOTTEST, _COLDEST = E("HOT", 0.45), E("COLD", 0.004)  # of what a job of size 1 typically costs
_LARGEST_STEP = 2.0


class Pricing:
    """Prices for the assignments whose goals before the score are at most `caps`."""

    def __init__(self, problem: Problem, supply: Supply, caps: Floats) -> None:
        self._problem, self._supply = problem, supply
        self.bound = -np.inf
        score, options, parts = problem.score, problem.options, problem.parts
        blocks, block = distinct_rows(np.column_stack((*problem.views.node_class, np.zeros(len(supply.spare), np.int32))))
        self._order = order = np.argsort(block, kind="stable")
        self._place = np.argsort(order)

        # A node's own cost is at least linear in the devices' worth taken, as each device in use holds at most 1.
        self._capacity = np.ascontiguousarray(supply.capacity[order].T)
        self._base = np.zeros_like(self._capacity)
        self._base[supply.room.shape[1]] = (score.device + score.fill)[order]
        occupied = problem.nodes.occupied
        self._opening = np.where(occupied, 0.0, score.node)[order]
        fill = np.diff(starts(np.minimum(problem.nodes.device_fill, DEVICE))[problem.nodes.device_start]) / DEVICE
        used = np.diff(problem.nodes.device_start) - supply.spare
        fixed = (score.node + score.device * used + score.fill * fill)[occupied].sum()
        self._constant = score.constant + fixed - (score.device * supply.loose).sum()

        self._pinned_option, part = supply.listed_option[supply.pinned], options.part[supply.pinned]
        self._pinned_node = self._place[parts.node[part]]
        self._pinned_usage = supply.usage(parts.demand[part], parts.whole[part], parts.share[part]).T
        option, row, amount, cap = option_rows(problem, caps)
        self._option_cost = np.array(score.option)
        self._option_cost[option[(row < len(problem.tiers)) & (amount > cap[row] + 2 * TIER_TOLERANCE)]] = np.inf
        self._terms, self._cap = (option, row, amount), cap + 2 * TIER_TOLERANCE

        self._market = self._open_market(blocks[:, :-1], starts(np.bincount(block)))
        self._rent = self._best_rent = self._lifted(np.zeros_like(self._capacity), np.ones_like(self._capacity))
        self._row_price = np.zeros(len(cap))
        self._push = np.zeros_like(self._capacity)
        self.round_size = self._market.demand.size + len(problem.allowed) + 3 * len(self._market.pool_shape) * len(blocks) // 3
        self.unit_cost = self._typical_cost()

    def rounds(self, count: int) -> Iterator[float]:
        """Yields the best bound so far after each."""
        earlier_rent, earlier_row_price = self._rent, self._row_price
        for temperature in self.unit_cost * np.geomspace(_HOTTEST, _COLDEST, count):
            value = self._trade(temperature)
            if value > self.bound:
                self.bound, self._best_rent = value, self._rent
            rent, row_price = self._rent, self._row_price
            self._rent = self._next_rent(temperature, _MOMENTUM * (rent - earlier_rent))
            self._row_price = self._next_row_price(temperature, _MOMENTUM * (row_price - earlier_row_price))
            earlier_rent, earlier_row_price = rent, row_price
            self.last = value
            yield self.bound

    def toll(self, demand: Ints, whole: Ints, share: Ints) -> NDArray[np.float32]:
        """[replica, node]; what such a replica's room is worth, the node's own cost included."""
        price = (self._base + self._best_rent)[:, self._place]
        return np.einsum("rm,mn->rn", self._supply.usage(demand, whole, share), price).astype(np.float32)

    def _trade(self, temperature: float) -> float:
        market, price, (option, row, amount) = self._market, self._base + self._rent, self._terms
        post_tolls(market, self._supply.shape_usage, price)
        pinned = (self._pinned_usage * price[:, self._pinned_node]).sum(axis=0)
        market.option_cost[:] = self._option_cost + totals(self._pinned_option, pinned, len(self._option_cost))
        market.option_cost[:] += totals(option, amount * self._row_price[row], len(self._option_cost))
        paid = trade(market, temperature)
        credit = np.maximum((self._rent * self._capacity).sum(axis=0) - self._opening, 0).sum()
        credit += (self._row_price * self._cap).sum()
        return self._constant + paid - credit - 1e-10 * (abs(self._constant) + abs(paid) + abs(credit))

    def _next_rent(self, temperature: float, momentum: Floats) -> Floats:
        market, usage = self._market, self._supply.shape_usage
        load, slope = np.zeros((2, *self._capacity.shape))
        add_loads(market, usage, load)
        add_loads(market, usage**2 / market.shape_size[:, None], slope)
        for measure, amounts in enumerate(self._pinned_usage if len(self._pinned_node) else ()):
            load[measure] += totals(self._pinned_node, amounts * market.option_demand[self._pinned_option], load.shape[1])
        typical = np.maximum((usage**2 / market.shape_size[:, None]).sum(axis=0), 1e-30) / np.maximum(usage.sum(axis=0), 1e-30)
        # How fast the logarithm of the load falls as the price rises, at temperature 1.
        response = np.maximum(slope / np.maximum(load, 1e-30), 0.5 * typical[:, None])
        pressure = np.clip(np.log((load + 1e-30) / (self._capacity + 1e-20)), -E("CL", 2), E("CH", 2))
        binding = np.maximum(((self._rent > 0) | (pressure > 0)).sum(axis=0), 1)
        step = E("ETA", 1.1) * temperature / response / binding ** E("DAMP", 0.5)
        push, before = step * pressure, self._push
        self._push = push
        return self._lifted(self._rent + push + momentum + E("NES", 0) * (push - before), step)

    def _lifted(self, rent: Floats, step: Floats) -> Floats:
        """No rent is negative, and a node's rents together at least pay for opening it: up to there they are free."""
        short = np.flatnonzero((np.maximum(rent, 0) * self._capacity).sum(axis=0) < self._opening)
        if len(short):
            low, step, capacity = rent[:, short], step[:, short], self._capacity[:, short]
            active = capacity > 0
            for _ in range(len(rent)):
                missing = self._opening[short] - (low * capacity * active).sum(axis=0)
                raised = low + step * missing / np.maximum((step * capacity * active).sum(axis=0), 1e-30)
                active &= raised > 0
            rent[:, short] = raised * active
        return np.maximum(rent, 0)

    def _next_row_price(self, temperature: float, momentum: Floats) -> Floats:
        (option, row, amount), market = self._terms, self._market
        used = amount * market.option_demand[option]
        load, mass = totals(row, used, len(self._cap)), totals(row, np.abs(used), len(self._cap))
        size = np.repeat(market.job_size, np.diff(market.option_start))[option]
        response = np.maximum(totals(row, used * amount / size, len(self._cap)), 1e-30) / np.maximum(mass, 1e-30)
        pressure = np.clip((load - self._cap) / np.maximum(np.minimum(mass, np.abs(self._cap)), 1e-9), -_LARGEST_STEP, _LARGEST_STEP)
        return np.maximum(self._row_price + temperature * pressure / response + momentum, 0)

    def _typical_cost(self) -> float:
        """What a job of size 1 pays when there is room for all, as a scale for temperatures."""
        self.bound = self._trade(1.0)
        market = self._market
        quoted = market.by_part[:, 0][market.pool != NONE]
        by_option = np.abs(market.option_cost) + totals(self._supply.listed_option[market.pool != NONE], np.abs(quoted), len(market.option_cost))
        cheapest = np.minimum.reduceat(by_option, market.option_start[:-1])
        cheapest = np.where(np.isfinite(cheapest), cheapest, 0.0)
        return max(float((cheapest * market.jobs).sum() / (market.job_size * market.jobs).sum()), 1e-6)

    def _open_market(self, block_class: NDArray[np.int32], block_start: Ints) -> Market:
        problem, supply = self._problem, self._supply
        options, parts, free = problem.options, problem.parts, ~supply.pinned
        pools, pool_of_free = distinct_rows(np.column_stack((supply.shape[free], parts.view[options.part[free]])))
        pool = np.full(len(options.part), NONE)
        pool[free] = pool_of_free
        pool_start = starts(problem.views.class_count[pools[:, 1]])
        view, view_block = np.nonzero(block_class.T != NONE)
        listed_size = self._size(supply.usage(parts.demand, parts.whole, parts.share)) * parts.replicas
        option_size = totals(supply.listed_option, listed_size[options.part], len(options.level))
        shapes, nodes = len(supply.whole), len(self._order)
        return by_reference(
            Market(
                *(options, parts, problem.allowed, problem.score.entry, problem.templates.option_start),
                jobs=np.bincount(problem.template, minlength=len(problem.templates.rank)).astype(float),
                job_size=np.maximum(np.maximum.reduceat(option_size, problem.templates.option_start[:-1]), 1e-3),
                shape_size=self._size(supply.shape_usage),
                pool=pool,
                pool_shape=pools[:, 0],
                pool_view=pools[:, 1],
                pool_start=pool_start,
                view_start=starts(np.bincount(view, minlength=block_class.shape[1])),
                view_block=view_block,
                view_class=block_class[view_block, view].astype(np.int64),
                block_start=block_start,
                copies=supply.copies[:, self._order],
                toll=np.zeros((shapes, nodes)),
                option_cost=np.zeros(len(options.level)),
                demand=np.zeros((shapes, nodes)),
                option_demand=np.zeros(len(options.level)),
                by_block=np.zeros((shapes * (len(block_start) - 1), 3)),
                by_class=np.zeros((pool_start[-1], 3)),
                by_part=np.zeros((len(options.part), 3)),
            )
        )

    def _size(self, usage: Floats) -> Floats:
        """The part of a large node's GPUs that a replica takes, or else of its other resources."""
        resources = self._supply.room.shape[1]
        fractions = usage[:, : resources + 1] / np.maximum(self._capacity[: resources + 1].max(axis=1, initial=0), 1)
        return np.maximum(np.where(fractions[:, -1] > 0, fractions[:, -1], fractions.max(axis=1)), 1e-3)
