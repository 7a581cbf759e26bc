"""The search on the earlier stretch: presets, then the policy, then a case, then limits, and last a pruning."""

from collections.abc import Callable, Sequence

import numpy as np

from instances import presets
from instances.instance import Instance
from optimizer.learn.tuning.arena import Arena
from optimizer.learn.tuning.episodes import stretch, windows
from optimizer.learn.tuning.knobs import CONDITIONS, IN_CASE, Changes, Knob, flattened, limits_for, policy_with
from optimizer.learn.tuning.results import Progress
from optimizer.learn.tuning.sampling import Sampler

_POPULATION, _SURVIVORS, _HEAT = 8, 3, 3  # all meet one window, the survivors that many, and the winner all
_PATIENCE = 8  # generations with no gain
_NEGLIGIBLE = 0.002  # of the loss
_WINDOWS_IN_BUDGET, _SMALLEST_WINDOW, _LARGEST_WINDOW = 400, 60, 1000
_FINALS_IN_BUDGET = 20
_POLICY_UNTIL, _CASE_UNTIL, _LIMITS_UNTIL = 0.42, 0.62, 0.72  # shares of the budget


class Search:
    """`best` is the best so far at every moment, so that it can be stopped. `history` has the starting policy."""

    def __init__(
        self, history: Instance, end: float, arena: Arena, budget: int, seed: int, report: Callable[[Progress], None]
    ) -> None:
        self.best: Changes = {}
        self._history, self._arena, self._budget, self._seed, self._on_progress = history, arena, budget, seed, report
        self._size = min(max(budget // _WINDOWS_IN_BUDGET, _SMALLEST_WINDOW), _LARGEST_WINDOW)
        self._windows, self._turn = windows(history, end, self._size, seed), 0

    def run(self, knobs: Sequence[Knob]) -> None:
        arena, random = self._arena, np.random.default_rng(abs(self._seed))
        starts = [flattened(presets.load(name)) for name in presets.names()]
        self.best = arena.ranked([{}, *starts], self._windows)[0]
        self._report("presets")
        self._evolve(Sampler(self._history.policy, knobs, random, in_case=False), _POLICY_UNTIL, "weights and ranking")
        if not any(case.limits for case in self._history.policy.when):  # a new case would replace them
            self._evolve(Sampler(self._history.policy, knobs, random, in_case=True), _CASE_UNTIL, "load and queue")
        self._try_limits()
        self._prune()
        self._final([self.best, _without(self.best, _case_of(self.best)), *starts, {}])

    def _evolve(self, sampler: Sampler, until: float, stage: str) -> None:
        idle = 0
        while self._arena.spent < until * self._budget and idle < _PATIENCE:
            before = self.best
            sampler.learn(self._race([sampler.draw(before) for _ in range(_POPULATION)]))
            idle = idle + 1 if self.best is before else 0
            self._report(stage)

    def _race(self, candidates: Sequence[Changes]) -> list[Changes]:
        """Gives the elite. Each race begins on another window, so that none is learned by heart."""
        arena, self._turn = self._arena, (self._turn + 1) % len(self._windows)
        order = self._windows[self._turn :] + self._windows[: self._turn]
        level, *losses = arena.losses([self.best, *candidates], order[:1])
        telling = [each for each, loss in zip(candidates, losses, strict=True) if loss != level] or candidates
        elite = arena.ranked([self.best, *arena.ranked(telling, order[:1])[:_SURVIVORS]], order[:_HEAT])
        old, new = arena.losses([self.best, elite[0]], order)
        if new < old - _NEGLIGIBLE:
            self.best = elite[0]
        return elite[:_SURVIVORS]

    def _try_limits(self) -> None:
        for limit in limits_for(self._history):
            if self._arena.spent < _LIMITS_UNTIL * self._budget:
                forms = [limit, *[{IN_CASE + path: value for path, value in limit.items()}] * bool(_case_of(self.best))]
                tried, first = [self.best | form for form in forms], self._windows[:1]
                if (winner := self._arena.ranked([self.best, *tried], first)[0]) != self.best:
                    self._race([winner])
                self._report("limits")

    def _prune(self) -> None:
        """Drops as many as it can of the changes that do not matter by themselves."""
        arena, best, few = self._arena, self.best, self._windows[:: max(len(self._windows) // 2, 1)][:2]
        paths = [path for path in best if path not in CONDITIONS]
        level, *losses = arena.losses([best, *(_pruned(best, [path]) for path in paths)], few)
        # First those that change nothing at all.
        by_effect = sorted(zip(losses, paths, strict=True), key=lambda pair: abs(pair[0] - level))
        spare = [path for loss, path in by_effect if loss <= level + _NEGLIGIBLE]
        while spare:
            old, new = arena.losses([best, _pruned(best, spare)], self._windows)
            if new <= old + _NEGLIGIBLE:
                self.best = _pruned(best, spare)
                break
            spare = spare[: len(spare) // 2]
        self._report("simplifying")

    def _final(self, finalists: Sequence[Changes]) -> None:
        """On one long stretch, in which queues can build up. Here a bound is a bound, and the simpler wins a tie."""
        times, goal = sorted(job.arrives for job in self._history.jobs), self._arena.goal
        start = times[max(len(times) - max(self._budget // _FINALS_IN_BUDGET, self._size), 0)]
        default, *outcomes = self._arena.outcomes([{}, *finalists], [stretch(self._history, start, self._seed)])
        ranks = [
            (bool(goal.unmet(outcome, default)), goal.loss(outcome, default) + _NEGLIGIBLE * len(changes) / 4)
            for changes, outcome in zip(finalists, outcomes, strict=True)
        ]
        self.best = finalists[ranks.index(min(ranks))]

    def _report(self, stage: str) -> None:
        arena, goal = self._arena, self._arena.goal
        default, best = arena.outcomes([{}, self.best], self._windows)
        standing = goal.gain(best, default), not goal.unmet(best, default), policy_with(arena.start, self.best)
        self._on_progress(Progress(stage, arena.spent, self._budget, arena.tried, *standing))


def _case_of(changes: Changes) -> list[str]:
    return [path for path in changes if path.startswith(IN_CASE)]


def _pruned(changes: Changes, paths: Sequence[str]) -> Changes:
    """Where waiting is only priced, a weight on time can hold back for ever a longer job than the windows have."""
    left = _without(changes, paths)
    if not any(path.endswith("ranking") and "waiting" not in value for path, value in left.items()):
        return left
    on_time = ("weights.completion", "weights.sla")
    return _without(changes, [path for path in paths if changes[path] or not path.endswith(on_time)])


def _without(changes: Changes, paths: Sequence[str]) -> Changes:
    """A case goes with its last change."""
    left = {path: value for path, value in changes.items() if path not in paths}
    return (
        left if set(_case_of(left)).difference(CONDITIONS) else {k: v for k, v in left.items() if k not in CONDITIONS}
    )
