"""The tables: the whole run time, and the time that remains."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.inputs import AbsentError
from benchmarks.prediction.contest import BERTH, QUANTILE, Guesses, Stretch, contest
from benchmarks.rows import Cells, Run, Section, skipped
from instances.importers.traces import read_trace
from optimizer.learn.history import of_trace
from optimizer.learn.runtimes import fit
from optimizer.learn.runtimes.curves import Floats
from optimizer.learn.runtimes.fitting import DEFAULT_SECONDS, score_of
from optimizer.learn.runtimes.records import Records, cleaned

_TRACES = {
    "philly": "philly/philly.csv",
    "helios": "helios/helios_venus_2vc_sept.csv",
    "openb": "openb/openb_pod_list_default.csv",
}
_VALIDATION = ((0.5, 0.6), (0.6, 0.7), (0.7, 0.8))
_TEST = ((0.8, 0.9), (0.9, 1.0))
_LOOKS_AT = (60, 600, 3600, 6 * 3600, 86_400)
_LEAST_LEFT = 60
_COLUMNS = (
    "trace",
    "what is predicted",
    "method",
    "validation: log error, pinball",
    "test: median factor off",
    "log error",
    "pinball",
    "coverage",
)

_Entries = Iterator[tuple[str, Floats, Guesses]]  # a method, the truth, and its guesses


@dataclass(frozen=True)
class _Trace:
    name: str

    def lines(self, run: Run) -> Iterator[Cells]:
        trace = self.name.removeprefix("predict-")
        try:
            history = of_trace(read_trace(run.inputs.data(_TRACES[trace])))
        except AbsentError as absent:
            yield skipped(absent, len(_COLUMNS), trace, "")
            return
        records = Records.of(cleaned(history, len(history))[0])
        for task, entries in _TASKS.items():
            validation, test = (_pooled(records, spans, entries) for spans in (_VALIDATION, _TEST))
            for method, (logs, median, upper) in test.items():
                chosen_on = score_of(validation[method][0], validation[method][1], validation[method][2], QUANTILE)
                error, pinball, coverage = score_of(logs, median, upper, QUANTILE)
                factor = np.exp(np.median(np.abs(logs - median)))
                figures = f"{factor:.2f}", f"{error:.3f}", f"{pinball:.3f}", f"{coverage:.1%}"
                yield trace, task, method, f"{chosen_on.error:.3f}, {chosen_on.pinball:.3f}", *figures


def _pooled(
    records: Records, spans: tuple[tuple[float, float], ...], entries: Callable[[Stretch], _Entries]
) -> dict[str, Floats]:
    """By method, three rows: the truth, the median and the upper quantile."""
    parts = defaultdict(list)
    for span in spans:
        for method, logs, guesses in entries(Stretch.of(records, *span)):
            parts[method].append([logs, *guesses])
    return {method: np.concatenate(each, axis=1) for method, each in parts.items()}


def _whole(kept_up: bool) -> Callable[[Stretch], _Entries]:
    return lambda stretch: ((method, stretch.logs, guesses) for method, guesses in contest(stretch, kept_up))


def _remaining(stretch: Stretch) -> _Entries:
    """Of every job that is still running at each of `_LOOKS_AT`."""
    model, jobs, seconds = fit(stretch.past), stretch.as_submitted(), np.exp(stretch.logs).round()
    for elapsed in _LOOKS_AT:
        running = [job for job, time in zip(jobs, seconds, strict=True) if time > elapsed]
        logs, ran = np.log(seconds[seconds > elapsed] - elapsed), np.full(len(running), float(elapsed))
        whole = np.nan_to_num(model.predict(running)[:2], nan=DEFAULT_SECONDS)
        left = np.nan_to_num(model.remaining(running, ran)[:2], nan=DEFAULT_SECONDS)
        yield "as long again", logs, Guesses(np.log(ran), np.log(ran * QUANTILE / (1 - QUANTILE)))
        yield "the prediction, less the time run", logs, Guesses(*np.log(np.maximum(whole - elapsed, _LEAST_LEFT)))
        yield BERTH, logs, Guesses(*np.log(left))


_TASKS = {"run time, kept up": _whole(True), "run time, saved": _whole(False), "time left, saved": _remaining}

SECTION = Section("prediction", _COLUMNS, [_Trace(f"predict-{name}") for name in _TRACES])
