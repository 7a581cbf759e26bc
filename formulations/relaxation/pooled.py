"""Bounds on the tiers and on `waiting`, from a linear program over pooled jobs and nodes.

Tiers depend on who runs and not on where, so thousands of jobs and nodes collapse into a few hundred of each.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from formulations.problem import DEVICE, NONE, TIER_TOLERANCE, Floats, Ints, ragged
from formulations.relaxation.devices import Packing
from formulations.relaxation.pooling import pool
from formulations.relaxation.program import Program
from formulations.relaxation.supply import Supply, option_rows
from formulations.valuation import SUM_TOLERANCE, totals

_FEW_SIZES = 8
_OVERRUN_PRICE = 1000  # times the dearest option's cost, for the most that one job can add to a tier


class PooledProgram:
    def __init__(self, supply: Supply, most_columns: int) -> None:
        problem, self._supply = supply.problem, supply
        options, parts = problem.options, problem.parts
        self._pools = pools = pool(problem, supply, most_columns)
        self._program = program = Program()

        self._picked = program.columns(pools.jobs[pools.family])
        program.add(program.rows(pools.jobs, equal=True)[pools.family], self._picked, 1.0)
        owner, listed = ragged(options.part_start, pools.option)
        picked, part, pinned = self._picked[owner], options.part[listed], supply.pinned[listed]

        stream, group = np.nonzero(pools.most)
        flow = program.columns(pools.most[stream, group])
        seated = program.rows(np.zeros(len(pools.most)))
        program.add(seated[pools.stream[listed[~pinned]]], picked[~pinned], parts.replicas[part[~pinned]])
        program.add(seated[stream], flow, -1.0)
        capped = np.flatnonzero(pools.most_in_all < pools.most.sum(axis=1))
        counted = np.isin(stream, capped)
        program.add(
            program.rows(pools.most_in_all[capped])[np.searchsorted(capped, stream[counted])], flow[counted], 1.0
        )

        shape, home = pools.stream_shape[stream], part[pinned]
        column, group = np.append(flow, picked[pinned]), np.append(group, pools.group[parts.node[home]])
        whole, share = (
            np.append(supply.whole[shape], parts.whole[home]),
            np.append(supply.share[shape], parts.share[home]),
        )
        usage = np.concatenate(
            (supply.usage(supply.demand, supply.whole, supply.share)[shape], supply.pinned_usage[home])
        )
        capacity = np.zeros((pools.most.shape[1], usage.shape[1]))
        np.add.at(capacity, pools.group, supply.capacity)
        self._scale = 1 / np.maximum(usage.max(axis=0, initial=0), 1)
        self._room = program.rows(capacity * self._scale * (1 + 1e-14))
        program.add(self._room[group], column[:, None], usage * self._scale)

        self._packing = None
        if share.any():
            share[len(flow) :][np.append(supply.overfilled, False)[parts.device[home]]] = 0
            # Packing each group's devices on its own is a little tighter, but slow when shares come in many sizes.
            self._packed = pools.clan if len(np.unique(share)) > _FEW_SIZES else np.arange(len(capacity))
            fill, node_group = problem.nodes.device_fill, self._packed[pools.group]
            shared = (fill > 0) & (fill < DEVICE)
            device_group = np.repeat(node_group, np.diff(problem.nodes.device_start))[shared]
            empty = totals(node_group, supply.spare, self._packed.max() + 1)
            self._packing = Packing(program, share, device_group, DEVICE - fill[shared], empty, most_columns)
            row, amount = self._packing.row(self._packed[group], whole, share)
            program.add(row, column, amount)

        option, row, amount, cap = option_rows(problem, np.zeros(problem.goal_count - 1))
        column_of = np.full(len(options.level), NONE)
        column_of[pools.option] = self._picked
        kept = column_of[option] != NONE
        rows = program.rows(cap + SUM_TOLERANCE)
        program.add(rows[row[kept]], column_of[option[kept]], amount[kept])
        self._tier_rows = rows[: len(problem.tiers)]
        # A tier may pass its cap at a high price. Then caps that can't be met give a high bound, and not none.
        dearest = np.zeros(len(rows))
        np.maximum.at(dearest, row, amount)
        self._overrun = program.columns(np.full(len(problem.tiers), float(len(problem.template))))
        program.add(self._tier_rows, self._overrun, -dearest[: len(problem.tiers)])

    @property
    def iterations(self) -> int:
        return self._program.iterations

    def least(
        self, option_cost: Floats, caps: Floats, seconds: float, iterations: int, unwanted: Callable[[], bool]
    ) -> float:
        """A lower bound on the cost of the options picked, when the goals before the score are at most `caps`."""
        self._program.set_upper(self._tier_rows, caps[1:] + 2 * TIER_TOLERANCE)
        cost = np.zeros(len(self._program.upper))
        cost[self._picked] = option_cost[self._pools.option]
        steps, cost[self._overrun] = cost[cost != 0], _OVERRUN_PRICE * cost.max(initial=0)
        return _rounded_up(self._program.least(cost, seconds, iterations, unwanted), steps)

    def toll(self, demand: Ints, whole: Ints, share: Ints) -> NDArray[np.float32]:
        """[replica, node]; what such a replica's room is worth to the cost last minimised."""
        price = -self._program.dual
        toll = np.einsum("rm,gm->rg", self._supply.usage(demand, whole, share) * self._scale, price[self._room])
        if self._packing:
            row, amount = self._packing.row(self._packed[None], whole[:, None], share[:, None])
            toll += price[row] * amount
        return toll.astype(np.float32)[:, self._pools.group]


def _rounded_up(bound: float, costs: Floats) -> float:
    """To the next value that a sum of these costs can take, if they are all multiples of some millionths."""
    millionths = costs * 1e6
    if not len(costs) or millionths.max() > 1e15 or np.abs(millionths - millionths.round()).max() > 1e-6:
        return bound
    step = int(np.gcd.reduce(millionths.round().astype(np.int64))) / 1e6
    return max(bound, math.ceil((bound - TIER_TOLERANCE) / step) * step) if step else bound
