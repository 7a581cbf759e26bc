"""Walkers on several threads.

On a cluster of some size they share one assignment. In each round they divide the nodes among them at random, each
improves its own piece, and the pieces are put together again. On a small one each walks alone.
"""

from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from formulations.problem import NONE, Flags
from solvers.search.adoption import IF_WITHIN_LIMITS, list_jobs
from solvers.search.annealing import Aim, anneal
from solvers.search.menu import Menu
from solvers.search.state import OWN
from solvers.search.walker import Walker, together

_LEAST_NODES_EACH = 48
_ENDLESS = 2**62


class Team:
    def __init__(self, leader: Walker, threads: int, seed: int) -> None:
        self.leader, self.walkers = leader, [leader]
        self._seed, self._random = seed, np.random.default_rng(seed % 2**64)
        nodes = len(leader.state.first)
        self.divided = nodes >= 2 * _LEAST_NODES_EACH
        self._most = min(threads, nodes // _LEAST_NODES_EACH) if self.divided else threads
        self._pool = ThreadPoolExecutor(self._most, "berth-search")
        # Gangs are mostly within the finest domain above the node, so such domains are kept whole in most rounds.
        domain = leader.problem.nodes.domain
        counts = domain.max(axis=1, initial=NONE) + 1
        useful = np.flatnonzero((counts >= 4 * self._most) & (counts < nodes))
        self._racks = domain[useful[counts[useful].argmax()]] if len(useful) else np.full(nodes, NONE)
        self._jobs, self._horizon = np.ones(len(leader.problem.template), bool), len(leader.problem.tiers)
        self._home = leader.problem.fallback().node

    def close(self) -> None:
        self._pool.shutdown()

    def round(
        self, aim: Aim, guide: Menu, menu: Menu, threads: int, seconds: float = 0.0, moves: int = _ENDLESS
    ) -> int:
        """Anneals until the time is up or each walker has tried that many moves. Returns the moves tried."""
        active = self._muster(min(threads, self._most))
        sharing = self.divided and len(active) > 1
        if sharing:
            self._divide(active)
        aim.halt[0] = 0
        try:
            running = [self._pool.submit(anneal, walker.state, aim, guide, menu, moves) for walker in active]
            if moves == _ENDLESS:
                wait(running, seconds, "FIRST_COMPLETED")
            else:
                wait(running)
        finally:
            aim.halt[0] = 1  # also on Ctrl-C, or the walkers would never stop
        tried = sum(walk.result() for walk in running)
        if sharing:
            self._unite(active)
        return tried

    def attend_to(self, jobs: Flags, horizon: int) -> None:
        """From now on only these jobs are changed, and only the tiers up to `horizon` draw attention to a job."""
        self._jobs, self._horizon = jobs, horizon
        for walker in self.walkers:
            walker.state.grudge[:] = 0
            self._confine(walker)

    def distinct(self) -> list[Walker]:
        """The walkers that have an assignment of their own."""
        return self.walkers[:1] if self.divided else self.walkers

    def rally(self) -> None:
        for walker in self.distinct()[1:]:
            walker.go_to(self.leader.state.now)

    def _muster(self, count: int) -> list[Walker]:
        while len(self.walkers) < count:
            leader = self.leader
            self.walkers.append(Walker(leader.problem, leader.layout, self._seed + 7919 * len(self.walkers), leader))
            self._confine(self.walkers[-1])
        for walker in self.walkers[1:count] if self.divided else ():
            walker.go_to(self.leader.state.now)
        return self.walkers[:count]

    def _divide(self, active: list[Walker]) -> None:
        layout, now, nodes = self.leader.layout, self.leader.state.now, len(self._racks)
        piece = self._random.permutation(nodes) % len(active)
        if self._random.random() < 0.75:
            racked = self._racks != NONE
            piece[racked] = (self._random.permutation(self._racks.max() + 1) % len(active))[self._racks[racked]]
        owner = self._random.integers(len(active), size=len(now.option))
        seats = [(layout.slot_job[node != NONE], piece[node[node != NONE]]) for node in (now.node, self._home)]
        for job, its_piece in seats:
            owner[job] = its_piece
        for job, its_piece in seats:
            owner[job[owner[job] != its_piece]] = NONE
        for index, walker in enumerate(active):
            self._confine(walker, piece[layout.sets.node_at] == index, owner == index)

    def _unite(self, active: list[Walker]) -> None:
        """A piece is dropped if it no longer fits with the others, as can happen under a rule that spans pieces."""
        pieces = [(walker.state.now, np.flatnonzero(walker.state.mine)) for walker in active[1:]]
        self._confine(self.leader)
        for assignment, jobs in pieces:
            self.leader.adopt(assignment, together(jobs), IF_WITHIN_LIMITS)

    def _confine(self, walker: Walker, bits: Flags | None = None, jobs: Flags | bool = True) -> None:
        state = walker.state
        state.scope[OWN] = -1
        if bits is not None:
            packed = np.packbits(bits, bitorder="little")
            state.scope[OWN].view(np.uint8)[: len(packed)] = packed
        state.mine[:], state.horizon = self._jobs & jobs, self._horizon
        list_jobs(state)
