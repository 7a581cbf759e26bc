"""A what-if or a replay at every point of a grid of changes."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from instances.instance import Instance
from instances.scenarios import Scenario
from optimizer.batches import Runner
from optimizer.replay.comparing import BASE, BERTH, ReplayComparison, compare_replays
from optimizer.whatif.comparing import whatif
from optimizer.whatif.grids import grid
from optimizer.whatif.results import Comparison


class Point(BaseModel):
    """A value for each axis, and the name of the scenario that they make."""

    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)

    values: tuple[str, ...]
    scenario: str


class Sweep(Comparison):
    axes: tuple[str, ...]
    points: tuple[Point, ...]


class ReplaySweep(ReplayComparison):
    axes: tuple[str, ...]
    points: tuple[Point, ...]


def sweep(
    base: Instance, *changes: str, folder: str | Path | None = None, runner: Runner | None = None, **settings: Any
) -> Sweep:
    """Solves the base and every combination of the choices in `changes`, such as `"add {0,4,8} big"`.

    Files that the changes name are looked for in `folder`. `settings` go to `whatif`.
    """
    axes, points, scenarios = _spelled_out(changes, folder)
    with runner or Runner() as runner:
        comparison = whatif(base, *scenarios, name=BASE, runner=runner, **settings)
    return Sweep(**dict(comparison), axes=axes, points=points)


def sweep_replays(
    base: Instance,
    *changes: str,
    schedulers: Sequence[str] = (BERTH,),
    seeds: int | Iterable[int] = 1,
    folder: str | Path | None = None,
    runner: Runner | None = None,
    **settings: Any,
) -> ReplaySweep:
    """As `sweep`, with a replay for each scheduler and seed in place of a solve. `settings` go to `simulate`."""
    axes, points, scenarios = _spelled_out(changes, folder)
    comparison = compare_replays(base, schedulers, seeds, runner, scenarios=scenarios, **settings)
    return ReplaySweep(**dict(comparison), axes=axes, points=points)


def _spelled_out(
    changes: Sequence[str], folder: str | Path | None
) -> tuple[tuple[str, ...], tuple[Point, ...], list[Scenario]]:
    """Long names are cut short, so two scenarios may come with one name."""
    axes, spelled = grid(changes, folder)
    named: dict[str, Scenario] = {}
    points = []
    for index, (values, scenario) in enumerate(spelled, 1):
        if scenario and named.setdefault(scenario.name, scenario) != scenario:
            scenario = scenario.model_copy(update={"name": f"{scenario.name} ({index})"})
            named[scenario.name] = scenario
        points.append(Point(values=values, scenario=scenario.name if scenario else BASE))
    return tuple(axes), tuple(points), list(named.values())
