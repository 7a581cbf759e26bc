"""Replays candidates side by side, never twice, and counts the work."""

import json
import threading
from collections.abc import Callable, Sequence

from instances.policy import Policy
from optimizer.batches import Runner
from optimizer.learn.tuning.episodes import Episode
from optimizer.learn.tuning.goals import Goal
from optimizer.learn.tuning.knobs import Changes, policy_with
from optimizer.learn.tuning.results import Outcome

Play = Callable[[tuple[Episode, Policy]], Outcome]
_WITH_LIMITS = 4  # a replay under limits counts this many times


class StoppedError(Exception):
    pass


class Arena:
    def __init__(self, goal: Goal, start: Policy, play: Play, runner: Runner, stop: threading.Event) -> None:
        self.goal, self.start, self.spent = goal, start, 0
        self._play, self._runner, self._stop = play, runner, stop
        self._known: dict[tuple[str, int], tuple[Episode, Outcome]] = {}  # by the candidate and the episode's identity

    @property
    def tried(self) -> int:
        return len({key for key, _ in self._known})

    def outcomes(self, candidates: Sequence[Changes], episodes: Sequence[Episode]) -> list[Outcome]:
        """Raises `StoppedError` as soon as a replay ends after the stop."""
        matches = {(key_of(each), id(episode)): (episode, each) for each in candidates for episode in episodes}
        if new := {key: match for key, match in matches.items() if key not in self._known}:
            self._heed()
            asked = [(episode, policy_with(self.start, each)) for episode, each in new.values()]
            found = self._runner.map(self._play, asked, on_done=self._heed)
            for (key, (episode, changes)), outcome in zip(new.items(), found, strict=True):
                self._known[key] = episode, outcome
                self.spent += len(episode.instance.jobs) * (_WITH_LIMITS if "limits." in " ".join(changes) else 1)
        return [Outcome.pooled([self._known[key_of(each), id(one)][1] for one in episodes]) for each in candidates]

    def losses(self, candidates: Sequence[Changes], episodes: Sequence[Episode]) -> list[float]:
        """Each against the default on the same episodes and seeds, so that their luck cancels."""
        default, *outcomes = self.outcomes([{}, *candidates], episodes)
        return [self.goal.loss(each, default) for each in outcomes]

    def ranked(self, candidates: Sequence[Changes], episodes: Sequence[Episode]) -> list[Changes]:
        """The best first, and among equals the earlier."""
        distinct = list({key_of(each): each for each in candidates}.values())
        losses = self.losses(distinct, episodes)
        return [distinct[at] for at in sorted(range(len(distinct)), key=losses.__getitem__)]

    def _heed(self, *_: object) -> None:
        if self._stop.is_set():
            raise StoppedError


def key_of(changes: Changes) -> str:
    return json.dumps(changes, sort_keys=True)
