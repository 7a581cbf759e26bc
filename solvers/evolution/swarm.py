"""A particle swarm in the unit cube, whose points are genomes. It minimises the sum of the objectives."""

import numpy as np

from formulations.problem import Floats
from solvers.evolution.genome import Genomes, from_reals, to_reals
from solvers.evolution.nursery import Nursery

_PULL = 1.49  # towards a particle's own best, and the swarm's
_LEAST_INERTIA, _MOST_INERTIA = 0.1, 0.8
_MOST_MUTATIONS = 16  # genes for each particle and step


class Swarm:
    """Its inertia follows the share of particles that have just improved. Mutation doubles while the best stands."""

    def __init__(self, nursery: Nursery, founders: Genomes, seed: int) -> None:
        self._evaluator, self._random = nursery.evaluator, np.random.default_rng(seed)
        self._position = to_reals(founders)
        self._velocity = np.zeros_like(self._position)
        self._own_best, self._own_points = self._position.copy(), self._evaluator.evaluate(founders)
        self.inertia, self.mutations = _MOST_INERTIA, 1

    def advance(self) -> None:
        scores = self._own_points.sum(axis=1)
        self._fly(towards=self._own_best[scores.argmin()])
        points = self._evaluator.evaluate(from_reals(self._position))
        improved = points.sum(axis=1) < scores - 1e-9
        self._own_best[improved], self._own_points[improved] = self._position[improved], points[improved]
        self.inertia = _LEAST_INERTIA + (_MOST_INERTIA - _LEAST_INERTIA) * float(improved.mean())
        stuck = points.sum(axis=1).min() >= scores.min() - 1e-9
        self.mutations = min(2 * self.mutations, _MOST_MUTATIONS) if stuck else 1

    def best(self) -> tuple[Genomes, Floats]:
        return from_reals(self._own_best), self._own_points

    def _fly(self, towards: np.ndarray) -> None:
        position, random = self._position, self._random
        own, common, chance = random.random((3, *position.shape), np.float32)
        self._velocity *= self.inertia
        self._velocity += _PULL * (own * (self._own_best - position) + common * (towards - position))
        anchor, mutated = position[:, 0].copy(), chance < self.mutations / position.shape[1]
        np.clip(position + self._velocity, 0, 1, out=position)
        position[mutated] = random.random(int(mutated.sum()), np.float32)
        position[:, 0] = anchor  # anchors are in no order, so there is nothing between two of them
