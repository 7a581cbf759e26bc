"""What makes one plan better than another."""

from collections.abc import Mapping
from operator import not_
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, SerializerFunctionWrapHandler, Tag, model_serializer, model_validator

from instances.errors import suggestion
from instances.fields import EMPTY, PER_KEY, SINGLE, Amount, Duration, Factor, Model, Name, NonNegative, SpreadSlowdown

Tier = Literal["disruption", "missed", "waiting"]
DEFAULT_RANKING: tuple[Tier, ...] = get_args(Tier)
MAX_CASES = 100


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
    stranding: NonNegative = 100.0


OBJECTIVES = tuple(Weights.model_fields)
LIMITS = (*OBJECTIVES, "spend", "evictions", "moves")


def _known_limit(name: str) -> str:
    if name not in LIMITS:
        raise ValueError(f"unknown limit{suggestion(name, LIMITS) or '; the limits are ' + ', '.join(LIMITS)}")
    return name


class RatioLimit(Model):
    """At most `times_least` × the least that the tiers allow + `plus`. `at_most` is an absolute limit beside it."""

    times_least: Factor = 1.0
    plus: NonNegative = Field(default=0.0, exclude_if=not_)
    at_most: NonNegative | None = Field(default=None, exclude_if=lambda limit: limit is None)

    @model_validator(mode="after")
    def _is_a_ratio(self) -> Self:
        if self.model_fields_set.isdisjoint(("times_least", "plus")):
            raise ValueError("needs times_least or plus; an absolute limit alone is written as a number")
        return self

    @model_serializer(mode="wrap")
    def _with_its_ratio(self, dump: SerializerFunctionWrapHandler) -> dict[str, float]:
        """Even where defaults are left out, so that it reads back."""
        return {"times_least": self.times_least, **dump(self)}

    def limit(self, least: float) -> float:
        return self.times_least * least + self.plus


def _no_ratio_of_counts(limits: dict[str, Any]) -> dict[str, Any]:
    for name in ("evictions", "moves"):
        if isinstance(limits.get(name), RatioLimit):
            raise ValueError(f"the limit on {name} is a count, and cannot be a ratio")
    return limits


Limit = Annotated[RatioLimit, Tag(PER_KEY)] | Annotated[NonNegative, Tag(SINGLE)]
Limits = dict[Annotated[Name, AfterValidator(_known_limit)], Limit]


def joined_limits(absolute: dict[str, float], ratios: dict[str, RatioLimit]) -> dict[str, Limit]:
    """As `Policy.limits` holds them."""
    return absolute | {name: each.model_copy(update={"at_most": absolute.get(name)}) for name, each in ratios.items()}


def _known_objective(name: str) -> str:
    if name not in OBJECTIVES:
        hint = suggestion(name, OBJECTIVES) or "; the objectives are " + ", ".join(OBJECTIVES)
        raise ValueError(f"unknown objective{hint}")
    return name


def _absolute(limits: Mapping[str, Limit]) -> dict[str, float]:
    caps = {name: each.at_most if isinstance(each, RatioLimit) else each for name, each in limits.items()}
    return {name: cap for name, cap in caps.items() if cap is not None}


def _ratios(limits: Mapping[str, Limit]) -> dict[str, RatioLimit]:
    return {name: each for name, each in limits.items() if isinstance(each, RatioLimit)}


class Case(Model):
    """What changes in an epoch whose load and queue, as shares of the cluster's GPUs, are at least these."""

    load: Annotated[NonNegative, Field(le=1)] = 0.0
    queue: NonNegative = 0.0
    ranking: Ranking | None = None
    weights: dict[Annotated[Name, AfterValidator(_known_objective)], NonNegative] = EMPTY
    limits: Annotated[Limits, AfterValidator(_no_ratio_of_counts)] = EMPTY
    wait: Duration | None = None
    idle: Duration | None = None

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if not (self.load or self.queue):
            raise ValueError("needs a load or a queue above 0; what always holds belongs in the policy itself")
        return self

    @property
    def absolute_limits(self) -> dict[str, float]:
        return _absolute(self.limits)


def _all_reachable(cases: tuple[Case, ...]) -> tuple[Case, ...]:
    for later, case in enumerate(cases):
        for earlier, other in enumerate(cases[:later]):
            if other.load <= case.load and other.queue <= case.queue:
                raise ValueError(f"[{later}] can never apply, since [{earlier}] holds whenever it does; put it first")
    return cases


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
    limits: Annotated[Limits, AfterValidator(_no_ratio_of_counts)] = EMPTY
    spread_slowdown: SpreadSlowdown = ()
    sharing_slowdown: Factor = 1.0
    transfer: tuple[Transfer, ...] = ()
    balance_in: Name = "node"
    when: Annotated[tuple[Case, ...], Field(max_length=MAX_CASES), AfterValidator(_all_reachable)] = ()

    @property
    def absolute_limits(self) -> dict[str, float]:
        return _absolute(self.limits)

    @property
    def ratio_limits(self) -> dict[str, RatioLimit]:
        return _ratios(self.limits)

    def case_at(self, load: float, queue: float) -> int | None:
        """The first case of `when` that holds."""
        return next((at for at, case in enumerate(self.when) if load >= case.load and queue >= case.queue), None)

    def in_case(self, index: int | None) -> Self:
        """With that case in place, and no `when`. Weights and limits go name by name."""
        if index is None:
            return self.model_copy(update={"when": ()}) if self.when else self
        case = self.when[index]
        given = {name: value for name in ("ranking", "wait", "idle") if (value := getattr(case, name)) is not None}
        limits = joined_limits(self.absolute_limits | case.absolute_limits, self.ratio_limits | _ratios(case.limits))
        weights = self.weights.model_copy(update=case.weights)
        return self.model_copy(update=given | {"weights": weights, "limits": limits, "when": ()})

    def capped(self, caps: Mapping[str, float]) -> Self:
        """With absolute limits no higher than these, in every case."""

        def lowered(limits: Mapping[str, Limit], added: Mapping[str, float]) -> dict[str, Limit]:
            own = {name: min(cap, caps.get(name, cap)) for name, cap in _absolute(limits).items()}
            return joined_limits({**added, **own}, _ratios(limits))

        cases = tuple(case.model_copy(update={"limits": lowered(case.limits, {})}) for case in self.when)
        return self.model_copy(update={"limits": lowered(self.limits, caps), **({"when": cases} if cases else {})})

    def to_document(self) -> dict[str, Any]:
        """Plain data, with the fields that it was given."""
        return self.model_dump(mode="json", exclude_unset=True)
