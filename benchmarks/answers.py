"""A plan from the service, checked again by the client, and the figures that rows ask of it."""

import math
from collections.abc import Sequence
from functools import cached_property

from benchmarks.service import Reply
from formulations.checker import InvalidPlanError, check
from formulations.standing import standing
from instances.instance import Instance
from instances.reading import parse, parse_plan


class Answer:
    def __init__(self, body: bytes, reply: Reply) -> None:
        self.reply, self.instance, self.plan = reply, parse(body), parse_plan(reply.plan)
        verdict = check(self.instance, self.plan)
        if verdict.faults or verdict.figures is None:
            raise InvalidPlanError(verdict.faults)
        self.figures = verdict.figures
        self.score, self.waiting = self.figures.score, self.figures.objectives["waiting"]

    @cached_property
    def placed(self) -> float:
        return pending_weight(self.instance) - self.waiting

    @property
    def unproved_waiting(self) -> float:
        """The weight that a better plan might still place."""
        return self.waiting - (self.plan.bounds.waiting or 0)

    @property
    def proved_share(self) -> float:
        """The weight placed, as a share of the most that its own bound allows."""
        return self.placed / (self.placed + self.unproved_waiting)

    @property
    def gap(self) -> float:
        """As for `--gap`: how much of the score is not proved to be needed."""
        return 1 - (self.plan.bounds.score or 0) / self.score if self.score else 0.0

    @property
    def tiers(self) -> str:
        return tiers_in_words(self.figures.tiers)


def pending_weight(instance: Instance) -> float:
    known = standing(instance)
    return math.fsum(map(known.weight, known.pending.values()))


def is_level(tiers: Sequence[float], best: Sequence[float]) -> bool:
    return all(abs(own - least) < 1e-5 for own, least in zip(tiers, best, strict=True))


def tiers_in_words(tiers: tuple[float, ...]) -> str:
    return f"tiers ({', '.join(f'{tier:g}' for tier in tiers)})" if any(tiers) else "tiers 0"
