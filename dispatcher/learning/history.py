"""What has been learned, and the file that keeps it. Each pod counts once, whoever saw it and however often."""

import logging
import time
import zlib
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from dispatcher.learning.runs import Run
from dispatcher.learning.watching import Arrival
from instances.decoding import decode, read_file
from instances.errors import InputError, counted, from_source
from instances.fields import Model, Name, Version
from instances.importers.kubernetes.faults import ODDITIES
from instances.importers.kubernetes.settings import Settings
from instances.validation import validated
from instances.writing import write_atomically
from optimizer.learn.forecast import Forecaster
from optimizer.learn.runtimes import Learner

_KIND = "dispatcher history"
_OVERLAP = 300.0  # seconds by which two dispatchers' clocks and watches may differ
_UID_KEPT = 3 * _OVERLAP  # after its pod has gone
_MOST_RECENT = 50_000
_UNREAD = object()

log = logging.getLogger(__name__)


class _Saved(Model):
    kind: str
    version: Version
    saved: float
    runs: dict[str, Any]
    arrivals: dict[str, Any]
    ended: tuple[Name, ...]
    arrived: tuple[Name, ...]


class History:
    def __init__(self, settings: Settings) -> None:
        self._terms = {"quantile": settings.learning.quantile, "default": settings.policy.runtime}
        self.learner = Learner(quantile=settings.learning.quantile, default=settings.policy.runtime)
        self.forecaster = Forecaster()
        self.ended: dict[str, float] = {}  # by UID: when the pod was last known to be there
        self.arrived: dict[str, float] = {}
        self.unsaved = False
        self.unfitted = 0  # runs
        self._recent = deque[tuple[float, Arrival | Run]](maxlen=_MOST_RECENT)

    def add(self, news: Arrival | Run, now: float) -> bool:
        """Was it new?"""
        if new := self._count(news, now):
            self._recent.append((now, news))
        return new

    def take_over(self, document: object, now: float) -> None:
        """Goes on from a saved history, with what has been seen here since it was saved."""
        if not (isinstance(document, dict) and document.get("kind") == _KIND):
            raise InputError("is not a history that `berth dispatch` wrote")
        saved = validated(_Saved, document)
        try:
            learner = Learner.from_document(saved.runs | self._terms)
        except ODDITIES as error:
            raise InputError(f"runs: {error}") from error
        self.learner, self.forecaster = learner, Forecaster.from_document(saved.arrivals)
        self.ended, self.arrived = dict.fromkeys(saved.ended, now), dict.fromkeys(saved.arrived, now)
        self.unsaved, self.unfitted = False, len(learner)
        for seen, news in self._recent:
            if seen > saved.saved - _OVERLAP:
                self._count(news, now)

    def forget_pods(self, present: Collection[str], now: float) -> None:
        """Those that have gone won't be listed again."""
        self.ended, self.arrived = (
            {uid: now if uid in present else at for uid, at in marks.items() if uid in present or at > now - _UID_KEPT}
            for marks in (self.ended, self.arrived)
        )

    def to_document(self, now: float) -> dict[str, Any]:
        learned = {"runs": self.learner.to_document(), "arrivals": self.forecaster.to_document()}
        pods = {"ended": list(self.ended), "arrived": list(self.arrived)}
        return {"kind": _KIND, "version": 1, "saved": now, **learned, **pods}

    def _count(self, news: Arrival | Run, now: float) -> bool:
        marks = self.arrived if isinstance(news, Arrival) else self.ended
        new = marks.keys().isdisjoint(news.uids)
        marks.update(dict.fromkeys(news.uids, now))
        self.unsaved |= new
        if new and isinstance(news, Arrival):
            self.forecaster.observe(news.job, news.at)
        elif new and isinstance(news, Run) and news.finished:
            # The learner ignores a serial number, but without one it takes like runs that end together for one.
            serial = zlib.crc32(news.uids[0].encode())
            self.learner.observe(news.finished._replace(name=f"{news.finished.name}-{serial}"))
            self.unfitted += 1
        return new


class HistoryFile:
    """It is never replaced unread, so neither another leader's history nor a damaged one is lost."""

    def __init__(self, path: str, history: History) -> None:
        self._path, self._history = Path(path), history
        self._known: object = None  # the file as it was last read or written here
        self._damaged = self._failing = False

    def load(self) -> None:
        """Unless it is as it was."""
        known, self._known = self._known, _UNREAD
        try:
            if (found := self._stamp()) == known:
                self._known = known
                return
            self._damaged = False
            if found is not None:
                data = read_file(self._path)  # a failure to read may pass, so it is tried again
                self._known = found
                with from_source(self._path):
                    self._history.take_over(decode(data), time.time())
                log.info("Read the history of %s from %s", counted(len(self._history.learner), "run"), self._path)
            self._known, self._failing = found, False
        except InputError as error:
            if not self._failing:
                words = "The history can't be used, and is left as it is. Nothing is saved until it is moved away: %s"
                log.error(words, str(error).partition("\n")[0])
            self._damaged = self._failing = True

    def save(self) -> bool:
        self.load()
        if self._damaged:
            return False
        with suppress(OSError):  # the write says what is wrong
            self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write_atomically(self._path, to_json(self._history.to_document(time.time())) + b"\n")
            self._known = self._stamp()
        except InputError as error:
            if not self._failing:
                log.error("The history is not being saved. Scheduling goes on. %s", error)
            self._failing = True
            return False
        if self._failing:
            log.info("The history is being saved again")
        self._history.unsaved = self._failing = False
        return True

    def _stamp(self) -> object:
        try:
            found = self._path.stat()
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            raise InputError(f"cannot be read: {getattr(error, 'strerror', error)}", str(self._path)) from error
        return found.st_ino, found.st_size, found.st_mtime_ns
