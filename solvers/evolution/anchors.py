"""Opens the books of the plans that genomes start from."""

from collections.abc import Sequence

import numpy as np

from formulations.compiled import by_reference
from formulations.problem import NONE, Assignment, Costs, Flags, Ints, Problem, ragged, starts
from formulations.valuation import Replicas, Valuation
from solvers.evolution.books import enter_plan
from solvers.evolution.tables import FREE, HELD, SPARE, Anchors, Tables, blank_books


class Bookkeeper:
    def __init__(self, problem: Problem, tables: Tables, objectives: Sequence[Costs]) -> None:
        self._problem, self._tables = problem, by_reference(tables)
        self._books = books = by_reference(blank_books(tables))
        nodes = problem.nodes
        books.ints[:] = NONE
        books.nodes[:, SPARE] = np.diff(starts(nodes.device_fill == 0)[nodes.device_start])
        books.nodes[:, HELD], books.nodes[:, FREE:] = nodes.occupied, nodes.room
        books.device_fill[:], books.sums[:] = nodes.device_fill, problem.sums.base
        self._empty = books.ints.copy(), books.reals.copy()
        self.words = len(books.ints) + len(books.reals)
        # The books only add up changes, so the totals that they start from are found from one full count.
        self._enter(start := problem.fallback())
        valuation, channels = (
            Valuation(problem, start),
            [*objectives, *map(problem.measures.__getitem__, problem.limits)],
        )
        self._empty[1][: len(channels)] = [valuation.measure(costs) for costs in channels] - books.total

    def anchors(self, plans: Sequence[Assignment]) -> Anchors:
        ints = np.empty((len(plans), len(self._books.ints)), np.int64)
        reals = np.empty((len(plans), len(self._books.reals)))
        for row, plan in enumerate(plans):
            self._enter(plan)
            ints[row], reals[row] = self._books.ints, self._books.reals
        pending = self._problem.option_replicas[self._problem.templates.fallback[self._problem.template]] == 0
        movable = np.array([pending & ~tied_to_evictions(self._problem, plan) for plan in plans])
        peers = zip(*map(self._peers, plans, movable), strict=True)
        return Anchors(ints, reals, movable, *map(np.array, peers))

    def _peers(self, plan: Assignment, movable: Flags) -> tuple[Ints, Ints, Ints]:
        part = np.where(movable, self._tables.lone_part[plan.option], NONE)
        size = np.append(self._tables.part_whole, NONE)[part]
        peer = np.argsort(size, kind="stable")
        first, end = (np.searchsorted(size[peer], size, side) for side in ("left", "right"))
        return peer, first, (end - first) * (part != NONE)

    def _enter(self, plan: Assignment) -> None:
        self._books.ints[:], self._books.reals[:] = self._empty
        enter_plan(self._tables, self._books, *plan)


def tied_to_evictions(problem: Problem, plan: Assignment) -> Flags:
    """The jobs that may be why another is evicted. While they stay, each eviction keeps its cause, and is needed."""
    options, templates, parts = problem.options, problem.templates, problem.parts
    tied = np.zeros(len(plan.option), bool)
    victims = problem.template[options.needs_cause[plan.option]]
    if len(victims):
        replicas = Replicas(problem, plan)
        homes = parts.node[options.part[ragged(options.part_start, templates.fallback[victims])[1]]]
        witnessed = templates.witness_tally[ragged(templates.witness_start, victims)[1]]
        replica, tie = ragged(parts.tie_start, replicas.part)
        tied[replicas.job[np.isin(replicas.node, homes)]] = True
        tied[replicas.job[replica[np.isin(problem.ties.tally[tie], witnessed)]]] = True
    return tied
