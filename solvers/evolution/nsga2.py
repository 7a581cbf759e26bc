"""NSGA-II in eras. Each starts from members of the archive as its anchors, and hands its best plans back."""

import numpy as np

from formulations.problem import Floats, Ints
from solvers.budget import Budget
from solvers.evolution.eras import era, nsga2_generation
from solvers.evolution.nursery import Nursery
from solvers.evolution.recounting import needs_recount
from solvers.fronts.archive import Archive
from solvers.fronts.thinning import scaled
from solvers.fronts.volume import volume_order
from solvers.fronts.weights import spread_directions, weights_of

_TASTES_PER_OBJECTIVE = 12
_FEWEST_ANCESTORS, _MOST_HARVESTED = 24, 256


class Breeder:
    def __init__(self, archive: Archive, budget: Budget, device: str) -> None:
        self._archive, self._random = archive, np.random.default_rng(budget.seed % 2**64)
        self._nursery = nursery_for(archive, budget, device)
        archive.device = self._nursery.evaluator.name

    def breed(self, budget: Budget) -> float:
        """One era. Returns the work done."""
        archive, nursery = self._archive, self._nursery
        level, (known, members) = archive.level, archive.members
        ancestors = [members[row] for row in self._ancestors(known)]
        genomes, points, evaluations = era(nursery, nsga2_generation, ancestors, budget, self._random)
        if len(points) > _MOST_HARVESTED:  # as on a GPU, whose plans are then decoded again by one CPU thread
            rows = self._random.permutation(len(points))[: 8 * _MOST_HARVESTED]
            rows = rows[volume_order(points[rows], _MOST_HARVESTED)]
            genomes, points = genomes[rows], points[rows]
        archive.evaluations += evaluations
        if needs_recount(archive.problem, ()):  # the decoder may have passed a limit
            for assignment in nursery.assignments(genomes):
                archive.offer(assignment)
        else:
            archive.offer_level(level, points, lambda rows: nursery.assignments(genomes[rows]))
        return evaluations * nursery.work_per_genome

    def _ancestors(self, points: Floats) -> Ints:
        """From a stretch of the front, since close relatives differ only in the few choices that are in doubt."""
        unit, random = scaled(points), self._random
        # The ends have few members, and would seldom be the middle of a stretch if all members were as likely.
        leaning = random.dirichlet(np.full(unit.shape[1], 0.5))
        middle = (unit @ leaning).argmin() if random.random() < 0.5 else random.integers(len(unit))
        length = max(int(len(unit) * random.random() ** 2), _FEWEST_ANCESTORS)
        stretch = np.argsort(((unit - unit[middle]) ** 2).sum(axis=1), kind="stable")[:length]
        return random.permutation(stretch)[: self._nursery.most_anchors]


def nursery_for(archive: Archive, budget: Budget, device: str) -> Nursery:
    """With tastes that cover the archive's front, in order along it if it has two objectives."""
    problem, count = archive.problem, len(archive.objectives)
    directions = spread_directions(count, _TASTES_PER_OBJECTIVE * count, np.random.default_rng(0))
    tastes = weights_of(directions[np.lexsort(directions.T)], archive.points)
    return Nursery(problem, [problem.measures[name] for name in archive.objectives], tastes, budget, device)
