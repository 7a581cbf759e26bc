"""The cross-entropy method: draw policies from a distribution, and move it towards those that did best.

A budget pays for tens of policies and not thousands, so a draw changes only a few things in the best so far. That also
keeps the answer short.
"""

from collections.abc import Sequence

import numpy as np

from instances.policy import DEFAULT_RANKING, Policy
from instances.policy_files import laid_over
from optimizer.learn.tuning.knobs import CONDITIONS, IN_CASE, Changes, Knob, policy_with, tidy, value_at

_FIRST_SPREAD, _LEAST_SPREAD = 0.6, 0.2  # in decades
_LEARNING_RATE = 0.5
_KNOBS_TURNED = 2.5  # in a draw, on average
_FLIP = 0.15  # the chance that a step enters or leaves the ranking
_NEW_CONDITION = 0.4
_QUEUES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)


class Sampler:
    """Draws changes to `own`: to the policy itself, or with `in_case` to its one case."""

    def __init__(self, own: Policy, knobs: Sequence[Knob], random: np.random.Generator, *, in_case: bool) -> None:
        self._own, self._knobs, self._random, self._prefix = own, knobs, random, IN_CASE * in_case
        self._mean: np.ndarray | None = None
        self._spread = np.full(len(knobs), _FIRST_SPREAD)

    def draw(self, best: Changes) -> Changes:
        random, now = self._random, self._in_force(best)
        if self._mean is None:
            self._mean = self._genes(best)
        free = {knob.path.removeprefix("weights.") for knob in self._knobs}
        flipped = {step for step in DEFAULT_RANKING if step in free and random.random() < _FLIP}
        ranking = [step for step in DEFAULT_RANKING if (step in now.ranking) != (step in flipped)]
        drawn: Changes = {"ranking": ranking}
        if "waiting" in flipped - set(ranking):
            drawn["weights.completion"] = 0  # or no real node matches a waiting job's score, and long jobs never start
        live = [knob for knob in self._knobs if knob.path.removeprefix("weights.") not in ranking]
        turned = random.permutation(len(live))[: 1 + random.poisson(_KNOBS_TURNED - 1)]
        paths = {live[at].path for at in turned} | {f"weights.{step}" for step in flipped - set(ranking)}
        genes = random.normal(self._mean, self._spread)
        drawn |= {
            knob.path: knob.value(gene)
            for knob, gene in zip(self._knobs, genes.tolist(), strict=True)
            if knob.path in paths
        }
        if "waiting" not in ranking and ("waiting" in flipped or "weights.sla" in drawn):
            drawn["weights.sla"] = 0  # or every epoch is solved for as long as a job with a deadline is held back
        changed = {self._prefix + path: value for path, value in drawn.items() if value != value_at(now, path)}
        return self._with_condition(best | changed) if self._prefix else best | changed

    def learn(self, elite: Sequence[Changes]) -> None:
        genes = np.array([self._genes(each) for each in elite])
        mean = genes.mean(axis=0) if self._mean is None else self._mean
        spread = np.sqrt(((genes - mean) ** 2).mean(axis=0))
        varied = np.ptp(genes, axis=0) > 0  # of a knob that none of them turned, nothing has been learned
        self._spread = np.maximum(self._spread + _LEARNING_RATE * varied * (spread - self._spread), _LEAST_SPREAD)
        self._mean = mean + _LEARNING_RATE * (genes.mean(axis=0) - mean)

    def _with_condition(self, changes: Changes) -> Changes:
        random = self._random
        if not changes.keys().isdisjoint(CONDITIONS) and random.random() >= _NEW_CONDITION:
            return changes
        load, queue = CONDITIONS
        new = (
            {load: tidy(random.integers(4, 20) / 20)}
            if random.random() < 0.6
            else {queue: float(random.choice(_QUEUES))}
        )
        return {path: value for path, value in changes.items() if path not in CONDITIONS} | new

    def _in_force(self, changes: Changes) -> Policy:
        policy = laid_over(self._own, policy_with(Policy(), changes))
        return policy.in_case(None if changes.keys().isdisjoint(CONDITIONS) else 0)

    def _genes(self, changes: Changes) -> np.ndarray:
        policy = self._in_force(changes)
        ranked = {f"weights.{step}" for step in policy.ranking}
        return np.array([k.gene(k.usual if k.path in ranked else value_at(policy, k.path)) for k in self._knobs])
