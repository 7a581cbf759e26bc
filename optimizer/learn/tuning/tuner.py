"""`tune`: a trace and a goal in, a policy out, with what it gained on a stretch that the search never saw."""

import threading
from collections.abc import Callable, Iterator
from functools import partial

from instances import presets
from instances.errors import InputError, counted
from instances.instance import Instance
from instances.policy import Policy
from instances.policy_files import with_policy
from optimizer.batches import Runner
from optimizer.learn.tuning.arena import Arena, Play, StoppedError
from optimizer.learn.tuning.episodes import known_at, split_time, stretch
from optimizer.learn.tuning.goals import FIGURES, Goal, goal_for
from optimizer.learn.tuning.knobs import knobs_for, policy_with
from optimizer.learn.tuning.playing import played
from optimizer.learn.tuning.results import Outcome, Progress, Stretch, Tuning, Verdict
from optimizer.learn.tuning.search import Search

BUDGET, HELD_OUT = 40_000, 0.3
FEWEST_EARLIER, FEWEST_LATER = 50, 20  # jobs
LEAST_GAIN = 0.01
_ROUGH = 500  # jobs: with fewer held out, luck is a large part of any gain
_KEPT = "The default is kept."


def tune(
    instance: Instance,
    goal: str | None = None,
    *,
    policy: Policy | str | None = None,
    budget: int = BUDGET,
    held_out: float = HELD_OUT,
    epoch: float = 60.0,
    seed: int = 0,
    forecast: bool = False,
    runner: Runner | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    stop: threading.Event | None = None,
) -> Tuning:
    """The policy that best serves `goal`, such as "least bill with 99% of deadlines met", on the instance's jobs.

    The default, which it has to beat, is the instance's policy with `policy` laid over it. The search replays about
    `budget` jobs, and never sees the share `held_out` that arrives last. Setting `stop` ends it, and the best so far is
    judged. `epoch` and `forecast` are as in `simulate`. The same arguments give the same result on any `runner`.
    """
    if budget < 1:
        raise InputError(f"budget: must be at least 1, not {budget}")
    if not 0 < held_out < 1:
        raise InputError(f"held_out: must be a share above 0 and below 1, not {held_out:g}")
    start = presets.load(policy) if isinstance(policy, str) else policy or Policy()
    wanted, split = goal_for(instance, goal), split_time(instance, held_out)
    earlier = _described([job.arrives for job in instance.jobs if job.arrives < split])
    later = _described([job.arrives for job in instance.jobs if job.arrives >= split])
    result = partial(Tuning, goal=wanted.words, earlier=earlier, later=later)
    if earlier.jobs < FEWEST_EARLIER or later.jobs < FEWEST_LATER:
        return result(verdict="too_short", summary=_too_short(earlier, later), policy=start)

    play, stop = partial(played, epoch=epoch, forecast=forecast), stop or threading.Event()
    history, report = with_policy(known_at(instance, split), start), on_progress or (lambda _: None)
    with runner or Runner() as runner:
        arena = Arena(wanted, start, play, runner, stop)
        search, notes = Search(history, split, arena, budget, seed, report), []
        try:
            search.run(knobs_for(history, forecast))
        except StoppedError:
            notes.append("The search was stopped early, and this is the best that it had.")
        found = policy_with(start, search.best) if search.best else None
        outcomes = _held_out(instance, split, seed, start, found, play, runner)
    verdict, summary = judged(wanted, outcomes)
    chosen = found if verdict == "gain" else None
    return result(
        verdict=verdict,
        summary=summary,
        policy=chosen or start,
        found=found,
        gain=wanted.gain(outcomes["found"], outcomes["default"]) if found else None,
        held_out=outcomes,
        policies_tried=arena.tried,
        jobs_replayed=arena.spent,
        notes=(*notes, *_surcharged(wanted, outcomes), *_caveats(instance, chosen, outcomes["default"])),
    )


def _described(arrivals: list[float]) -> Stretch:
    return Stretch(start=min(arrivals, default=0), end=max(arrivals, default=0), jobs=len(arrivals))


def _too_short(earlier: Stretch, later: Stretch) -> str:
    has = f"{counted(earlier.jobs, 'job')} to learn from and {later.jobs:,} that arrive later"
    return f"The trace is too short: it has {has}, and needs {FEWEST_EARLIER} and {FEWEST_LATER}. {_KEPT}"


def _held_out(
    instance: Instance, split: float, seed: int, start: Policy, found: Policy | None, play: Play, runner: Runner
) -> dict[str, Outcome]:
    """The presets are there to be seen. Choosing among them here would spend the stretch."""
    policies = {"default": start, **{name: presets.load(name) for name in presets.names()}}
    policies |= {"found": found} if found else {}
    episode = stretch(instance, split, seed)
    return dict(zip(policies, runner.map(play, [(episode, each) for each in policies.values()]), strict=True))


def judged(goal: Goal, outcomes: dict[str, Outcome]) -> tuple[Verdict, str]:
    default, found = outcomes["default"], outcomes.get("found")
    wanting = _listed(goal.unmet(default, default))
    if found is None and wanting:
        cause = f"on the held-out stretch the default fails {wanting}, and the search found nothing better"
        return "goal_unmet", f"The goal was not met: {cause}. {_KEPT}"
    if found is None:
        return "no_gain", f"No gain: the search found nothing better than the default. {_KEPT}"
    best = "on the held-out stretch the best policy found"
    if unmet := _listed(goal.unmet(found, default)):
        if wanting:
            also = "so does the default" if unmet == wanting else f"the default fails {wanting}"
            return "goal_unmet", f"The goal was not met: {best} fails {unmet}, and {also}. {_KEPT}"
        return "no_gain", f"No gain: {best} fails {unmet}, which the default does not. {_KEPT}"
    gain = goal.gain(found, default)
    change = f"{abs(gain):.1%} {'lower' if gain >= 0 else 'higher'}"
    figure = "share of missed deadlines" if goal.least == "missed" else FIGURES[goal.least]
    compared = f"a {figure} {change} than the default's"
    if wanting or gain >= LEAST_GAIN:
        unlike = f" The default fails {wanting}." if wanting else ""
        return "gain", f"On the held-out stretch the tuned policy meets the goal, with {compared}.{unlike}"
    return "no_gain", f"No gain of {LEAST_GAIN:.0%} or more: {best} has {compared}. {_KEPT}"


def _listed(conditions: list[str]) -> str:
    return " and ".join(f'"{each}"' for each in conditions)


def _surcharged(goal: Goal, outcomes: dict[str, Outcome]) -> Iterator[str]:
    default, found = outcomes["default"], outcomes.get("found")
    if found and goal.least == "bill" and default.bill:
        plain, gain = 1 - found.bill / default.bill, max(goal.gain(found, default), 0)
        if plain > gain + 0.001:
            yield f"The bill itself is {plain:.1%} lower. Only {gain:.1%} counts: the rest came of putting work off."


def _caveats(instance: Instance, chosen: Policy | None, default: Outcome) -> Iterator[str]:
    if default.unfinished:
        yield f"Under the default, {counted(default.unfinished, 'job')} of the held-out stretch never ended."
    if chosen is None:
        return
    if default.jobs < _ROUGH:
        yield f"Only {default.jobs} jobs were held out, so the size of the gain is rough."
    rankings = [chosen.in_case(case).ranking for case in (None, *range(len(chosen.when)))]
    if len({job.priority for job in instance.jobs}) > 1 and any("waiting" not in each for each in rankings):
        yield "Where `waiting` is not in the ranking, a job of higher priority no longer has to start first."
