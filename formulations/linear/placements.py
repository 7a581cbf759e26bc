"""The decisions: how many jobs of each pool pick each option, and how many of their replicas go on each node.

A *choice* is a pool with one of its options, a *lot* is a choice with one of its parts, and a *placement* is a lot with
a node (and with a device, where that is known or matters). A job that isn't free is a pool whose counts are constants.
"""

import numpy as np

from formulations.linear.algebra import Linear, maxima
from formulations.linear.builder import Builder
from formulations.linear.scope import Scope, by_device, pools
from formulations.problem import DEVICE, NODE_LEVEL, NONE, Floats, Ints, Problem, ragged, spans, starts
from formulations.rows import groups
from formulations.valuation import Replicas, totals


class Choices:
    """Who picks what."""

    def __init__(self, builder: Builder, problem: Problem, scope: Scope) -> None:
        leader, self.job_pool, self.size = np.unique(pools(problem, scope), return_inverse=True, return_counts=True)
        self.template, free, option_start = problem.template[leader], scope.free[leader], problem.templates.option_start
        self._first_option = np.where(free, option_start[self.template], scope.base.option[leader])
        option_count = np.where(free, np.diff(option_start)[self.template], 1)
        self._start = starts(option_count)
        self.pool, self.option = spans(self._first_option, option_count)
        self.free = free[self.pool]
        self.picked = builder.columns("pick", self.size[self.pool] * self.free) + ~self.free
        builder.zero("pick_one", self.picked.into(self.pool, len(self.size)) - self.size)

    def of_jobs(self, option: Ints) -> Ints:
        return self._start[self.job_pool] + option - self._first_option[self.job_pool]


class Lots:
    """The parts of each choice."""

    def __init__(self, problem: Problem, choices: Choices) -> None:
        options, parts = problem.options, problem.parts
        self._problem, self._choices = problem, choices
        self.choice, listed = ragged(options.part_start, choices.option)
        self.start = starts(np.diff(options.part_start)[choices.option])
        self.part, self.pool, self.free = options.part[listed], choices.pool[self.choice], choices.free[self.choice]
        self.replicas, self.pinned = parts.replicas[self.part], parts.node[self.part] != NONE
        self.most = self.replicas * choices.size[self.pool]
        self.option_level = np.where(self.pinned, NONE, options.level[choices.option[self.choice]])
        self.part_level = parts.level[self.part]

    def of_replicas(self, option: Ints, replicas: Replicas) -> Ints:
        first_listed = starts(np.diff(self._problem.options.part_start)[option])
        return (self.start[self._choices.of_jobs(option)] - first_listed[:-1])[replicas.job] + replicas.listed


class Placements:
    """Where the replicas are: `count` of `lot` on `node`, and never more than `upper`."""

    def __init__(self, builder: Builder, problem: Problem, scope: Scope) -> None:
        self.problem = problem
        self.choices = choices = Choices(builder, problem, scope)
        self.lots = lots = Lots(problem, choices)
        parts = problem.parts

        base = Replicas(problem, scope.base)
        held = ~scope.free[base.job]
        pins = np.flatnonzero(lots.free & lots.pinned)
        lot, node, device, upper = self._candidates(scope, base.part[held], base.node[held])
        self.lot = np.concatenate((lots.of_replicas(scope.base.option, base)[held], pins, lot))
        self.node = np.concatenate((base.node[held], parts.node[lots.part[pins]], node))
        self.device = np.concatenate((base.device[held], parts.device[lots.part[pins]], device))
        self.upper = np.concatenate((np.ones(held.sum(), np.int64), lots.most[pins], upper))
        self.part, self.pinned, self.free = lots.part[self.lot], lots.pinned[self.lot], lots.free[self.lot]

        self.placed = builder.columns("place", upper)
        self.count = Linear.stack(Linear.of(np.ones(held.sum())), choices.picked[lots.choice[pins]], self.placed)
        wanted = choices.picked[lots.choice] * lots.replicas
        builder.zero("all_replicas", (self.placed.into(lot, len(wanted)) - wanted)[lots.free & ~lots.pinned])
        self._keep_together(builder, lots.choice, lots.option_level)
        self._keep_together(builder, np.arange(len(lots.part)), lots.part_level)

    def most(self, at: Ints, cell: Ints, count: int, amount: Floats | Ints | None = None) -> Floats:
        """A bound on each cell's sum of the placements `at`, which knows that a job picks only one option."""
        lots, lot = self.lots, self.lot[at]
        first, group = groups(cell, lot)
        each = np.ones(len(first)) if amount is None else maxima(group, amount, len(first))
        cell, lot = cell[first], lot[first]
        replicas = np.minimum(totals(group, self.upper[at], len(first)), lots.most[lot])
        first, group = groups(cell, lots.choice[lot])
        by_choice, cell, pool = totals(group, each * replicas, len(first)), cell[first], lots.pool[lot[first]]
        first, group = groups(cell, pool)
        size = self.choices.size[pool[first]]
        by_pool = np.minimum(maxima(group, by_choice, len(first)) * size, totals(group, by_choice, len(first)))
        return totals(cell[first], by_pool, count)

    def _candidates(self, scope: Scope, held_part: Ints, held_node: Ints) -> tuple[Ints, Ints, Ints, Ints]:
        """The lot, node, device and largest count of each placement that is to be decided."""
        problem, lots, parts, nodes = self.problem, self.lots, self.problem.parts, self.problem.nodes
        lot, node = self._allowed(np.flatnonzero(lots.free & ~lots.pinned), np.flatnonzero(scope.open))
        part, upper = lots.part[lot], lots.most[lot]

        room = nodes.room.copy()
        np.subtract.at(room, held_node, parts.demand[held_part])
        devices = np.diff(nodes.device_start)
        np.subtract.at(devices, held_node, parts.whole[held_part])
        per_device = DEVICE // np.maximum(parts.share[part], 1)
        needs = [(parts.demand[part, resource], room[node, resource]) for resource in range(room.shape[1])]
        needs += [(parts.whole[part], devices[node]), (np.sign(parts.share[part]), devices[node] * per_device)]
        for need, there in needs:
            upper = np.where(need > 0, np.minimum(upper, there // np.maximum(need, 1)), upper)

        fits = upper > 0
        for level in (lots.option_level[lot], lots.part_level[lot]):
            fits &= (level == NONE) | (nodes.domain[np.maximum(level, 0), node] != NONE)
            fits &= (level != NODE_LEVEL) | (upper >= lots.replicas[lot])
        split = by_device(problem)[part]
        at, device = spans(nodes.device_start[node], np.where(split, np.diff(nodes.device_start)[node], 1) * fits)
        upper = np.where(split, np.minimum(upper, per_device), upper)
        return lot[at], node[at], np.where(split[at], device, NONE), upper[at]

    def _allowed(self, lot: Ints, node: Ints) -> tuple[Ints, Ints]:
        """Each of these lots with each of these nodes that it may use, in order, by way of the views' classes."""
        parts, views, part = self.problem.parts, self.problem.views, self.lots.part[lot]
        class_start, node_class = starts(views.class_count), views.node_class[:, node]
        view, member = np.nonzero(node_class != NONE)
        cell = class_start[view] + node_class[view, member]
        members, member_start = node[member[np.argsort(cell)]], starts(np.bincount(cell, minlength=class_start[-1]))
        owner, entry = spans(parts.entry[part], views.class_count[parts.view[part]])
        owner, entry = owner[self.problem.allowed[entry]], entry[self.problem.allowed[entry]]
        pair, at = ragged(member_start, entry + (class_start[parts.view[part]] - parts.entry[part])[owner])
        order = np.lexsort((members[at], owner[pair]))
        return lot[owner[pair[order]]], members[at[order]]

    def _keep_together(self, builder: Builder, gang: Ints, level: Ints) -> None:
        """A domain holds whole gangs: of each lot, its replicas times the number of gangs there."""
        lots = self.lots
        at = np.flatnonzero(self.free & (level[self.lot] != NONE))
        domain = self.problem.nodes.domain[level[self.lot[at]], self.node[at]]
        builder.at_most_zero("in_domain", self.count[at[domain == NONE]])
        several = totals(gang, lots.replicas * ~lots.pinned, len(lots.start) + len(gang))[gang[self.lot[at]]] > 1
        at, domain = at[several], domain[several]

        first, site = groups(gang[self.lot[at]], domain)
        bound = np.flatnonzero(level != NONE)
        member_start = starts(np.bincount(gang[bound], minlength=gang.max(initial=0) + 1))
        site_gang = gang[self.lot[at[first]]]
        row_site, member = ragged(member_start, site_gang)
        row_start = starts(np.diff(member_start)[site_gang])
        row = row_start[site] + np.searchsorted(bound, self.lot[at]) - member_start[site_gang[site]]
        there, replicas = self.count[at].into(row, len(member)), lots.replicas[bound[member]]

        upper = self.choices.size[lots.pool[self.lot[at[first]]]].astype(float)
        np.minimum.at(upper, row_site, builder.most(there) // replicas)
        gangs = builder.columns("gangs", upper, lambda values: (there.at(values) / replicas)[row_start[:-1]])
        builder.zero("together", there - gangs[row_site] * replicas)
