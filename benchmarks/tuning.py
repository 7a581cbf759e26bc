"""`berth tune` on the replay study: searched on the earlier jobs, and judged on the later ones."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import optimizer
from benchmarks import replay_study
from benchmarks.inputs import AbsentError
from benchmarks.rows import Cells, Run, Section, skipped
from instances.reading import to_instance

if TYPE_CHECKING:
    from optimizer.learn.tuning import Tuning

GOALS = {"light": "least bill with 99% of deadlines met", "heavy": None}  # at heavy load, the default goal
BUDGET = 90_000
COLUMNS = (
    "load",
    "policy",
    "bill",
    "against the default",
    "missed deadlines",
    "waiting: mean, p95",
    "completion: mean, p95",
    "result",
)


@dataclass(frozen=True)
class Load:
    load: str

    @property
    def name(self) -> str:
        return f"tuning-{self.load}"

    def lines(self, run: Run) -> Iterator[Cells]:
        try:
            trace, models = replay_study.files(run.inputs)
        except AbsentError as error:
            yield skipped(error, len(COLUMNS), self.load)
            return
        stretch = replay_study.busiest(replay_study.read_philly(trace))
        study = replay_study.study(stretch, replay_study.read_models(models), replay_study.LOADS[self.load], run.seed)
        yield from self.rows_of(optimizer.tune(to_instance(study), GOALS[self.load], budget=BUDGET, seed=run.seed))

    def rows_of(self, tuning: "Tuning") -> Iterator[Cells]:
        default, found = tuning.held_out["default"], tuning.found
        written = "" if found is None else f"`{json.dumps(found.to_document())}`".replace('"', "")
        labels = {"default": "default", "found": f"tuned: {written}"}
        for name, each in tuning.held_out.items():
            is_last = name == list(tuning.held_out)[-1]
            yield (
                self.load,
                labels.get(name, f"`{name}`") + (f" ({each.unfinished} jobs never ended)" if each.unfinished else ""),
                f"{each.bill:,.0f}",
                "" if name == "default" else f"{each.bill / default.bill - 1:+.1%}",
                f"{each.missed:,} of {each.deadlines:,}",
                f"{each.mean_wait / 3600:.2f} h, {each.p95_wait / 3600:.2f} h",
                f"{each.mean_completion / 3600:.2f} h, {each.p95_completion / 3600:.2f} h",
                f"Goal: {tuning.goal}. {tuning.summary}" if is_last else "",
            )


SECTION = Section("tuning", COLUMNS, [Load(name) for name in replay_study.LOADS])
