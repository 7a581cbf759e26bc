"""What makes one plan better than another."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator

from instances.fields import Duration, Model, NonNegative

Tier = Literal["disruption", "missed", "waiting"]
DEFAULT_RANKING: tuple[Tier, ...] = get_args(Tier)


def _in_default_order(ranking: tuple[Tier, ...]) -> tuple[Tier, ...]:
    if ranking != tuple(step for step in DEFAULT_RANKING if step in ranking):
        raise ValueError(f"steps of [{', '.join(DEFAULT_RANKING)}] may be left out, but not repeated or reordered")
    return ranking


Ranking = Annotated[tuple[Tier, ...], AfterValidator(_in_default_order)]


class Weights(Model):
    """What one unit of each objective is worth in money. `dict(weights)` gives them by name."""

    disruption: NonNegative = 10.0
    missed: NonNegative = 0.0
    waiting: NonNegative = 100.0
    cost: NonNegative = 1.0
    completion: NonNegative = 1.0
    sla: NonNegative = 100.0
    locality: NonNegative = 0.01
    affinity: NonNegative = 0.1
    fragmentation: NonNegative = 0.1


OBJECTIVES = tuple(Weights.model_fields)


class Policy(Model):
    ranking: Ranking = DEFAULT_RANKING
    weights: Weights = Weights()
    runtime: Duration = 3600.0
    wait: Duration = 3600.0
    idle: Duration = 3600.0
