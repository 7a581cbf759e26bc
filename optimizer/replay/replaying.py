"""An instance and a scheduler in, a replay out."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from instances import presets
from instances.errors import Flaw, InputError, quote, suggestion
from instances.instance import Instance
from instances.limits import MAX_SECONDS
from instances.policy import Policy
from instances.policy_files import with_policy
from optimizer.replay.baselines import NAMES, baseline
from optimizer.replay.engine.loop import Adviser, Engine, Progress
from optimizer.replay.engine.summary import figures
from optimizer.replay.results import Replay
from optimizer.replay.scene import Scheduler
from optimizer.solver_names import check_solver

if TYPE_CHECKING:
    from optimizer.learn.runtimes import RuntimeModel

__all__ = ["BERTH", "Progress", "check_scheduler", "simulate"]

BERTH = "berth"
LEAST_EPOCH = 0.001
MOST_INTERRUPTIONS_PER_HOUR = 60


def simulate(
    instance: Instance,
    *,
    scheduler: str | Scheduler = BERTH,
    policy: Policy | str | None = None,
    epoch: float = 60.0,
    seed: int = 0,
    solver: str = "auto",
    work_limit: float | None = None,
    until: float | None = None,
    verify: bool = False,
    learned: "RuntimeModel | None" = None,
    learn: bool = False,
    forecast: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
) -> Replay:
    """What happens to the instance's jobs, and what it costs, if `scheduler` decides every `epoch` seconds.

    `scheduler` is `berth`, a baseline's name, or your own. `policy`, or the preset of that name, is laid over the
    instance's. The replay lasts `until` seconds, or else until the last job ends. With `verify`, every decision goes
    through the checker. The same arguments give the same replay.

    Jobs that state no run time get one from the model `learned`, and with `learn` from the jobs that have ended so far.
    With `forecast`, the scheduler is told which jobs to expect, going by those that have arrived.
    """
    if flaws := list(_flaws(instance, epoch, until)):
        raise InputError(flaws)
    check_solver(solver)
    policy = presets.load(policy) if isinstance(policy, str) else policy
    world = instance if policy is None else with_policy(instance, policy)
    deciding = _named(scheduler, solver, work_limit, seed) if isinstance(scheduler, str) else scheduler
    engine = Engine(world, deciding, epoch=float(epoch), seed=seed, verify=verify)
    engine.advisers += _advisers(engine, learned, learn, forecast)
    ending = engine.run(None if until is None else float(until), on_progress)
    found = figures(engine, world.jobs, ending)
    return Replay(instance=instance.digest, scheduler=deciding.name, seed=seed, epoch=epoch, **found)


def _advisers(engine: Engine, learned: "RuntimeModel | None", learn: bool, forecast: bool) -> Iterator[Adviser]:
    if learned is not None or learn:
        from optimizer.replay.learning.runtimes import Runtimes
        from optimizer.replay.learning.sources import Sources

        yield Runtimes(engine.gangs, Sources(learned, learn, engine.scene.instance.policy.runtime))
    if forecast:
        from optimizer.replay.learning.arrivals import Arrivals

        yield Arrivals(engine.gangs)


def check_scheduler(name: str) -> None:
    if name not in (known := (BERTH, *NAMES)):
        advice = suggestion(name, known) or f"; the schedulers are {', '.join(known)}"
        raise InputError(f"there is no scheduler {quote(name)}{advice}")


def _named(name: str, solver: str, work_limit: float | None, seed: int) -> Scheduler:
    check_scheduler(name)
    if name != BERTH:
        return baseline(name)
    from optimizer.replay.planning import Planner  # here, since a baseline needs no compiled solver

    return Planner(solver=solver, work_limit=work_limit, seed=seed)


def _flaws(instance: Instance, epoch: float, until: float | None) -> Iterator[Flaw]:
    if not LEAST_EPOCH <= epoch <= MAX_SECONDS:
        yield Flaw("epoch", f"must be from {LEAST_EPOCH} seconds to 1,000 years, not {epoch:g}")
    if until is not None and not 0 < until <= MAX_SECONDS:
        yield Flaw("until", f"must be above 0 seconds and at most 1,000 years, not {until:g}")
    for index, stock_out in enumerate(instance.replay.stock_outs):
        if not any(map(stock_out.covers, instance.nodes)):
            yield Flaw.at(("replay", "stock_outs", index), "matches no launchable node")
    for node in instance.nodes:
        if node.interruptions_per_hour > MOST_INTERRUPTIONS_PER_HOUR:
            cause = f"a replay takes at most {MOST_INTERRUPTIONS_PER_HOUR}, not {node.interruptions_per_hour:g}"
            yield Flaw(f"node {quote(node.name)}: interruptions_per_hour", cause)
            break
