"""Which model of run times is in use: a saved one at first, and the dispatcher's own once that knows enough."""

import logging
import time
from collections.abc import Sequence

from dispatcher.learning.coverage import WINDOW, Coverage
from dispatcher.learning.history import History
from dispatcher.learning.refitting import Refit
from dispatcher.telling.metrics import LearningMetrics
from instances.errors import InputError, counted
from optimizer.learn.history import Finished
from optimizer.learn.runtimes import RuntimeModel, load_model

_ENOUGH_RUNS = 1000  # of its own, to outweigh any saved model
_FEWEST_NEW, _NEW_SHARE = 10, 0.05  # of the history, for a refit
_REST, _STALE = 10.0, 600.0  # seconds after a refit: none comes sooner, and by then one new run is enough

log = logging.getLogger(__name__)


class Models:
    def __init__(self, path: str | None, history: History, metrics: LearningMetrics) -> None:
        self._path, self._history, self._metrics = path, history, metrics
        self._saved = None if path is None else _loaded(path)
        self._own: RuntimeModel | None = None
        self._refit: Refit | None = None
        self._fitted_at: float | None = None
        self._coverage, self._began = Coverage(), time.time()
        self._told: object = None
        self._checked, self._short = 0, False

    @property
    def current(self) -> RuntimeModel | None:
        own, saved = self._own, self._saved
        if own and own.usable and (saved is None or own.jobs >= min(saved.jobs, _ENOUGH_RUNS)):
            return own
        return saved

    def check(self, runs: Sequence[Finished]) -> None:
        """Before they are learned from. One that ended before the dispatcher began may be known to a saved model."""
        if not ((model := self.current) and (later := [run for run in runs if run.ended >= self._began - 1])):
            return
        coverage, before = self._coverage, self._checked
        for covered in coverage.check(model, later):
            self._checked += 1
            self._metrics.checked.labels("covered" if covered else "overran").inc()
        self._metrics.coverage.set(coverage.share)
        self._metrics.error.set(coverage.error)
        short = coverage.falls_short(model.quantile)
        if (short and not self._short) or self._checked // WINDOW > before // WINDOW:
            log.log(
                logging.WARNING if short else logging.INFO,
                f"Of the last {counted(len(coverage), 'run')}, {coverage.share:.0%} ended within the upper run time, "
                f"against an aim of {model.quantile:.0%}. The typical error is a factor of {coverage.error:.1f}",
            )
        self._short = short

    def keep_up(self, wait: float = 0.0) -> None:
        """Starts a refit if one is due, and takes up one that is done within `wait` seconds."""
        history = self._history
        if self._refit is None and self._is_due():
            self._refit, history.unfitted = Refit(history.learner), 0
        if (refit := self._refit) is None or not refit.done.wait(wait):
            return
        self._refit, self._fitted_at = None, time.monotonic()
        self._metrics.refits.labels("done" if refit.model else "failed").inc()
        if refit.model:
            self._own = refit.model
            self._tell(refit.model)
        else:
            history.unfitted += 1
            log.warning("Run times could not be learned, so predictions stay as they were: %s", refit.fault)

    def close(self) -> None:
        if self._refit:
            self._refit.abandon()

    def _is_due(self) -> bool:
        if self._fitted_at is None:
            return True
        since, new = time.monotonic() - self._fitted_at, self._history.unfitted
        many = max(_FEWEST_NEW, _NEW_SHARE * len(self._history.learner))
        return (new >= many and since >= _REST) or (new > 0 and since >= _STALE)

    def _tell(self, own: RuntimeModel) -> None:
        """Only when the source of the predictions changes."""
        source = "own" if self.current is own else self.current and "saved"
        if (source,) == self._told:
            return
        self._told, notes = (source,), " ".join(own.notes)
        if source == "own":
            log.info("%s", f"Predicting run times from {counted(own.jobs, 'run')} seen here. {notes}".strip())
        elif source is None:
            log.info("%s", f"Not predicting run times, so policy.runtime stands. {notes}".strip())
        else:
            log.info("Keeping to the model %s: %s seen here so far", self._path, counted(own.jobs, "run"))


def _loaded(path: str) -> RuntimeModel | None:
    try:
        model = load_model(path)
    except InputError as error:
        log.error("Starting without the saved model, which can't be used: %s", str(error).partition("\n")[0])
        return None
    if not model.usable:
        log.warning("Starting without the model %s, which predicts nothing. %s", path, " ".join(model.notes))
        return None
    log.info("Predicting run times by the model %s, of %s", path, counted(model.jobs, "job"))
    return model
