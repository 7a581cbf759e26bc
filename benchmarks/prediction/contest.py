"""Each contestant's guesses for a stretch of a trace, from nothing but the jobs that had ended in time."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from benchmarks.prediction.network import trained
from instances.jobs import Job
from optimizer.learn.history import Finished
from optimizer.learn.runtimes import Learner, RuntimeModel, fit
from optimizer.learn.runtimes.boosting import boosted
from optimizer.learn.runtimes.curves import MEDIAN, Floats, Integers, at_level
from optimizer.learn.runtimes.features import Inputs, inputs_of, plain_curves
from optimizer.learn.runtimes.fitting import DEFAULT_SECONDS, MOST_JOBS, examples
from optimizer.learn.runtimes.recent import summaries_as_of
from optimizer.learn.runtimes.records import Records

QUANTILE = 0.9
BERTH = "**Berth**"
_FEWEST_OF_A_USER = 5


class Guesses(NamedTuple):
    """Logarithms of seconds."""

    median: Floats
    upper: Floats


@dataclass(frozen=True)
class Stretch:
    """The `jobs` of a whole `trace` that began in one span, in that order. `before` jobs had ended when it opened."""

    trace: Records
    jobs: Integers
    before: int

    @classmethod
    def of(cls, trace: Records, opens: float, closes: float) -> "Stretch":
        """The ends are shares of the jobs, in order of beginning."""
        order = np.argsort([job.ended - job.seconds for job in trace.jobs], kind="stable")
        jobs = order[round(opens * len(order)) : round(closes * len(order))]
        return cls(trace, jobs, int(trace.known[jobs].min()))

    @property
    def logs(self) -> Floats:
        return self.trace.logs[self.jobs]

    @property
    def past(self) -> Sequence[Finished]:
        return self.trace.jobs[: self.before]

    def known(self, kept_up: bool) -> Integers:
        return self.trace.known[self.jobs] if kept_up else np.full(len(self.jobs), self.before)

    def as_submitted(self) -> list[Job]:
        """With no trace of how long they ran."""
        told = "name", "user", "queue", "image", "replicas", "gpus"
        return [Job(**{field: getattr(self.trace.jobs[place], field) for field in told}) for place in self.jobs]


def contest(stretch: Stretch, kept_up: bool) -> Iterator[tuple[str, Guesses]]:
    """Each is fitted once. If `kept_up`, each hears of every job as it ends, and Berth refits as it does in use."""
    known, constant = stretch.known(kept_up), np.full(len(stretch.jobs), np.log(DEFAULT_SECONDS))
    yield "one hour, the default", Guesses(constant, constant)
    yield "global median", _medians(stretch, known, by_user=False)
    yield "per-user median", _medians(stretch, known, by_user=True)
    summaries = summaries_as_of(stretch.trace, stretch.jobs, known)
    yield "per-user median of the last 64", _of_curves(plain_curves(summaries, "user"))
    yield "per-kind median of the last 64", _of_curves(plain_curves(summaries, "kind"))

    past = Records.of(stretch.past[-MOST_JOBS:])
    taught, places = examples(past, len(past.jobs), kept_up)
    logs, asked = past.logs[places], inputs_of(summaries, stretch.trace.gpus[stretch.jobs], known)
    yield "neural network", _of_curves(trained(taught, logs).curves(asked))
    if find_spec("sklearn"):
        yield "gradient boosting, scikit-learn's", Guesses(*(_sklearn(taught, logs, asked, q) for q in (0.5, QUANTILE)))
    yield "gradient boosting, Berth's", _of_curves(boosted(taught, logs, past.cut_short[places]).curves(asked))
    yield BERTH, _learner(stretch) if kept_up else _predicted(fit(stretch.past), stretch.as_submitted())


def _of_curves(curves: Floats) -> Guesses:
    return Guesses(curves[:, MEDIAN], at_level(curves, QUANTILE))


def _medians(stretch: Stretch, known: Integers, by_user: bool) -> Guesses:
    """Of all earlier jobs; or of the user's, where there are enough. A queue stands in for a user who is not named."""
    owners = [job.user or job.queue for job in stretch.trace.jobs]
    logs, told = stretch.trace.logs.tolist(), 0
    everyone: list[float] = []
    own = defaultdict[str | None, list[float]](list)
    guesses = []
    for job, count in zip(stretch.jobs.tolist(), known.tolist(), strict=True):
        for place in range(told, count):
            insort(everyone, logs[place])
            insort(own[owners[place]], logs[place])
        told = max(told, count)
        runs = own[owners[job]] if by_user and len(own[owners[job]]) >= _FEWEST_OF_A_USER else everyone
        guesses.append([runs[int(level * len(runs))] for level in (0.5, QUANTILE)])
    return Guesses(*np.array(guesses).T)


def _sklearn(taught: Inputs, logs: Floats, asked: Inputs, level: float) -> Floats:
    from sklearn.ensemble import HistGradientBoostingRegressor

    trees = HistGradientBoostingRegressor(
        loss="quantile", quantile=level, max_iter=60, max_leaf_nodes=8, max_bins=63, early_stopping=False
    )
    trees.fit(taught.features.T, logs - taught.start[:, MEDIAN])
    return asked.start[:, MEDIAN] + trees.predict(asked.features.T)


def _learner(stretch: Stretch) -> Guesses:
    learner, jobs, told, parts = Learner(quantile=QUANTILE), stretch.as_submitted(), 0, []
    counts, firsts = np.unique(stretch.known(kept_up=True), return_index=True)
    for count, first, last in zip(counts, firsts, [*firsts[1:], len(jobs)], strict=True):
        for finished in stretch.trace.jobs[told:count]:
            learner.observe(finished)
        told = count
        parts.append(_predicted(learner.model, jobs[first:last]))
    return Guesses(*map(np.concatenate, zip(*parts, strict=True)))


def _predicted(model: RuntimeModel, jobs: Sequence[Job]) -> Guesses:
    """Where it declines, the default stands."""
    median, upper, _ = model.predict(jobs)
    return Guesses(*np.log(np.nan_to_num([median, upper], nan=DEFAULT_SECONDS)))
