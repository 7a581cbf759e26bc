"""Does all the learning in the background. An epoch takes what is known when it begins, and waits for nothing."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dispatcher.cluster.mirror import Mirror
from dispatcher.learning.history import History, HistoryFile
from dispatcher.learning.informing import InformedReader, Knowledge
from dispatcher.learning.models import Models
from dispatcher.learning.runs import Run
from dispatcher.learning.watching import Watcher
from dispatcher.telling.metrics import LearningMetrics
from instances.errors import counted
from instances.expected import Expected
from instances.importers.kubernetes.objects import POD, uid_of
from instances.importers.kubernetes.settings import Settings

_STEP, _SAVE_EVERY = 1.0, 60.0  # seconds
_GIVE_WAY = 0.002  # to an epoch, before each pod: not for good, since epochs may follow each other without a break
_PATIENCE = 5.0  # for the last save

log = logging.getLogger(__name__)


class Student:
    """Make it before the mirror starts. A standby learns as the leader does, so that it is ready to take over."""

    def __init__(self, mirror: Mirror, settings: Settings, scheduler_name: str, metrics: LearningMetrics) -> None:
        self.reader = InformedReader(settings, scheduler_name)
        self.may_save: Callable[[], bool] = lambda: True
        self._mirror, self._metrics, self._settings = mirror, metrics, settings.learning
        self._watcher, self._history = Watcher(mirror, settings, scheduler_name), History(settings)
        self._file = None if self._settings.history is None else HistoryFile(self._settings.history, self._history)
        if self._file:
            self._file.load()
        self._models = Models(self._settings.model, self._history, metrics) if self._settings.predicts else None
        self._knowledge = self._known()
        self._closed, self._between_epochs = threading.Event(), threading.Event()
        self._between_epochs.set()
        self._thread = threading.Thread(target=self._work, name="learning", daemon=True)
        self._save_at = time.monotonic() + _SAVE_EVERY
        self._forecasts: bool | None = None
        self._failing = self._has_looked = False

    def start(self) -> None:
        self._thread.start()

    def brief(self) -> None:
        """Between epochs. Learning something is no reason for one."""
        self.reader.knowledge = self._knowledge

    @contextmanager
    def hushed(self) -> Iterator[None]:
        self._between_epochs.clear()
        try:
            yield
        finally:
            self._between_epochs.set()

    def close(self) -> None:
        """While the lease is still held."""
        self._closed.set()
        if self._thread.ident is None:
            self._thread.start()  # for the last save
        self._thread.join(_PATIENCE)
        if self._models:
            self._models.close()

    def study(self, wait: float = 0.0) -> None:
        """One step, from one thread at a time. It waits this many seconds for a refit."""
        self._guarded(lambda: self._step(wait))

    def _work(self) -> None:
        while not self._closed.is_set():
            self.study()
            self._closed.wait(_STEP if self._has_looked else _STEP / 10)
        self._guarded(self._take_in)
        self._guarded(self._save)

    def _guarded(self, step: Callable[[], None]) -> None:
        try:
            step()
        except Exception:
            if not self._failing:
                log.exception("Learning has failed. Scheduling goes on with what was known")
            self._failing = True
        else:
            self._failing = False

    def _step(self, wait: float) -> None:
        self._take_in()
        if self._models and (self._has_looked or len(self._history.learner)):
            self._models.keep_up(wait)
        self._knowledge = known = self._known()
        if self._has_looked and self._settings.forecast:
            self._tell_forecast(known.expected)
        self._metrics.predicting.set(known.model is not None)
        self._metrics.expected_shapes.set(len(known.expected))
        self._metrics.history_runs.set(len(self._history.learner))
        if time.monotonic() >= self._save_at:
            self._save()

    def _take_in(self) -> None:
        if not self._mirror.in_sync:
            return
        history, now = self._history, time.time()
        found = self._watcher.news(history.arrived, lambda: self._between_epochs.wait(_GIVE_WAY))
        runs = [news for news in found if history.add(news, now) and isinstance(news, Run)]
        self._has_looked = True
        for run in runs:
            self._metrics.runs.labels(run.outcome).inc()
        if self._models:
            self._models.check([run.finished for run in runs if run.finished])

    def _known(self) -> Knowledge:
        expected = self._history.forecaster.expected(time.time()) if self._settings.forecast else ()
        return Knowledge(self._models.current if self._models else None, expected)

    def _tell_forecast(self, expected: tuple[Expected, ...]) -> None:
        if bool(expected) != self._forecasts:
            self._forecasts, notes = bool(expected), "; ".join(self._history.forecaster.notes(time.time()))
            words = f"Forecasting {counted(len(expected), 'shape')} of pod" if expected else "Not forecasting"
            log.info("%s", f"{words}: {notes}" if notes else words)

    def _save(self) -> None:
        self._save_at = time.monotonic() + _SAVE_EVERY
        if self._mirror.in_sync:
            self._history.forget_pods(set(map(uid_of, self._mirror.snapshot()[POD].values())), time.time())
        if self._file and self._history.unsaved and self.may_save():
            self._metrics.saves.labels("saved" if self._file.save() else "failed").inc()
