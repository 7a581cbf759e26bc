"""Counts per domain, and what they forbid or cost."""

import numpy as np

from formulations.linear.algebra import Linear
from formulations.linear.builder import Builder
from formulations.linear.placements import Placements
from formulations.problem import (
    AT_MOST,
    COMPANY,
    COMPANY_OR_FIRST,
    DEVICE_LEVEL,
    EXCESS,
    NONE,
    PER_OTHER,
    SKEW,
    Floats,
    Ints,
    ragged,
    spans,
)
from formulations.rows import groups


class Counts:
    """Each placement's ties, and the count in each (tally, domain) cell that a member can be in."""

    def __init__(self, builder: Builder, placements: Placements) -> None:
        problem = placements.problem
        self._stride = max(len(problem.nodes.occupied), len(problem.nodes.device_fill), 1)
        self.at, self.tie = ragged(problem.parts.tie_start, placements.part)
        self.tally, self.amount = problem.ties.tally[self.tie], problem.ties.amount[self.tie]
        self.kind, level = problem.tallies.kind[self.tally], problem.tallies.level[self.tally]
        by_node = problem.nodes.domain[np.maximum(level, 0), placements.node[self.at]]
        self.domain = np.where(level == DEVICE_LEVEL, placements.device[self.at], by_node)

        member = np.flatnonzero((self.domain != NONE) & (self.amount > 0))
        self._cells, cell = np.unique(self.tally[member] * self._stride + self.domain[member], return_inverse=True)
        count = len(self._cells) + 1  # the last stands for every cell that is always empty
        at, pool = self.at[member], placements.lots.pool[placements.lot[self.at[member]]]
        once = np.isin(self.kind[member], (COMPANY, COMPANY_OR_FIRST)) & (placements.choices.size[pool] == 1)
        first, visit = groups(cell[once], pool[once])
        replicas = placements.count[at[once]].into(visit, len(first))
        present = builder.positive("present", replicas, placements.most(at[once], visit, len(first)), earned=True)
        at, amount, visited, cell = at[~once], self.amount[member[~once]], cell[once][first], cell[~once]
        counts = (placements.count[at] * amount).into(cell, count) + present.into(visited, count)
        self.most = placements.most(at, cell, count, amount) + np.bincount(visited, minlength=count)
        self.cell_tally = self._cells // self._stride
        self.count = self._abbreviated(builder, counts, np.append(problem.tallies.kind[self.cell_tally], EXCESS))

    def cell(self, tally: Ints, domain: Ints) -> Ints:
        wanted = tally * self._stride + domain
        at = np.searchsorted(self._cells, wanted)
        return np.where((np.append(self._cells, NONE)[at] == wanted) & (domain != NONE), at, len(self._cells))

    def _abbreviated(self, builder: Builder, counts: Linear, kind: Ints) -> Linear:
        """A count that each watcher has rows about gets a column, or the model would grow with the square."""
        long = (kind == PER_OTHER) & (np.diff(counts.start) > 1)
        varying = counts - counts.constant
        column = builder.columns("count", (self.most - counts.constant) * long, varying.at)
        builder.zero("count", (varying - column)[long])
        return varying * ~long + column + counts.constant


def penalties(builder: Builder, placements: Placements, counts: Counts) -> Linear:
    """States the hard ties, and returns each tally's penalty."""
    return (
        _thresholds(builder, placements, counts)
        + _per_other(builder, placements, counts)
        + _excesses(builder, placements, counts)
    )


def _thresholds(builder: Builder, placements: Placements, counts: Counts) -> Linear:
    """The ties that hold or fail. A *watch* is the watchers of one cell that are all members, or all not."""
    ties, tallies = placements.problem.ties, placements.problem.tallies
    watching = (ties.hard | (ties.weight > 0))[counts.tie] & ~np.isin(counts.kind, (PER_OTHER, EXCESS))
    tied = np.flatnonzero(watching & ((counts.domain != NONE) | (counts.kind != AT_MOST)))
    first, watch = groups(counts.tally[tied], counts.domain[tied], np.sign(counts.amount[tied]).astype(np.int64))
    breach, most = _breaches(builder, placements, counts, tied[first])
    at, tally, hard = counts.at[tied], counts.tally[tied], ties.hard[counts.tie[tied]]

    watchers = placements.count[at[hard]].into(watch[hard], len(first))
    crowd = placements.most(at[hard], watch[hard], len(first))
    capped = (counts.kind[tied[first]] == AT_MOST) & (counts.amount[tied[first]] > 0)
    crowd = np.where(capped, np.minimum(crowd, tallies.limit[tally[first]] + 1), crowd)
    watched = builder.positive("watched", watchers * (most > 0), crowd)
    builder.at_most_zero("tie", (breach - (1 - watched) * most)[(most > 0) & (builder.most(watched) > 0)])

    at, watch, soft = at[~hard], watch[~hard], tied[~hard]
    fails = builder.positive("fails", breach * (np.bincount(watch, minlength=len(first)) > 0), most)
    failing = builder.surplus("failing", placements.count[at] - (1 - fails[watch]) * placements.upper[at])
    return (failing * ties.weight[counts.tie[soft]]).into(counts.tally[soft], len(tallies.kind))


def _breaches(builder: Builder, placements: Placements, counts: Counts, tied: Ints) -> tuple[Linear, Floats]:
    """For each tie, a whole number that is above 0 if a replica there fails it, and the most that it can be."""
    tallies = placements.problem.tallies
    tally, kind, own, inside = counts.tally[tied], counts.kind[tied], counts.amount[tied], counts.domain[tied] != NONE
    cell, limit = counts.cell(tally, counts.domain[tied]), tallies.limit[tally]
    count, most = counts.count[cell], counts.most[cell]

    may_be_first = (kind == COMPANY_OR_FIRST) & (own > 0)
    everywhere = counts.count.into(np.append(counts.cell_tally, 0), max(len(tallies.kind), 1))
    asked = np.isin(np.arange(len(everywhere)), tally[may_be_first])
    several = builder.positive("several", (everywhere - 1) * asked)[tally]

    crowded = (count - own - limit) * (kind == AT_MOST)
    lonely = (1 - count + own * ~may_be_first + several * may_be_first) * np.isin(kind, (COMPANY, COMPANY_OR_FIRST))
    skewed = (count - _least_marked(builder, placements, counts)[tally] - limit) * (kind == SKEW)
    breach = (crowded + lonely + skewed) * inside + ~inside
    known = np.select([~inside, kind == AT_MOST, kind == SKEW], [1.0, most - own - limit, most - limit], np.inf)
    return breach, np.minimum(builder.most(breach), known)


def _least_marked(builder: Builder, placements: Placements, counts: Counts) -> Linear:
    """At most the least count of a marked domain, which it is wherever more is better."""
    tally, mark, cell = _marks(placements, counts, SKEW)
    tally, cell = tally[mark > 0], cell[mark > 0]
    ceiling = np.full(len(placements.problem.tallies.kind), np.inf)
    np.minimum.at(ceiling, tally, counts.most[cell])
    ceiling[np.isinf(ceiling)] = 0
    return ceiling - builder.largest("shortfall", ceiling[tally] - counts.count[cell], tally, len(ceiling))


def _per_other(builder: Builder, placements: Placements, counts: Counts) -> Linear:
    """Watchers times others is a product, so each replica that a placement could have pays for itself."""
    ties = placements.problem.ties
    tied = np.flatnonzero((counts.kind == PER_OTHER) & (counts.domain != NONE) & (ties.weight[counts.tie] > 0))
    at, placement = np.unique(counts.at[tied], return_inverse=True)
    upper = placements.upper[at]
    owner, before = spans(np.zeros(len(at), np.int64), upper)
    replicas = placements.count[at[owner]]
    there = builder.positive("there", (replicas - before) * (upper[owner] > 1)) + replicas * (upper[owner] == 1)

    owner, replica = spans((np.cumsum(upper) - upper)[placement], upper[placement])
    tied = tied[owner]
    cell, own = counts.cell(counts.tally[tied], counts.domain[tied]), counts.amount[tied]
    most = np.maximum(counts.most[cell] - own, 0.0)
    others = builder.surplus("others", counts.count[cell] - own - (1 - there[replica]) * most, most)
    return (others * ties.weight[counts.tie[tied]]).into(counts.tally[tied], len(placements.problem.tallies.kind))


def _excesses(builder: Builder, placements: Placements, counts: Counts) -> Linear:
    tally, mark, cell = _marks(placements, counts, EXCESS)
    excess = builder.surplus("excess", counts.count[cell] - mark, counts.most[cell] - mark, integer=False)
    return excess.into(tally, len(placements.problem.tallies.kind))


def _marks(placements: Placements, counts: Counts, kind: int) -> tuple[Ints, Floats, Ints]:
    tallies = placements.problem.tallies
    tally, domain = spans(np.zeros(len(tallies.kind), np.int64), np.diff(tallies.mark_start) * (tallies.kind == kind))
    return tally, tallies.mark[tallies.mark_start[tally] + domain], counts.cell(tally, domain)


def witnessed(builder: Builder, placements: Placements, counts: Counts, template: Ints) -> Linear:
    """For each template, how many of its witness cells have a member."""
    templates = placements.problem.templates
    owner, at = ragged(templates.witness_start, template)
    wanted = counts.cell(templates.witness_tally[at], templates.witness_domain[at])
    cell = counts.cell(counts.tally, counts.domain)
    member = np.flatnonzero((counts.amount > 0) & (counts.domain != NONE) & np.isin(cell, wanted))
    members = placements.count[counts.at[member]].into(cell[member], len(counts.most))
    return builder.positive("witness", members, forced=False, earned=True)[wanted].into(owner, len(template))
