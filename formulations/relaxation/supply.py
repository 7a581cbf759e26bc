"""The nodes' room, and what replicas take of it, as linear rows that every valid assignment satisfies."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from formulations.problem import DEVICE, NODE_LEVEL, NONE, Floats, Ints, Problem, ragged, starts
from formulations.rows import distinct_rows, rounded_down

_MOST_SHAPES = 256
_MOST_BLOCK_SIZES = 3


class Supply:
    """A node's *measures* are its resources, the devices' worth taken, and the blocks of k whole devices for some k.

    A *shape* is what a replica takes, together with how many like it must share a domain.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        nodes, parts, options = problem.nodes, problem.parts, problem.options
        self.listed_option = np.repeat(np.arange(len(options.level)), np.diff(options.part_start))
        self.pinned = parts.node[options.part] != NONE
        _, at = ragged(options.part_start, problem.templates.fallback[problem.template])
        running = options.part[at]

        # Running jobs may overfill a node, so its capacity is at least what they hold.
        held = np.zeros_like(nodes.room)
        np.add.at(held, parts.node[running], parts.demand[running])
        self.room = np.maximum(nodes.room, held)  # and never below 0
        self.spare = np.diff(starts(nodes.device_fill == 0)[nodes.device_start])
        sharing, fill = running[parts.share[running] > 0], np.minimum(nodes.device_fill, DEVICE)
        left = np.where(fill > 0, DEVICE - fill, 0)
        np.add.at(fill, parts.device[sharing], parts.share[sharing])
        self.overfilled = fill > DEVICE  # [device]
        self.loose = np.diff(starts(left + np.maximum(fill - DEVICE, 0))[nodes.device_start]) / DEVICE
        self.gap = np.zeros(len(self.spare), np.int64)
        np.maximum.at(self.gap, np.repeat(np.arange(len(self.spare)), np.diff(nodes.device_start)), left)

        sizes = np.bincount(parts.whole[parts.node == NONE], minlength=2)
        common = np.argsort(-sizes[2:], kind="stable")[:_MOST_BLOCK_SIZES] + 2
        self.blocks = np.array(
            [*([1] if parts.share.any() and parts.whole.any() else []), *common[sizes[common] > 0]], int
        )
        self.capacity = np.column_stack((self.room, self.spare + self.loose, self.spare[:, None] // self.blocks))
        self._running = running
        self._find_shapes()

    def usage(self, demand: Ints, whole: Ints, share: Ints) -> Floats:
        """[replica, measure]"""
        return np.column_stack((demand, whole + share / DEVICE, whole[:, None] // self.blocks))

    @cached_property
    def pinned_usage(self) -> Floats:
        """[part, measure]. A running replica spoils more of a block than it fills: one GPU taken is one node not whole.

        So each device that running jobs hold is charged the least that any number of them cost their node per device.
        """
        nodes, parts, running = self.problem.nodes, self.problem.parts, self._running
        usage = self.usage(parts.demand, parts.whole, parts.share)
        if not len(running) or not len(self.blocks):
            return usage
        sharers = np.bincount(parts.device[running] + 1, minlength=len(nodes.device_fill) + 1)
        opens = np.append(False, nodes.device_fill == 0) & (sharers > 0)
        devices = parts.whole + (opens / np.maximum(sharers, 1))[parts.device + 1]
        held = np.bincount(parts.node[running], devices[running], len(self.spare)).round()[:, None]
        rate = np.zeros((len(self.spare), len(self.blocks)))
        for count in range(1, int(held.max()) + 1):
            lost = (self.spare[:, None] // self.blocks - (self.spare[:, None] - count) // self.blocks) / count
            rate = np.where(count <= held, lost if count == 1 else np.minimum(rate, lost), rate)
        blocks, filled = usage[:, -len(self.blocks) :], np.zeros_like(rate)
        np.add.at(filled, parts.node[running], blocks[running])
        blocks[:] = np.where(
            (rate * held > filled)[parts.node], (1 - 1e-12) * rate[parts.node] * devices[:, None], blocks
        )
        return usage

    @cached_property
    def copies(self) -> NDArray[np.float32]:
        """[shape, node]; at most how many replicas fit there. 0 also where too few fit in the node's domain."""
        copies = np.empty((len(self.whole), len(self.spare)), np.float32)
        columns = np.ascontiguousarray(self.room.T)
        for shape, (whole, share) in enumerate(zip(self.whole, self.share, strict=True)):
            fit = np.full(len(self.spare), 1 << 20) if not whole else self.spare // whole
            if share:
                on_shared = (self.gap >= share) * (self.loose * (DEVICE / share) + 1e-6).astype(int)
                fit = np.minimum(fit, self.spare * (DEVICE // share) + on_shared)
            for resource in np.flatnonzero(self.demand[shape]):
                fit = np.minimum(fit, columns[resource] // self.demand[shape, resource])
            if self.level[shape] != NONE:
                domain = self.problem.nodes.domain[self.level[shape]]
                fit = fit * (domain != NONE) * (np.bincount(domain + 1, fit)[domain + 1] >= self.together[shape])
            copies[shape] = fit
        return copies

    def _find_shapes(self) -> None:
        parts, options = self.problem.parts, self.problem.options
        part = options.part[~self.pinned]
        gang_level = options.level[self.listed_option[~self.pinned]]
        level = np.where((parts.level[part] == NONE) | (gang_level == NODE_LEVEL), gang_level, parts.level[part])
        level[parts.replicas[part] == 1] = NONE
        rest = np.column_stack((parts.whole, parts.share, parts.replicas))[part]
        rest[level == NONE, 2] = 1
        rows, shape = distinct_rows(np.column_stack((parts.demand[part], rest, level)))
        for digits in (6, 4, 3, 2, 1):
            if len(rows) <= _MOST_SHAPES:
                break
            rows, merged = distinct_rows(np.column_stack((rounded_down(rows[:, :-4], digits), rows[:, -4:])))
            shape = merged[shape]
        self.demand, (self.whole, self.share, self.together, self.level) = rows[:, :-4], rows[:, -4:].T
        self.shape = np.full(len(options.part), NONE)  # for each of the options' parts
        self.shape[~self.pinned] = shape


def option_rows(problem: Problem, caps: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """The tiers, then the sums, as rows over the options: each term's option, row and amount, and each row's cap.

    `caps` is for the goals before the score, as in a `Bound`.
    """
    options = problem.options
    option, column = np.nonzero((options.tier != NONE) & (options.tier_cost > 0))
    summed = np.repeat(np.arange(len(options.level)), np.diff(options.sum_start))
    cap = np.concatenate((caps[1:], problem.sums.cap - problem.sums.base))
    row = np.concatenate((options.tier[option, column], len(problem.tiers) + options.sum_index))
    amount = np.concatenate((options.tier_cost[option, column], options.sum_amount))
    capped = np.isfinite(cap[row])
    return np.concatenate((option, summed))[capped], row[capped], amount[capped], np.where(np.isfinite(cap), cap, 0.0)
