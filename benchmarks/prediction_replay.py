"""The replay study when nobody states a run time: how much of the way from unknown to known does prediction go?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np

from benchmarks import replay_study
from benchmarks.inputs import AbsentError
from benchmarks.replay_study import Document, Speeds, Submission
from benchmarks.rows import Cells, Run, Section, skipped
from instances.instance import Instance
from instances.jobs import Job
from instances.reading import to_instance
from optimizer.learn.history import Finished
from optimizer.learn.runtimes import Estimates, fit

TOLD = ("unknown", "global median", "global quantiles, revised", "predicted", "predicted, learning on", "known")
UNKNOWN, MEDIAN, POOLED, PREDICTED, LEARNING, KNOWN = TOLD
COLUMNS = ("load", "run times", "bill", "gap closed", "missed deadlines", "gap closed", "mean waiting", "gap closed")
_LEAST_GAP = 0.02  # of the figure with unknown run times. A share of less would be noise.


class Trial(NamedTuple):
    trace: Path
    models: Path
    load: float
    seed: int
    told: str


class Outcome(NamedTuple):
    bill: float
    missed: float
    waiting: float  # hours
    unfinished: float = 0


class Pooled:
    """A model that takes all jobs alike: the median and 0.9 quantile of the past ones that ran at least as long."""

    usable, notes, quantile = True, (), 0.9

    def __init__(self, history: Sequence[Finished]) -> None:
        self._seconds = np.sort([job.seconds for job in history])

    def predict(self, jobs: Sequence[Job]) -> Estimates:
        return self.remaining(jobs, [0.0] * len(jobs))

    def remaining(self, jobs: Sequence[Job], elapsed: Sequence[float]) -> Estimates:
        seconds, ran = self._seconds, np.array(elapsed)
        shorter = np.minimum(np.searchsorted(seconds, ran), len(seconds) - 1)
        wholes = (seconds[shorter + (level * (len(seconds) - shorter)).astype(int)] for level in (0.5, self.quantile))
        likely, upper = (np.where(whole > ran, whole - ran, ran) for whole in wholes)
        return Estimates(likely, upper, [None] * len(jobs))


def split(trace: Sequence[Submission], span: float = replay_study.FORTNIGHT) -> tuple[list[Finished], list[Submission]]:
    """The jobs that had ended when the busiest stretch began, and that stretch."""
    start = replay_study.busiest_start(trace, span)
    ended = [(each.time + each.duration, each) for each in trace if each.time + each.duration < start]
    history = [
        Finished(f"job-{at}", each.tenant, None, None, *replay_study.gang(each.gpus), None, each.duration, end - start)
        for at, (end, each) in enumerate(sorted(ended, key=lambda pair: pair[0]))
    ]
    return history, replay_study.busiest(trace, span)


def untold(document: Document, stretch: Sequence[Submission], models: Sequence[Speeds]) -> Document:
    """The study with no run time stated. All that is known is a job's tenant and size, and each type's mean speed."""
    jobs = [
        {key: value for key, value in job.items() if key != "runtime"}
        | {"true_runtime": job["runtime"], "gpu_types": list(job["runtime"]), "user": each.tenant}
        for job, each in zip(document["jobs"], stretch, strict=True)
    ]
    speeds = {gpu: {"speed": fmean(each[gpu] for each in models if each[gpu])} for gpu in replay_study.PRICES}
    return document | {"jobs": jobs, "gpu_types": speeds}


def setting(
    document: Document, stretch: Sequence[Submission], models: Sequence[Speeds], history: Sequence[Finished], told: str
) -> tuple[Instance, dict[str, Any]]:
    """The instance, and the arguments of `simulate`."""
    if told == KNOWN:
        return to_instance(document), {}
    document = untold(document, stretch, models)
    if told == MEDIAN:
        document["policy"] = {"runtime": median(job.seconds for job in history)}
    if told in (UNKNOWN, MEDIAN):
        return to_instance(document), {}
    model = Pooled(history) if told == POOLED else fit(history)
    return to_instance(document), {"learned": model, "learn": told == LEARNING}


def replayed(trial: Trial) -> Outcome:
    from optimizer.replay.replaying import simulate

    history, stretch = split(replay_study.read_philly(trial.trace))
    models = replay_study.read_models(trial.models)
    document = replay_study.study(stretch, models, trial.load, trial.seed)
    instance, learning = setting(document, stretch, models, history, trial.told)
    replay = simulate(instance, seed=trial.seed, **learning)
    missed = sum(job.deadline is not None and not job.met_deadline for job in replay.jobs)
    return Outcome(replay.bill, missed, replay.waiting.mean / 3600, replay.counts.jobs - replay.counts.done)


def gap_closed(unknown: float, ours: float, known: float) -> str:
    """Negative where it does worse than knowing nothing."""
    if unknown - known <= _LEAST_GAP * unknown:
        return "no gap"
    return f"{(unknown - ours) / (unknown - known):.0%}"


@dataclass(frozen=True)
class Load:
    load: str

    @property
    def name(self) -> str:
        return f"prediction-replay-{self.load}"

    def lines(self, run: Run) -> Iterator[Cells]:
        try:
            means = self._means(run)
        except AbsentError as error:
            yield skipped(error, len(COLUMNS), self.load)
            return
        for told, mean in means.items():
            bill, missed, waiting, _ = map(gap_closed, means[UNKNOWN], mean, means[KNOWN])
            if told in (UNKNOWN, KNOWN):
                bill = missed = waiting = ""
            label = told + (f" ({mean.unfinished:g} jobs never ended)" if mean.unfinished else "")
            figures = f"{mean.bill:,.0f}", bill, f"{mean.missed:,.0f}", missed, f"{mean.waiting:.2f} h", waiting
            yield self.load, label, *figures

    def _means(self, run: Run) -> dict[str, Outcome]:
        from optimizer.batches import Runner

        files = replay_study.files(run.inputs)
        seeds = range(run.seed, run.seed + run.replay_seeds)
        trials = [Trial(*files, replay_study.LOADS[self.load], seed, told) for told in TOLD for seed in seeds]
        found = list(zip(trials, Runner().map(replayed, trials), strict=True))
        by_told = {told: [each for trial, each in found if trial.told == told] for told in TOLD}
        return {told: Outcome(*map(fmean, zip(*each, strict=True))) for told, each in by_told.items()}


SECTION = Section("prediction-replay", COLUMNS, [Load(name) for name in replay_study.LOADS])
