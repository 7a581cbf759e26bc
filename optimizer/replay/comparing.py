"""The same jobs under several schedulers, policies, clusters and seeds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from instances.doubts import in_a_replay
from instances.errors import InputError, quote
from instances.instance import Instance
from instances.policy import Policy
from instances.policy_files import with_policy
from instances.scenarios import Scenario, apply
from instances.scenarios.doubts import doubts
from optimizer.batches import Runner
from optimizer.replay.figures import figures_of
from optimizer.replay.replaying import BERTH, check_scheduler, simulate
from optimizer.replay.results import Replay
from optimizer.solver_names import check_solver

BASE = "base"


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False, defer_build=True)


class Spread(_Part):
    """One figure over the seeds."""

    mean: float
    min: float
    max: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        low, high = min(values), max(values)
        return cls(mean=min(max(fmean(values), low), high), min=low, max=high)  # rounding can leave the range


class Contender(_Part):
    """One scheduler on one cluster. `replays` has one for each seed, without its jobs."""

    name: str
    scheduler: str
    policy: str | None = None
    scenario: str | None = None
    figures: dict[str, Spread]
    replays: tuple[Replay, ...]


class ReplayComparison(Replay):
    """The first contender's replay on the first seed, in full, and all of them in `contenders`."""

    seeds: tuple[int, ...]
    contenders: tuple[Contender, ...]


class _Entry(NamedTuple):
    scheduler: str
    policy: str | None
    scenario: str | None
    instance: Instance
    notes: tuple[str, ...] = ()


class _Trial(NamedTuple):
    instance: Instance
    scheduler: str
    seed: int
    keeps_jobs: bool


def compare_replays(
    instance: Instance,
    schedulers: Sequence[str] = (BERTH,),
    seeds: int | Iterable[int] = 1,
    runner: Runner | None = None,
    *,
    policies: Mapping[str, Policy] | None = None,
    scenarios: Sequence[Scenario] = (),
    on_progress: Callable[..., None] | None = None,
    **settings: Any,
) -> ReplayComparison:
    """Replay the base and each scenario under each scheduler and seed. A number of `seeds` counts from 0.

    Berth runs once under each of `policies`. `settings` go to `simulate`. So does `on_progress`, if there is only
    one replay and it runs in this process.
    """
    seeds = tuple(dict.fromkeys(range(seeds) if isinstance(seeds, int) else seeds))
    if not seeds:
        raise InputError("seeds: must be at least one")
    check_solver(settings.get("solver", "auto"))  # before any worker is started
    entries = _entries(instance, known_schedulers(schedulers), policies or {}, scenarios)
    trials = [
        _Trial(entry.instance, entry.scheduler, seed, keeps_jobs=entry is entries[0] and seed == seeds[0])
        for entry in entries
        for seed in seeds
    ]
    if (learned := settings.pop("learned", None)) is not None:
        settings["learned"] = learned.to_document()  # which is what a saved result is known by
    if len(trials) == 1 and (runner is None or (runner.ray is None and runner.resume is None)):
        replays = [_replay(trials[0], on_progress=on_progress, **settings)]
    else:
        replays = (runner or Runner()).map(partial(_replay, **settings), trials)
    contenders = [
        _contender(name, entry, replays[index * len(seeds) : (index + 1) * len(seeds)])
        for index, (name, entry) in enumerate(zip(_names(entries), entries, strict=True))
    ]
    return ReplayComparison(**dict(replays[0]), seeds=seeds, contenders=tuple(contenders))


def _replay(trial: _Trial, **settings: Any) -> Replay:
    if "learned" in settings:
        from optimizer.learn.runtimes import to_model

        settings["learned"] = to_model(settings["learned"])
    replay = simulate(trial.instance, scheduler=trial.scheduler, seed=trial.seed, **settings)
    return replay if trial.keeps_jobs else replay.model_copy(update={"jobs": ()})


def known_schedulers(schedulers: Sequence[str]) -> list[str]:
    names = [schedulers] if isinstance(schedulers, str) else list(dict.fromkeys(schedulers))
    if not names:
        raise InputError("schedulers: must be at least one")
    for name in names:
        check_scheduler(name)
    return names


def _entries(
    instance: Instance, schedulers: Sequence[str], policies: Mapping[str, Policy], scenarios: Sequence[Scenario]
) -> list[_Entry]:
    """A scenario comes after the policy, so that it can change that too."""
    if policies and BERTH not in schedulers:
        raise InputError(f"a policy is for the scheduler {BERTH}, which is not among those asked for")
    names = [BASE, *(scenario.name for scenario in scenarios)]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two scenarios are named {quote(twice)}")
    own: dict[str | None, Instance] = {None: instance}
    ruled: dict[str | None, Instance] = {name: with_policy(instance, each) for name, each in policies.items()}
    return [
        _Entry(scheduler, policy, name if scenarios else None, *_changed(base, scenario))
        for name, scenario in zip(names, (None, *scenarios), strict=True)
        for scheduler in schedulers
        for policy, base in ((ruled or own) if scheduler == BERTH else own).items()
    ]


def _changed(base: Instance, scenario: Scenario | None) -> tuple[Instance, tuple[str, ...]]:
    if scenario is None:
        return base, ()
    changed = apply(base, scenario)
    return changed, in_a_replay(doubts(changed, base))


def _names(entries: Sequence[_Entry]) -> list[str]:
    """By what tells them apart."""
    rules = [f"{entry.scheduler} ({entry.policy})" if entry.policy else entry.scheduler for entry in entries]
    if entries[0].scenario is None:
        return rules
    if len(set(rules)) == 1:
        return [str(entry.scenario) for entry in entries]
    return [f"{entry.scenario} / {rule}" for entry, rule in zip(entries, rules, strict=True)]


def _contender(name: str, entry: _Entry, replays: Sequence[Replay]) -> Contender:
    measured = [figures_of(replay) for replay in replays]
    return Contender(
        name=name,
        scheduler=entry.scheduler,
        policy=entry.policy,
        scenario=entry.scenario,
        figures={key: Spread.of([each[key] for each in measured]) for key in measured[0]},
        replays=tuple(each.model_copy(update={"jobs": (), "notes": (*entry.notes, *each.notes)}) for each in replays),
    )
