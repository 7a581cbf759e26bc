"""Solves a base and its alternatives with the same effort, and sets them side by side."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from instances.instance import Instance
from instances.scenarios import Scenario, apply, parse_scenario
from instances.scenarios.doubts import doubts
from optimizer.whatif.judging import difference
from optimizer.whatif.results import Comparison, ScenarioResult
from optimizer.whatif.sharing import shared
from optimizer.whatif.sides import Side
from optimizer.whatif.trials import Effort, Solved, Trial, attempt

if TYPE_CHECKING:
    from optimizer.batches import Runner
    from optimizer.learn.runtimes import RuntimeModel

Alternative = Instance | Scenario | str | Mapping[str, Instance]


class _Case(NamedTuple):
    name: str
    instance: Instance
    changes: tuple[str, ...] = ()


def whatif(
    base: Instance,
    *others: Alternative,
    name: str = "base",
    solver: str = "auto",
    time_limit: float | None = None,
    work_limit: float | None = None,
    seed: int = 0,
    runner: "Runner | None" = None,
    on_progress: Callable[[int, int], None] | None = None,
    stop: threading.Event | None = None,
    learned: "RuntimeModel | None" = None,
) -> Comparison:
    """The base, which is called `name`, against scenarios, phrases, whole instances or `{name: instance}`.

    The limit is for each solve. Unless it is a `time_limit`, the result repeats exactly, on any `runner`; with none,
    this process solves them in turn, and `stop` cuts each search short. `on_progress` is told how many solves are
    done, and of how many. `learned` predicts run times after the changes, so that they cover GPU types that are added.
    """
    cases = [_Case(name, base), *(case for index, other in enumerate(others, 1) for case in _cases(base, other, index))]
    if learned is not None:
        from optimizer.learn.filling import with_predictions

        cases = [case._replace(instance=with_predictions(case.instance, learned)) for case in cases]
    effort = Effort(solver, time_limit, work_limit, seed)
    solved = _solve_all([case.instance for case in cases], effort, runner, on_progress, stop)
    sides = [Side(case.instance, solved[case.instance.digest]) for case in cases]
    names = _distinct(case.name for case in cases)
    return Comparison(scenarios=tuple(_result(*each, sides[0]) for each in zip(names, cases, sides, strict=True)))


def _cases(base: Instance, other: Alternative, index: int) -> list[_Case]:
    if isinstance(other, Instance):
        return [_Case(f"instance {index}", other)]
    if isinstance(other, Mapping):
        return [_Case(*each) for each in other.items()]
    scenario = parse_scenario(other) if isinstance(other, str) else other
    return [_Case(scenario.name, apply(base, scenario), tuple(map(str, scenario.changes)))]


def _solve_all(
    instances: Sequence[Instance],
    effort: Effort,
    runner: "Runner | None",
    on_progress: Callable[[int, int], None] | None,
    stop: threading.Event | None,
) -> dict[str, Solved]:
    """By digest. The others start from the base's plan and keep to it among equals, so ties make no difference."""
    base, *rest = distinct = list({each.digest: each for each in instances}.values())
    done = count(1)

    def report(*_: object) -> None:
        if on_progress:
            on_progress(next(done), len(distinct))

    def run(trials: list[Trial]) -> list[Solved]:
        if runner:
            return runner.map(attempt, trials, key=Trial.key, on_done=report)
        results = []
        for trial in trials:
            results.append(attempt(trial, stop))
            report()
        return results

    with runner or nullcontext():
        [first] = run([Trial(base, effort)])
        results = [first, *run([Trial(each, effort, first.plan) for each in rest])]
    return {each.digest: result for each, result in zip(distinct, shared(distinct, results), strict=True)}


def _distinct(names: Iterable[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        numbered = (f"{name} ({number})" for number in count(2))
        taken[next(each for each in numbered if each not in taken) if name in taken else name] = None
    return list(taken)


def _result(name: str, case: _Case, side: Side, base: Side) -> ScenarioResult:
    instance = case.instance
    return ScenarioResult(
        name=name,
        changes=case.changes,
        plan=side.plan,
        nodes=len(instance.nodes),
        gpus=sum(node.gpus for node in instance.nodes),
        jobs=len(instance.jobs),
        hourly_price=side.hourly_price,
        spend=side.figures.spend,
        unmet=side.solved.unmet,
        notes=doubts(instance, base.instance) if case.changes else (),
        difference=None if side is base else difference(base, side),
        instance=instance,
    )
