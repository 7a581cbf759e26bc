"""The replay study: the baselines, Berth's default and its presets on the same fortnight."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks import replay_study
from benchmarks.inputs import AbsentError
from benchmarks.rows import Cells, Run, Section, skipped
from instances import presets
from instances.reading import to_instance
from optimizer.replay import baselines

DEFAULT = "berth"
SAVING, FEWER_MISSES = 0.2, 0.5
COLUMNS = (
    *("load", "scheduler", "bill", "missed deadlines", "waiting: mean, p95", "completion: mean, p95"),
    "aim: a bill 20% under the best baseline that meets as many deadlines",
    "aim: half the misses of the best baseline that costs no more",
)


class Trial(NamedTuple):
    trace: Path
    models: Path
    load: float
    seed: int
    scheduler: str  # a baseline, a preset or the default


class Outcome(NamedTuple):
    """Times are in hours."""

    bill: float
    missed: float
    unfinished: float = 0
    waiting: float = 0
    waiting_p95: float = 0
    completion: float = 0
    completion_p95: float = 0


def replayed(trial: Trial) -> Outcome:
    from optimizer.replay.replaying import simulate

    stretch = replay_study.busiest(replay_study.read_philly(trial.trace))
    instance = to_instance(replay_study.study(stretch, replay_study.read_models(trial.models), trial.load, trial.seed))
    scheduler = trial.scheduler if trial.scheduler in baselines.NAMES else DEFAULT
    policy = presets.load(trial.scheduler) if trial.scheduler in presets.names() else None
    replay = simulate(instance, scheduler=scheduler, policy=policy, epoch=60, seed=trial.seed)
    times = (replay.waiting.mean, replay.waiting.p95, replay.completion.mean, replay.completion.p95)
    missed = sum(job.deadline is not None and not job.met_deadline for job in replay.jobs)
    return Outcome(replay.bill, missed, replay.counts.jobs - replay.counts.done, *(time / 3600 for time in times))


def bill_aim(ours: Outcome, others: dict[str, Outcome]) -> str:
    """Where no baseline meets as many deadlines, the one that meets the most stands in, so that it can still fail."""
    enough = max(ours.missed, min(each.missed for each in others.values()))
    name = min((name for name, each in others.items() if each.missed <= enough), key=lambda name: others[name].bill)
    saving = 1 - ours.bill / others[name].bill
    standing_in = "" if enough == ours.missed else "none meets as many; "
    measured = f"{standing_in}{abs(saving):.1%} {'under' if saving >= 0 else 'over'} {name}"
    return _verdict(ours, ours.bill <= (1 - SAVING) * others[name].bill, measured)


def deadline_aim(ours: Outcome, others: dict[str, Outcome]) -> str:
    """Where every baseline costs more, the cheapest stands in."""
    enough = max(ours.bill, min(each.bill for each in others.values()))
    name = min((name for name, each in others.items() if each.bill <= enough), key=lambda name: others[name].missed)
    standing_in = "" if enough == ours.bill else "all cost more; "
    measured = f"{standing_in}{_figure(ours.missed)} against {_figure(others[name].missed)} of {name}"
    return _verdict(ours, ours.missed <= FEWER_MISSES * others[name].missed, measured)


def _verdict(ours: Outcome, met: bool, measured: str) -> str:
    if ours.unfinished:  # work that is left undone costs nothing
        return "**not met**: some jobs never ended"
    return f"{'met' if met else '**not met**'}: {measured}"


@dataclass(frozen=True)
class Load:
    load: str

    @property
    def name(self) -> str:
        return f"replay-{self.load}"

    def lines(self, run: Run) -> Iterator[Cells]:
        try:
            outcomes = self._outcomes(run)
        except AbsentError as error:
            yield skipped(error, len(COLUMNS), self.load)
            return
        means = {name: Outcome(*map(fmean, zip(*each, strict=True))) for name, each in outcomes.items()}
        others = {name: means[name] for name in baselines.NAMES}
        for name, mean in means.items():
            aims = ("", "") if name in others else (bill_aim(mean, others), deadline_aim(mean, others))
            label = name if name in others else "Berth, default" if name == DEFAULT else f"Berth, `{name}`"
            yield (
                self.load,
                label + (f" ({mean.unfinished:g} jobs never ended)" if mean.unfinished else ""),
                _spread([each.bill for each in outcomes[name]]),
                _spread([each.missed for each in outcomes[name]]),
                f"{mean.waiting:.2f} h, {mean.waiting_p95:.2f} h",
                f"{mean.completion:.2f} h, {mean.completion_p95:.2f} h",
                *aims,
            )

    def _outcomes(self, run: Run) -> dict[str, list[Outcome]]:
        from optimizer.batches import Runner

        files = replay_study.files(run.inputs)
        names, seeds = (*baselines.NAMES, DEFAULT, *presets.names()), range(run.seed, run.seed + run.replay_seeds)
        # Berth's replays are the longest, so they start first.
        trials = [Trial(*files, replay_study.LOADS[self.load], seed, name) for name in names[::-1] for seed in seeds]
        found = dict(zip(trials, Runner().map(replayed, trials), strict=True))
        return {name: [each for trial, each in found.items() if trial.scheduler == name] for name in names}


def _figure(value: float) -> str:
    """A mean of small counts keeps a decimal."""
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 1):g}"


def _spread(values: Sequence[float]) -> str:
    return _figure(fmean(values)) + (f" ({min(values):,.0f} to {max(values):,.0f})" if len(values) > 1 else "")


SECTION = Section("replay", COLUMNS, [Load(name) for name in replay_study.LOADS])
