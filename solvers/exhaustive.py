"""Tries every assignment of a very small Problem, which takes less time than setting a search up."""

from typing import NamedTuple

import numpy as np

from formulations.problem import NODE_LEVEL, NONE, TIER_TOLERANCE, Assignment, Flags, Floats, Ints, Problem
from formulations.valuation import SUM_TOLERANCE

_MOST_JOBS = 32
_MOST_TRIED = 6000  # partial assignments


class Choices(NamedTuple):
    """What one job could do if it were alone. A node of NONE is waiting."""

    option: Ints
    node: Ints
    takes: Ints  # [choice, resource and then devices]
    adds: Floats  # [choice, each tier, then each sum, then the score without the waking of the node]


def best_of_all(problem: Problem) -> Assignment | None:
    """An optimum, or None if there are too many assignments, or jobs do more than wait or start one whole replica.

    Among equals the earlier jobs start, and on the nodes with the fewest devices to spare.
    """
    fixed = np.diff(problem.templates.option_start)[problem.template] == 1
    jobs = np.flatnonzero(~fixed).tolist()
    if len(jobs) > _MOST_JOBS or not _is_plain(problem, fixed):
        return None
    table, assignment = _Table(problem, fixed), problem.fallback()
    if not all(table.extend(table.choices(job)) for job in jobs):
        return None
    for job, (option, node) in zip(jobs, table.best(), strict=True):
        assignment.option[job] = option
        if node != NONE:
            assignment.node[problem.slot_start[job]] = node
    return assignment


def _is_plain(problem: Problem, fixed: Flags) -> bool:
    parts, options = problem.parts, problem.options
    if problem.limits or len(problem.tallies.kind) or options.needs_cause.any() or parts.share.any():
        return False
    if problem.score.stranded.any():
        return False
    free = np.ones(len(options.level), bool)
    free[problem.templates.fallback[problem.template[fixed]]] = False
    listed = options.part[np.repeat(free, np.diff(options.part_start))]
    anywhere = (options.level[free] <= NODE_LEVEL).all() and (parts.level[listed] <= NODE_LEVEL).all()
    return bool(anywhere and (problem.option_replicas[free] <= 1).all() and (parts.node[listed] == NONE).all())


class _Table:
    """Every valid assignment of the jobs so far, one to a row. Arrays by node end with an entry for NONE."""

    def __init__(self, problem: Problem, fixed: Flags) -> None:
        self._problem, nodes, parts, options = problem, problem.nodes, problem.parts, problem.options
        self._takes = np.column_stack((parts.demand, parts.whole))
        count = len(nodes.occupied)
        owner = np.repeat(np.arange(count), np.diff(nodes.device_start))
        self._room = np.zeros((count + 1, self._takes.shape[1]), np.int64)
        self._room[:-1, :-1], self._room[:-1, -1] = nodes.room, np.bincount(owner[nodes.device_fill == 0], None, count)
        self._waking = np.append(problem.score.node * ~nodes.occupied, 0.0)
        self._per_device = problem.score.device + problem.score.fill
        self._sums = slice(len(problem.tiers), -1)
        self._totals = np.concatenate((np.zeros(len(problem.tiers)), problem.sums.base, [0.0]))[None]
        for option in problem.templates.fallback[problem.template[fixed]].tolist():
            self._totals += self._adds(option)
            for part in options.part[options.part_start[option] : options.part_start[option + 1]].tolist():
                self._room[parts.node[part]] -= self._takes[part]
                self._waking[parts.node[part]] = 0.0
        self._choices: list[Choices] = []
        self._picked = np.zeros((1, 0), np.int64)  # [row, job]; in its choices
        self._node = np.zeros((1, 0), np.int64)
        self._taken = np.zeros((1, 0, self._takes.shape[1]), np.int64)
        self._spare = np.zeros(1, np.int64)
        self._tried = 0

    def choices(self, job: int) -> Choices:
        problem, template = self._problem, self._problem.template[job]
        each = map(self._ways, range(*problem.templates.option_start[template : template + 2]))
        return Choices(*map(np.concatenate, zip(*each, strict=True)))

    def extend(self, choices: Choices) -> bool:
        """With one more job. False if that would be too much work."""
        self._tried += len(self._totals) * len(choices.node)
        if self._tried > _MOST_TRIED:
            return False
        row, pick = np.divmod(np.arange(len(self._totals) * len(choices.node)), len(choices.node))
        node, takes = choices.node[pick], choices.takes[pick]
        beside = self._node[row] == node[:, None]
        left = self._room[node] - takes - np.einsum("rj,rjk->rk", beside, self._taken[row])
        totals = self._totals[row] + choices.adds[pick]
        totals[:, -1] += self._waking[node] * ~beside.any(axis=1)
        over = (totals[:, self._sums] > self._problem.sums.cap + SUM_TOLERANCE).any(axis=1)
        valid = np.flatnonzero(~(((left < 0) & (takes > 0)).any(axis=1) | over))
        row = row[valid]
        self._choices.append(choices)
        self._picked = np.column_stack((self._picked[row], pick[valid]))
        self._node = np.column_stack((self._node[row], node[valid]))
        self._taken = np.concatenate((self._taken[row], takes[valid, None]), axis=1)
        self._totals, self._spare = totals[valid], self._spare[row] + left[valid, -1]
        return True

    def best(self) -> list[tuple[int, int]]:
        """Each job's option and node."""
        problem, totals, rows = self._problem, self._totals, np.arange(len(self._totals))
        score, sums = totals[:, -1].copy(), totals[:, self._sums]
        for group in range(problem.sums.group.max(initial=NONE) + 1):
            score += problem.score.group[group] * sums[:, problem.sums.group == group].max(axis=1, initial=0.0)
        waits = (self._node == NONE) @ 0.5 ** np.arange(len(self._choices))
        tiers = [(tier, TIER_TOLERANCE) for tier in totals.T[: len(problem.tiers)]]
        for goal, tolerance in (*tiers, (score, 1e-12 * (1 + abs(score.min()))), (waits, 0), (self._spare, 0)):
            rows = rows[goal[rows] <= goal[rows].min() + tolerance]
        picked = zip(self._choices, self._picked[rows[0]].tolist(), strict=True)
        return [(each.option[pick], each.node[pick]) for each, pick in picked]

    def _ways(self, option: int) -> Choices:
        problem, adds = self._problem, self._adds(option)[None]
        if not problem.option_replicas[option]:
            return Choices(np.array([option]), np.array([NONE]), np.zeros_like(self._room[:1]), adds)
        parts, part = problem.parts, problem.options.part[problem.options.part_start[option]]
        node_class, takes = problem.views.node_class[parts.view[part]], self._takes[part]
        node = ((node_class != NONE) & ((self._room[:-1] >= takes) | (takes == 0)).all(axis=1)).nonzero()[0]
        node = node[problem.allowed[parts.entry[part] + node_class[node]]]
        adds = adds.repeat(len(node), axis=0)
        adds[:, -1] += problem.score.entry[parts.entry[part] + node_class[node]] + takes[-1] * self._per_device[node]
        return Choices(np.full(len(node), option), node, takes[None].repeat(len(node), axis=0), adds)

    def _adds(self, option: int) -> Floats:
        options, adds = self._problem.options, np.zeros(self._totals.shape[1])
        for tier, cost in zip(options.tier[option].tolist(), options.tier_cost[option].tolist(), strict=True):
            if tier != NONE:
                adds[tier] += cost
        for term in range(options.sum_start[option], options.sum_start[option + 1]):
            adds[self._sums.start + options.sum_index[term]] += options.sum_amount[term]
        adds[-1] = self._problem.score.option[option]
        return adds
