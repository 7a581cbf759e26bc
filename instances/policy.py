"""What makes one plan better than another."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field

from instances.errors import suggestion
from instances.fields import EMPTY, Amount, Duration, Factor, Model, Name, NonNegative, SpreadSlowdown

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
    migration: NonNegative = 1.0
    drain: NonNegative = 100.0
    forgone: NonNegative = 1.0
    unfairness: NonNegative = 100.0
    interference: NonNegative = 1.0
    energy: NonNegative = 0.0
    balance: NonNegative = 0.0


OBJECTIVES = tuple(Weights.model_fields)
LIMITS = (*OBJECTIVES, "spend", "evictions", "moves")


def _known_limit(name: str) -> str:
    if name not in LIMITS:
        raise ValueError(f"unknown limit{suggestion(name, LIMITS) or '; the limits are ' + ', '.join(LIMITS)}")
    return name


class Transfer(Model):
    """Fetching over one distance: bytes a second (None is instant), and the price of a GB."""

    bandwidth: Annotated[Amount, Field(gt=0)] | None = None
    price: NonNegative = 0.0


class Policy(Model):
    ranking: Ranking = DEFAULT_RANKING
    weights: Weights = Weights()
    runtime: Duration = 3600.0
    wait: Duration = 3600.0
    idle: Duration = 3600.0
    horizon: Duration = 86400.0
    ageing: Annotated[Duration, Field(gt=0)] | None = None
    reservations: bool = False
    limits: dict[Annotated[Name, AfterValidator(_known_limit)], NonNegative] = EMPTY
    spread_slowdown: SpreadSlowdown = ()
    sharing_slowdown: Factor = 1.0
    transfer: tuple[Transfer, ...] = ()
    balance_in: Name = "node"
