"""An era: a few generations on one set of anchors. The best plans then become anchors, so gains add up."""

import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from formulations.problem import Assignment, Floats
from solvers.budget import Budget
from solvers.evolution.generation import Generation
from solvers.evolution.genome import Genomes
from solvers.evolution.nursery import Nursery
from solvers.evolution.variation import vary

_POPULATION, _FEWEST, _GENERATIONS = 256, 16, 20
_LONGEST_GENERATION, _LONGEST_ERA = 0.05, 0.8  # of work on each thread
# pymoo's loop spends as long on an individual as one thread takes to decode this many jobs.
_JOBS_THAT_HIDE_PYMOO = 250


class Population(Protocol):
    def advance(self) -> None: ...

    def best(self) -> tuple[Genomes, Floats]: ...


Method = Callable[[Nursery, Genomes, int], Population]


class Harvest(NamedTuple):
    genomes: Genomes
    points: Floats
    evaluations: int


def era(
    nursery: Nursery, method: Method, ancestors: list[Assignment], budget: Budget, random: np.random.Generator
) -> Harvest:
    affordable = _LONGEST_GENERATION * nursery.threads / nursery.work_per_genome
    size = max(nursery.population(on_cpu=int(np.clip(affordable, _FEWEST, _POPULATION))), len(ancestors))
    xp = nursery.evaluator.xp
    founders = xp.asarray(nursery.anchor(ancestors))[xp.arange(size) % len(ancestors)]
    founders[len(ancestors) :] = vary(xp, founders, founders, int(random.integers(2**31)))[len(ancestors) :]
    began = time.monotonic()
    budget = budget.at_most(_LONGEST_ERA)
    population, bred = method(nursery, founders, int(random.integers(2**31))), 1
    while bred < _GENERATIONS and not budget.over():
        spent = bred * size * nursery.work_per_genome
        # Reading the best plans back can take as long as one more generation.
        if spent >= budget.size() if budget.repeatable else 2 * (time.monotonic() - began) / bred > budget.size():
            break
        population.advance()
        bred += 1
    return Harvest(*population.best(), bred * size)


def nsga2_generation(nursery: Nursery, founders: Genomes, seed: int) -> Population:
    """pymoo's own, unless its loop over individuals would take longer than evaluating them."""
    if nursery.evaluator.name == "cpu" and nursery.genes > _JOBS_THAT_HIDE_PYMOO * nursery.threads:
        from solvers.evolution.on_pymoo import PymooGeneration

        return PymooGeneration(nursery, founders, seed)
    return Generation(nursery.evaluator, founders, seed)
