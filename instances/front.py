"""Plans that trade some objectives against each other. Readers of a front ignore the fields that they don't know."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from instances.errors import Flaw, InputError, counted, quote, suggestion
from instances.fields import EMPTY, Integer, Version
from instances.plan import Plan, SolverInfo, _Part
from instances.policy import OBJECTIVES, Ranking, Tier

FEWEST_OBJECTIVES, MOST_OBJECTIVES = 2, 6
DECIMALS = 6  # to which points are compared

Point = tuple[float, ...]


def tradeable(names: tuple[str, ...]) -> tuple[str, ...]:
    """Raises `ValueError` unless a front can have these as its objectives."""
    for index, name in enumerate(names):
        if name not in OBJECTIVES:
            hint = suggestion(name, OBJECTIVES) or f"; the objectives are {', '.join(OBJECTIVES)}"
            raise ValueError(f"unknown objective {quote(name)}{hint}")
        if name in names[:index]:
            raise ValueError(f"{quote(name)} is named twice")
    if not FEWEST_OBJECTIVES <= len(names) <= MOST_OBJECTIVES:
        raise ValueError(f"a front needs {FEWEST_OBJECTIVES} to {MOST_OBJECTIVES} objectives, not {len(names)}")
    return names


def remaining_ranking(ranking: Sequence[Tier], objectives: Sequence[str]) -> tuple[Tier, ...]:
    """What is traded leaves the ranking. So does `missed`, if `sla` or `waiting` is traded."""
    traded = {*objectives, *(() if {"sla", "waiting"}.isdisjoint(objectives) else ("missed",))}
    return tuple(step for step in ranking if step not in traded)


def point_of(plan: Plan, objectives: Sequence[str]) -> Point:
    """Its values of these objectives, rounded as they are compared."""
    return tuple(round(plan.objectives[name], DECIMALS) for name in objectives)


class FrontSolverInfo(SolverInfo):
    device: str = "cpu"


class Front(_Part):
    """Plans that are level in every tier, none of which dominates or repeats another on `objectives`."""

    version: Version = 1
    instance: str = ""
    objectives: Annotated[tuple[str, ...], AfterValidator(tradeable)]
    ranking: Ranking
    complete: StrictBool = False
    gap: Annotated[float, Field(ge=0)] | None = None
    knee: Integer | None = None
    extremes: dict[str, Integer] = EMPTY
    solver: FrontSolverInfo = FrontSolverInfo()
    plans: tuple[Plan, ...]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if flaws := list(self._flaws()):
            raise InputError(flaws)
        return self

    def _flaws(self) -> Iterator[Flaw]:
        if not self.plans:
            yield Flaw.at(("plans",), "a front has at least one plan")
        for index, plan in enumerate(self.plans):
            for name in self.objectives:
                if name not in plan.objectives:
                    yield Flaw.at(("plans", index, "objectives", name), "the front trades it, but it is not stated")
        marks = {("knee",): self.knee} | {("extremes", name): index for name, index in self.extremes.items()}
        for path, marked in marks.items():
            if marked is not None and not 0 <= marked < len(self.plans):
                yield Flaw.at(path, f"there is no plan {marked}: the front has {counted(len(self.plans), 'plan')}")

    @property
    def points(self) -> list[Point]:
        return [point_of(plan, self.objectives) for plan in self.plans]

    def to_document(self) -> dict[str, Any]:
        """Plain data, as in a front's file."""
        return self.model_dump(mode="json")
