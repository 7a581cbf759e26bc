"""Two tables from the same trials: the GPUs allocated, beside the published figures, and the pods refused."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from benchmarks.fragmentation import berth, peers
from benchmarks.fragmentation.outcome import SIZES, Outcome, check, decisive, outcome
from benchmarks.fragmentation.workload import Contender, load
from benchmarks.inputs import AbsentError
from benchmarks.rows import Cells, Run, Section, skipped

LISTS = ("default", "gpuspec33", "multigpu50", "cpu250")
SEEDS = 10
TOLERANCE = 0.3

_IN_BATCHES = f"Berth, {berth.BATCH} pods an epoch"
CONTENDERS: dict[str, Contender] = {
    "random": peers.at_random,
    "best fit": peers.best_fit,
    "FGD": peers.fgd,
    "Berth, one pod an epoch": berth.one_by_one,
    _IN_BATCHES: berth.in_batches,
}
# In the order of LISTS.
PUBLISHED = {
    "random": (86.30, 83.87, 81.28, 80.00),
    "best fit": (92.86, 80.39, 95.62, 91.21),
    "FGD": (95.23, 87.84, 97.09, 93.20),
}
# By contender and list. Any other that has no published figure must reach FGD's, both published and measured.
AIMS: dict[tuple[str, str], float] = {(_IN_BATCHES, "default"): 95.8, (_IN_BATCHES, "gpuspec33"): 91.0}

Outcomes = Mapping[str, Sequence[Outcome]]
_loaded = cache(load)


class Trial(NamedTuple):
    nodes: Path
    pods: Path
    contender: str
    seed: int


def tried(trial: Trial) -> Outcome:
    workload = _loaded(trial.nodes, trial.pods)
    offers = decisive(workload, workload.offers(trial.seed))
    placements = CONTENDERS[trial.contender](workload, offers)
    check(workload, offers, placements)
    return outcome(workload, offers, placements.placed)


@cache
def _outcomes(nodes: Path, pods: Path, first_seed: int) -> Outcomes:
    from optimizer.batches import Runner

    trials = [Trial(nodes, pods, name, first_seed + step) for name in CONTENDERS for step in range(SEEDS)]
    found = dict(zip(trials, Runner().map(tried, trials), strict=True))
    return {name: [each for trial, each in found.items() if trial.contender == name] for name in CONTENDERS}


def allocation_lines(pod_list: str, outcomes: Outcomes) -> Iterator[Cells]:
    published = {name: figures[LISTS.index(pod_list)] for name, figures in PUBLISHED.items()}
    shares = {name: [each.allocated for each in seeds] for name, seeds in outcomes.items()}
    for name, each in shares.items():
        mean = fmean(each)
        if name in published:
            goal, met = f"within {TOLERANCE} of the published", abs(mean - published[name]) <= TOLERANCE
        else:
            aim = AIMS.get((name, pod_list)) or max(published["FGD"], fmean(shares["FGD"]))
            goal, met = f"at least {aim:.2f}%", mean >= aim
        yield (
            name,
            f"{mean:.2f}% ({min(each):.2f} to {max(each):.2f})",
            f"{published[name]:.2f}%" if name in published else "",
            goal,
            "met" if met else "**not met**",
        )


def refusal_lines(_: str, outcomes: Outcomes) -> Iterator[Cells]:
    yield "(offered)", *_mean_counts([each.offered for each in outcomes["FGD"]])
    for name, seeds in outcomes.items():
        yield name, *_mean_counts([each.refused for each in seeds])


def _mean_counts(counts: Sequence[Sequence[int]]) -> Cells:
    means = np.mean(counts, axis=0)
    return [f"{mean:,.1f}" for mean in (*means, means.sum())]


@dataclass(frozen=True)
class _ListRow:
    name: str
    pod_list: str
    width: int
    tabulate: Callable[[str, Outcomes], Iterator[Cells]]

    def lines(self, run: Run) -> Iterator[Cells]:
        try:
            nodes = run.inputs.data("openb/openb_node_list_gpu_node.csv")
            pods = run.inputs.data(f"openb/openb_pod_list_{self.pod_list}.csv")
        except AbsentError as error:
            yield skipped(error, self.width, self.pod_list)
            return
        for cells in self.tabulate(self.pod_list, _outcomes(nodes, pods, run.seed)):
            yield self.pod_list, *cells


def _section(name: str, figures: Cells, tabulate: Callable[[str, Outcomes], Iterator[Cells]]) -> Section:
    columns = ("pod list", "scheduler", *figures)
    return Section(name, columns, [_ListRow(f"{name}-{each}", each, len(columns), tabulate) for each in LISTS])


SECTION = _section("fragmentation", ("GPUs allocated", "published", "must be", "result"), allocation_lines)
REFUSALS = _section("fragmentation-refusals", (*SIZES, "all"), refusal_lines)
