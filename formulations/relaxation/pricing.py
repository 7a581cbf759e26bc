"""A bound on the score, from a price on each node's room.

With the capacities priced and not enforced, each job can choose alone, and the sum of their choices less the worth of
all room is a lower bound whatever the prices are. They are found as in Sinkhorn's method for optimal transport: each
moves with the logarithm of demand over supply, while the jobs' choices are hardened step by step. What tallies and
groups cost is never below 0, and is left out.
"""

from concurrent.futures import Executor

import numpy as np
from numpy.typing import NDArray

from formulations.leftovers import least_stranded
from formulations.problem import DEVICE, NONE, TIER_TOLERANCE, Floats, Ints, starts
from formulations.relaxation.market import NOWHERE, trade
from formulations.relaxation.stalls import open_market
from formulations.relaxation.supply import Supply, option_rows
from formulations.valuation import totals

_HOTTEST, _COLDEST_IN_A_HURRY, _COLDEST = 1.0, 0.04, 0.004  # of what a job of size 1 typically costs
_STEP, _MOMENTUM = 1.1, 0.72
_MOST_PRESSURE = 2.0
_TINY = 1e-30


class Pricing:
    """Prices for the assignments whose goals before the score are at most `caps`.

    A measure's price is its *base*, which stands for the node's own costs, plus its *rent*, which is never below 0.
    """

    def __init__(
        self, supply: Supply, caps: Floats, pool: Executor | None = None, hands: int = 1, reached: float = 0.0
    ) -> None:
        """`reached` is the score of some such assignment."""
        problem = supply.problem
        score, options, parts, nodes = problem.score, problem.options, problem.parts, problem.nodes
        self._supply, self._map = supply, pool.map if pool and hands > 1 else map
        self._market, order = market, _ = open_market(problem, supply, hands)
        self._place = np.argsort(order)
        self._capacity = np.ascontiguousarray(supply.capacity[order].T)  # [measure, node], as are the prices

        # A node's own cost is at least linear in the devices' worth taken, since a device in use holds at most 1.
        self._base = np.zeros_like(self._capacity)
        self._base[supply.room.shape[1]] = (score.device + score.fill)[order]
        self._opening = np.where(nodes.occupied, 0.0, score.node)[order]
        fill = np.diff(starts(np.minimum(nodes.device_fill, DEVICE))[nodes.device_start]) / DEVICE
        in_use = score.node + score.device * (np.diff(nodes.device_start) - supply.spare) + score.fill * fill
        self._constant = score.constant + in_use[nodes.occupied].sum() - (score.device * supply.loose).sum()
        if rate := score.stranded[0]:
            least, slope = least_stranded(problem)
            self._constant += rate * least
            self._base[supply.room.shape[1]] -= rate * slope[order]

        self._pinned_option, part = supply.listed_option[supply.pinned], options.part[supply.pinned]
        self._pinned_node = self._place[parts.node[part]]
        self._pinned_usage = supply.pinned_usage[part].T
        option, row, amount, cap = option_rows(problem, caps)
        self._terms, self._cap = (option, row, amount), cap + 2 * TIER_TOLERANCE
        self._term_size = np.repeat(market.job_size, np.diff(market.option_start))[option]
        self._option_cost = np.array(score.option)
        self._option_cost[option[(row < len(problem.tiers)) & (amount > self._cap[row])]] = np.inf

        squares = (market.usage**2 / market.shape_size).sum(axis=1)
        self._least_response = 0.5 * ((squares + _TINY) / (market.usage.sum(axis=1) + _TINY))[:, None]
        self._rent = self._best_rent = self._lifted(np.zeros_like(self._capacity), 1 / (self._capacity + 1) ** 2)
        self._row_price = np.zeros(len(cap))
        self.bound = self._trade(1.0)
        self._unit_cost = self._typical_cost(reached - self.bound)
        self._earlier = self._rent, self._row_price

    def adjust(self, progress: float, rounds: float) -> None:
        """One of about that many rounds. `progress` runs from 0 in the first to 1 in the last."""
        coldest = min(max(12 / rounds**2, _COLDEST), _COLDEST_IN_A_HURRY)  # cold steps are short ones
        temperature = self._unit_cost * _HOTTEST * (coldest / _HOTTEST) ** progress
        rent, row_price = self._rent, self._row_price
        if (value := self._trade(temperature)) > self.bound:
            self.bound, self._best_rent = value, rent
        self._rent = self._next_rent(temperature, _MOMENTUM * (rent - self._earlier[0]))
        self._row_price = self._next_row_price(temperature, _MOMENTUM * (row_price - self._earlier[1]))
        self._earlier = rent, row_price

    def toll(self, demand: Ints, whole: Ints, share: Ints) -> NDArray[np.float32]:
        """[replica, node]; what such a replica's room is worth, the node's own cost included."""
        price = (self._base + self._best_rent)[:, self._place]
        return np.einsum("rm,mn->rn", self._supply.usage(demand, whole, share), price).astype(np.float32)

    def _trade(self, temperature: float) -> float:
        """The bound that the present prices prove, less what rounding could have added."""
        market, price, (option, row, amount) = self._market, self._base + self._rent, self._terms
        market.price[:] = price.T
        pinned = (self._pinned_usage * price[:, self._pinned_node]).sum(axis=0)
        market.option_cost[:] = self._option_cost + totals(self._pinned_option, pinned, len(self._option_cost))
        market.option_cost[:] += totals(option, amount * self._row_price[row], len(self._option_cost))
        paid = trade(market, temperature, self._map)
        credit = np.maximum((self._rent * self._capacity).sum(axis=0) - self._opening, 0).sum()
        credit += (self._row_price * self._cap).sum()
        return float(self._constant + paid - credit - 1e-10 * (abs(self._constant) + abs(paid) + abs(credit)))

    def _next_rent(self, temperature: float, momentum: Floats) -> Floats:
        """A Newton step on the logarithm of each load, damped where several measures of a node bind together."""
        market, load = self._market, self._market.load.T.copy()
        response = np.maximum(temperature * market.steepness.T / (load + _TINY), self._least_response)
        if len(self._pinned_node):
            staying = market.option_demand[self._pinned_option]
            load += [totals(self._pinned_node, amounts * staying, load.shape[1]) for amounts in self._pinned_usage]
        pressure = np.clip(np.log((load + _TINY) / (self._capacity + 1e-20)), -_MOST_PRESSURE, _MOST_PRESSURE)
        binding = np.maximum(((self._rent > 0) | (pressure > 0)).sum(axis=0), 1)
        step = _STEP * temperature / response / np.sqrt(binding)
        return self._lifted(self._rent + step * pressure + momentum, step)

    def _lifted(self, rent: Floats, step: Floats) -> Floats:
        """The nearest rents that together pay for opening their node. Up to there they cost the bound nothing."""
        short = np.flatnonzero((np.maximum(rent, 0) * self._capacity).sum(axis=0) < self._opening)
        low, step, capacity = rent[:, short], step[:, short], self._capacity[:, short]
        active, count = capacity > 0, NONE
        while len(short) and count != (count := int(active.sum())):
            missing = self._opening[short] - (low * capacity * active).sum(axis=0)
            raised = low + step * missing / ((step * capacity * active).sum(axis=0) + _TINY)
            active &= raised > 0
            rent[:, short] = raised * active
        return np.maximum(rent, 0)

    def _next_row_price(self, temperature: float, momentum: Floats) -> Floats:
        (option, row, amount), rows = self._terms, len(self._cap)
        used = amount * self._market.option_demand[option]
        load, mass = totals(row, used, rows), totals(row, np.abs(used), rows)
        response = (totals(row, used * amount / self._term_size, rows) + _TINY) / (mass + _TINY)
        pressure = (load - self._cap) / np.maximum(np.minimum(mass, np.abs(self._cap)), 1e-9)
        step = temperature * np.clip(pressure, -_MOST_PRESSURE, _MOST_PRESSURE) / response
        return np.maximum(self._row_price + step + momentum, 0)

    def _typical_cost(self, crowding: float) -> float:
        """What a job of size 1 pays when there is room for all, or for the lack of room if that is more."""
        market = self._market
        quoted = np.abs(market.by_part.cheapest[:, 0]) * (market.shape != NONE)
        by_option = np.abs(market.option_cost) + totals(self._supply.listed_option, quoted, len(market.option_cost))
        cheapest = np.minimum.reduceat(by_option, market.option_start[:-1])
        paid = (np.where(cheapest < NOWHERE / 2, cheapest, 0.0) * market.jobs).sum()
        return max(float(max(paid, crowding) / (market.job_size * market.jobs).sum()), 1e-6)
