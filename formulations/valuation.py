"""A plain recount of an `Assignment`: the reference for what the `Problem`'s primitives mean."""

from functools import cached_property

import numpy as np

from formulations.leftovers import stranded
from formulations.problem import (
    AT_MOST,
    COMPANY,
    COMPANY_OR_FIRST,
    DEVICE,
    DEVICE_LEVEL,
    EXCESS,
    LIMIT_TOLERANCE,
    NONE,
    PER_OTHER,
    SKEW,
    Assignment,
    Costs,
    Flags,
    Floats,
    Ints,
    Problem,
    ragged,
    spans,
    starts,
)

SUM_TOLERANCE = 1e-9


class InfeasibleError(ValueError):
    """The assignment breaks one of the Problem's primitives."""


def goals(problem: Problem, assignment: Assignment) -> Floats:
    """The excess over the limits, each tier, and the score."""
    return Valuation(problem, assignment).goals()


def measure(problem: Problem, assignment: Assignment, costs: Costs) -> float:
    return Valuation(problem, assignment).measure(costs)


class Replicas:
    """An assignment's replicas in slot order, each with its job, part and place."""

    def __init__(self, problem: Problem, assignment: Assignment) -> None:
        _, listed = ragged(problem.options.part_start, assignment.option)
        listed_part = problem.options.part[listed]
        self.listed = np.repeat(np.arange(len(listed)), problem.parts.replicas[listed_part])
        self.job, self.slot = spans(problem.slot_start[:-1], problem.option_replicas[assignment.option])
        self.part = listed_part[self.listed]
        self.node = assignment.node[self.slot]
        self.device = assignment.device[self.slot]
        self.pinned = problem.parts.node[self.part] != NONE


class Census:
    """The tallies' counts, kept only for the (tally, domain) cells that a replica is in."""

    def __init__(self, problem: Problem, replicas: Replicas) -> None:
        self._tallies = tallies = problem.tallies
        self._stride = max(len(problem.nodes.occupied), len(problem.nodes.device_fill), 1)
        self.replica, self.tie = ragged(problem.parts.tie_start, replicas.part)
        self.tally, self.amount = problem.ties.tally[self.tie], problem.ties.amount[self.tie]
        self.kind, level = tallies.kind[self.tally], tallies.level[self.tally]
        by_node = problem.nodes.domain[np.maximum(level, 0), replicas.node[self.replica]]
        self.domain = np.where(level == DEVICE_LEVEL, replicas.device[self.replica], by_node)

        counted = np.flatnonzero((self.domain != NONE) & (self.amount > 0))
        self._cells, cell = np.unique(self.tally[counted] * self._stride + self.domain[counted], return_inverse=True)
        counts = ~np.isin(self.kind[counted], (COMPANY, COMPANY_OR_FIRST))
        job_in_cell = cell * len(problem.template) + replicas.job[self.replica[counted]]
        counts[np.unique(job_in_cell, return_index=True)[1]] = True
        self._counts = totals(cell, self.amount[counted] * counts, len(self._cells))

    def count(self, tally: Ints, domain: Ints) -> Floats:
        wanted = tally * self._stride + domain
        at = np.searchsorted(self._cells, wanted)
        found = (np.append(self._cells, NONE)[at] == wanted) & (domain != NONE)
        return np.where(found, np.append(self._counts, 0.0)[at], 0.0)

    def failures(self) -> Floats:
        """How many times each replica fails each of its ties."""
        count, inside = self.count(self.tally, self.domain), self.domain != NONE
        others, limit = np.where(inside, count - self.amount, 0.0), self._tallies.limit[self.tally]
        everywhere = totals(self._cells // self._stride, self._counts, len(self._tallies.kind))
        first = inside & (self.amount > 0) & (everywhere[self.tally] == 1)
        by_kind = {
            AT_MOST: inside & (others > limit),
            COMPANY: others < 1,
            COMPANY_OR_FIRST: (others < 1) & ~first,
            SKEW: ~inside | (count - self._least_marked()[self.tally] > limit),
            PER_OTHER: others,
        }
        return np.select([self.kind == kind for kind in by_kind], list(by_kind.values()), 0.0)

    def excesses(self) -> Floats:
        tally, mark, count = self._marks(EXCESS)
        return totals(tally, np.maximum(count - mark, 0.0), len(self._tallies.kind))

    def _least_marked(self) -> Floats:
        tally, mark, count = self._marks(SKEW)
        least = np.full(len(self._tallies.kind), np.inf)
        np.minimum.at(least, tally[mark > 0], count[mark > 0])
        return np.where(np.isinf(least), 0.0, least)

    def _marks(self, kind: int) -> tuple[Ints, Floats, Floats]:
        chosen = np.flatnonzero(self._tallies.kind == kind)
        owner, at = ragged(self._tallies.mark_start, chosen)
        tally = chosen[owner]
        return tally, self._tallies.mark[at], self.count(tally, at - self._tallies.mark_start[tally])


class Valuation:
    """What a valid assignment uses, from which any measure follows. Raises `InfeasibleError` for an invalid one."""

    def __init__(self, problem: Problem, assignment: Assignment) -> None:
        self.problem, self.option = problem, assignment.option
        first = problem.templates.option_start
        foreign = (self.option < first[problem.template]) | (self.option >= first[problem.template + 1])
        _forbid(foreign, "options: job {} picks an option of another template")
        self.replicas = Replicas(problem, assignment)
        self._check_places()
        self.entry = self._entries()
        self._check_domains()
        self._free = self._free_room()
        self._device_fill = problem.nodes.device_fill.copy()
        self.devices_used, self.fill = self._devices()
        self.penalty = self._penalties()
        self._check_causes()
        self.group_cost = self._group_costs()

    @cached_property
    def census(self) -> Census:
        return Census(self.problem, self.replicas)

    @cached_property
    def in_use(self) -> Flags:
        in_use = self.problem.nodes.occupied.copy()
        in_use[self.replicas.node] = True
        return in_use

    @cached_property
    def stranded(self) -> float:
        spare = np.diff(self.problem.nodes.device_start) - self.devices_used.astype(np.int64)
        return float(stranded(self.problem, self._free, spare, self._device_fill).sum())

    def measure(self, costs: Costs) -> float:
        by_node = costs.node + costs.device * self.devices_used + costs.fill * self.fill
        picked = costs.option[self.option].sum() + costs.entry[self.entry].sum() + by_node[self.in_use].sum()
        grouped = (costs.group[: len(self.group_cost)] * self.group_cost).sum()
        left_over = costs.stranded[0] and costs.stranded[0] * self.stranded
        return float(costs.constant + picked + (costs.tally * self.penalty).sum() + grouped + left_over)

    def goals(self) -> Floats:
        problem = self.problem
        tier, cost = problem.options.tier[self.option], problem.options.tier_cost[self.option]
        tiers = totals(tier[tier != NONE], cost[tier != NONE], len(problem.tiers))
        over = [(self.measure(problem.measures[name]) - cap) / max(1.0, cap) for name, cap in problem.limits.items()]
        excess = sum(amount for amount in over if amount > LIMIT_TOLERANCE)
        return np.array([excess, *tiers, self.measure(problem.score)], float)

    def _check_places(self) -> None:
        nodes, parts, replicas = self.problem.nodes, self.problem.parts, self.replicas
        node, device, part, job = replicas.node, replicas.device, replicas.part, replicas.job
        _forbid((node < 0) | (node >= len(nodes.occupied)), "parts: job {} has a replica on no node", job)
        moved = (node != parts.node[part]) | (device != parts.device[part])
        _forbid(replicas.pinned & moved, "parts: job {} has a pinned replica out of its place", job)
        on_its_node = (nodes.device_start[node] <= device) & (device < nodes.device_start[node + 1])
        misplaced = np.where(parts.share[part] > 0, ~on_its_node, device != NONE)
        _forbid(misplaced, "devices: job {} has a share on no device of its node, or a device with no share", job)

    def _entries(self) -> Ints:
        problem, replicas, new = self.problem, self.replicas, ~self.replicas.pinned
        part = replicas.part[new]
        node_class = problem.views.node_class[problem.parts.view[part], replicas.node[new]]
        _forbid(node_class == NONE, "views: job {} is on a node outside its view", replicas.job[new])
        entry = problem.parts.entry[part] + node_class
        _forbid(~problem.allowed[entry], "allowed: job {} is on a node that it may not use", replicas.job[new])
        return entry

    def _check_domains(self) -> None:
        problem, replicas = self.problem, self.replicas
        option_level = np.where(replicas.pinned, NONE, problem.options.level[self.option[replicas.job]])
        for level, gang in ((option_level, replicas.job), (problem.parts.level[replicas.part], replicas.listed)):
            bound = level != NONE
            domain, job = problem.nodes.domain[level[bound], replicas.node[bound]], replicas.job[bound]
            strays = (np.diff(gang[bound], prepend=NONE) == 0) & (np.diff(domain, prepend=NONE) != 0)
            _forbid(strays | (domain == NONE), "levels: job {} is not within one domain", job)

    def _free_room(self) -> Ints:
        room, replicas = self.problem.nodes.room, self.replicas
        demand = self.problem.parts.demand[replicas.part]
        used = np.zeros_like(room)
        np.add.at(used, replicas.node, demand)
        overfills = ((used > room)[replicas.node] & (demand > 0)).any(axis=1) & ~replicas.pinned
        _forbid(overfills, "room: node {} is overfilled", replicas.node)
        return room - used

    def _devices(self) -> tuple[Floats, Floats]:
        """For each node, the devices taken whole or with any fill, and the devices' worth taken."""
        nodes, parts, replicas = self.problem.nodes, self.problem.parts, self.replicas
        shares, fill = replicas.device != NONE, self._device_fill
        device = replicas.device[shares]
        np.add.at(fill, device, parts.share[replicas.part[shares]])
        _forbid((fill[device] > DEVICE) & ~replicas.pinned[shares], "devices: device {} is overfilled", device)
        count = np.diff(nodes.device_start)
        whole = totals(replicas.node, parts.whole[replicas.part], len(count))
        used = whole + np.diff(starts(fill > 0)[nodes.device_start])
        _forbid(used > count, "devices: node {} has too few")
        return used, whole + np.diff(starts(np.minimum(fill, DEVICE))[nodes.device_start]) / DEVICE

    def _penalties(self) -> Floats:
        if not len(self.problem.tallies.kind):
            return np.zeros(0)
        census, ties = self.census, self.problem.ties
        failures = census.failures()
        _forbid(ties.hard[census.tie] & (failures > 0), "tallies: a hard tie to tally {} fails", census.tally)
        weighed = totals(census.tally, failures * ties.weight[census.tie], len(self.problem.tallies.kind))
        return weighed + census.excesses()

    def _check_causes(self) -> None:
        problem, replicas, new = self.problem, self.replicas, ~self.replicas.pinned
        templates, options = problem.templates, problem.options
        victim = np.flatnonzero(options.needs_cause[self.option])
        if not len(victim):
            return
        template, caused = problem.template[victim], np.zeros(len(victim), bool)
        clout = np.full(len(problem.nodes.occupied), NONE)
        np.maximum.at(clout, replicas.node[new], options.clout[self.option[replicas.job[new]]])
        owner, listed = ragged(options.part_start, templates.fallback[template])
        strongest = clout[problem.parts.node[options.part[listed]]]
        caused[owner[(strongest != NONE) & (strongest > templates.rank[template[owner]])]] = True
        owner, at = ragged(templates.witness_start, template)
        caused[owner[self.census.count(templates.witness_tally[at], templates.witness_domain[at]) > 0]] = True
        _forbid(~caused, "causes: nothing justifies the option of job {}", victim)

    def _group_costs(self) -> Floats:
        options, sums = self.problem.options, self.problem.sums
        if not len(sums.base):
            return np.zeros(0)
        _, at = ragged(options.sum_start, self.option)
        value = sums.base + totals(options.sum_index[at], options.sum_amount[at], len(sums.base))
        _forbid(value > sums.cap + SUM_TOLERANCE, "sums: sum {} is over its cap")
        cost = np.zeros(sums.group.max(initial=NONE) + 1)
        np.maximum.at(cost, sums.group[sums.group != NONE], value[sums.group != NONE])
        return cost


def totals(index: Ints, amounts: Floats | Ints, length: int) -> Floats:
    """The sum of the amounts at each index."""
    return np.bincount(index, amounts, length).astype(float, copy=False)


def _forbid(broken: Flags, message: str, culprit: Ints | None = None) -> None:
    if broken.any():
        at = int(broken.argmax())
        raise InfeasibleError(message.format(at if culprit is None else culprit[at]))
