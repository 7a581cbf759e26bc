"""A model that keeps up with the jobs that end."""

from collections import deque
from typing import Any

from optimizer.learn.history import Finished
from optimizer.learn.runtimes.fitting import fit
from optimizer.learn.runtimes.model import RuntimeModel


class Learner:
    def __init__(self, *, quantile: float = 0.9, capacity: int = 20_000) -> None:
        self._quantile = quantile
        self._history = deque[Finished](maxlen=capacity)
        self._model = fit((), quantile=quantile)
        self._unseen = 0

    def __len__(self) -> int:
        return len(self._history)

    def observe(self, finished: Finished) -> None:
        self._history.append(finished)
        self._unseen += 1

    @property
    def model(self) -> RuntimeModel:
        if self._unseen >= max(10, len(self._history) // 20):
            self._model, self._unseen = fit(self._history, quantile=self._quantile), 0
        return self._model

    def to_document(self) -> dict[str, Any]:
        return {"version": 1, "quantile": self._quantile, "history": [list(job) for job in self._history]}

    @classmethod
    def from_document(cls, document: Any) -> "Learner":
        learner = cls(quantile=document["quantile"])
        for row in document["history"]:
            learner.observe(Finished(*row))
        return learner
