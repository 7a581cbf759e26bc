"""A model that keeps up with the jobs that end."""

from collections import Counter, OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from instances.collector import collector_paused
from instances.errors import InputError, quote
from instances.validation import validated
from optimizer.learn.history import Finished
from optimizer.learn.runtimes.documents import SavedHistory
from optimizer.learn.runtimes.fitting import DEFAULT_SECONDS, FEWEST_JOBS, MOST_JOBS, check_terms, fitted
from optimizer.learn.runtimes.kinds import groups_of, kinds_of
from optimizer.learn.runtimes.model import RuntimeModel
from optimizer.learn.runtimes.recent import WINDOW, latest_windows
from optimizer.learn.runtimes.records import REPEATED, Records, cleaned, fault_of, identity_of, left_out

_FEWEST_NEW, _NEW_SHARE = 10, 0.25


class Learner:
    """It keeps the latest `capacity` jobs. Nothing is fitted until `model` is read.

    Each new job then updates its groups' summaries, which is cheap. The rest is fitted anew once a quarter as many jobs
    have come as the last fit had, so all the fits together cost a fixed amount for each job.
    """

    def __init__(self, *, quantile: float = 0.9, default: float = DEFAULT_SECONDS, capacity: int = MOST_JOBS) -> None:
        check_terms(quantile, default)
        if capacity < 1:
            raise InputError(f"capacity: must be 1 or more, not {quote(capacity)}")
        self._quantile, self._default, self._capacity = quantile, default, capacity
        self._history = OrderedDict[tuple[object, ...], Finished]()
        self._faults = Counter[str]()
        self._model: RuntimeModel | None = None
        self._windows: dict[str, tuple[int, Sequence[float]]] = {}
        self._untold: list[Finished] = []
        self._until_refit = 0

    def __len__(self) -> int:
        return len(self._history)

    @property
    def history(self) -> tuple[Finished, ...]:
        return tuple(self._history.values())

    def observe(self, finished: Finished) -> None:
        """Nonsense and repeats are left out, and the next fit's notes count them."""
        identity = identity_of(finished)
        if fault := fault_of(finished) or (REPEATED if identity in self._history else None):
            self._faults[fault] += 1
        else:
            self._history[identity] = finished
            if len(self._history) > self._capacity:
                self._history.popitem(last=False)
            self._until_refit -= 1
            self._untold.append(finished)
        if self._until_refit <= 0:
            self._model = None
            self._untold.clear()

    @property
    def model(self) -> RuntimeModel:
        """The same object for as long as it predicts the same."""
        if self._model is None:
            self._model = self._refitted()
        elif self._untold and self._model.usable:
            self._model = self._told(self._model)
        self._untold.clear()
        return self._model

    def to_document(self) -> dict[str, Any]:
        """Its history and terms, and not its model."""
        terms = {"quantile": self._quantile, "default": self._default, "capacity": self._capacity}
        return {"version": 1, **terms, "history": [list(job) for job in self._history.values()]}

    @classmethod
    def from_document(cls, document: object) -> "Learner":
        saved = validated(SavedHistory, document)
        learner = cls(quantile=saved.quantile, default=saved.default, capacity=saved.capacity)
        for row in saved.history:
            learner.observe(Finished(*row))
        return learner

    def _refitted(self) -> RuntimeModel:
        with collector_paused():
            jobs, notes = cleaned(self._history.values(), self._capacity)
            records = Records.of(jobs)
            model = fitted(records, left_out(self._faults) + notes, self._quantile, self._default, kept_up=True)
            self._windows = latest_windows(model.speeds.applied(records)) if model.usable else {}
        self._until_refit = max(_FEWEST_NEW, int(_NEW_SHARE * len(jobs))) if len(jobs) >= FEWEST_JOBS else 0
        return model

    def _told(self, model: RuntimeModel) -> RuntimeModel:
        changed = {}
        kinds, which = kinds_of(self._untold)
        groups = groups_of(kinds)
        for place, (job, at) in enumerate(zip(self._untold, which.tolist(), strict=True), model.recent.seen):
            if not job.cut_short:
                log = model.speeds.log_at_speed_1(kinds[at], job.gpu_type, job.seconds, job.speed)
                for group in groups[at :: len(kinds)]:
                    _, logs = self._windows.get(group, (0, ()))
                    self._windows[group] = changed[group] = place, [*logs[1 - WINDOW :], log]
        recent = model.recent.updated(changed, model.recent.seen + len(self._untold))
        return replace(model, jobs=len(self), recent=recent)
