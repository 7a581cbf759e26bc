"""What `berth learn` found."""

from collections.abc import Sequence
from dataclasses import replace

from rich.console import Group, RenderableType

from optimizer.learn.appraising import Appraisal
from optimizer.learn.history import Finished
from optimizer.learn.runtimes import RuntimeModel
from optimizer.learn.runtimes.records import fault_of
from optimizer.report.layout import section, spaced, table, text
from optimizer.report.words import counted, duration, percent


def learning_summary(history: Sequence[Finished], model: RuntimeModel, appraisal: Appraisal | None) -> RenderableType:
    # The model's own scores chose its method, so they flatter it; the trial takes their place.
    lines = [*(replace(model, scores={}) if model.usable and appraisal else model).summary, *model.notes]
    parts = [Group(text(_headline(history, model), "bold"), *map(text, lines))]
    return spaced([*parts, _trial(model, appraisal)] if model.usable else parts)


def _headline(history: Sequence[Finished], model: RuntimeModel) -> str:
    if not model.usable:
        return "Nothing was learned: with this model, jobs that state no run time still take `policy.runtime`."
    sound = [job for job in history if not fault_of(job)]
    span = max(job.ended for job in sound) - min(job.ended - job.seconds for job in sound)
    return f"The history has {counted(len(history), 'finished job')}, which span {duration(span)}."


def _trial(model: RuntimeModel, appraisal: Appraisal | None) -> RenderableType:
    if appraisal is None:
        return text("Too few jobs ended before the newest ones started to try a model on those.")
    headings = ("guess", "off by", "within 2×", "ended by upper", "upper is")
    rows = [
        (each.method, f"{each.error:,.2f}×", f"{each.within_twice:.0%}", f"{each.coverage:.0%}", f"{each.margin:,.2f}×")
        for each in appraisal.accuracies
    ]
    remarks = [f"The upper time aims to cover {percent(model.quantile)} of jobs."]
    if appraisal.declined:
        remarks.append(
            f"The trial's model declined {counted(appraisal.declined, 'job')}, which count at `policy.runtime`."
        )
    learned, *others = appraisal.accuracies
    if (best := min(others, key=lambda each: each.error)).error < learned.error:
        remarks.append(f"On this stretch, {best.method} is typically closer than the model.")
    title = f"On the newest {counted(appraisal.tried_on, 'job')}, from the {appraisal.learned_from:,} that ended before"
    return section(title, table(headings, rows, numeric=headings[1:]), *map(text, remarks))
