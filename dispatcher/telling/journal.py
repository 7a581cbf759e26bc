"""Saves every epoch for replay, in the background. Nothing that happens to the disk holds up scheduling."""

import gzip
import logging
import os
import shutil
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from dispatcher.epoch import Epoch
from dispatcher.records import Mode, entry_name, record_document
from instances.cluster import Node
from instances.errors import InputError
from instances.instance import Instance
from instances.jobs import Job
from instances.journal_layout import ENTRY_NAME, INSTANCE, PLAN, RECORD

if TYPE_CHECKING:
    from dispatcher.telling.metrics import Metrics

MAX_QUEUED = 8
SURVEY_EVERY = 60  # seconds between looks at what else is in the folder
DRAFT_KEPT = 3600  # seconds; a younger draft may be another dispatcher's
_DRAFT = ".tmp"
_SPARSE: dict[str, Any] = {"mode": "json", "by_alias": True, "exclude_defaults": True}

log = logging.getLogger(__name__)


class Journal:
    def __init__(
        self,
        folder: str | Path,
        keep_seconds: float = 7 * 86400,
        keep_bytes: float = 2**30,
        metrics: "Metrics | None" = None,
        dry_run: bool = False,
    ) -> None:
        self._folder, self._keep_seconds, self._keep_bytes = Path(folder), keep_seconds, keep_bytes
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot hold the journal: {error.strerror}", str(folder)) from error
        self._metrics, self._dry_run = metrics, dry_run
        self._turn = threading.Condition()
        self._queue = deque[tuple[Epoch, Mode]]()
        self._busy = self._closed = self._failing = False
        self._lost = 0  # since the last one saved
        self._sizes: dict[str, int] = {}  # by entry, oldest first
        self._survey_at = 0.0
        self._texts: dict[int, tuple[Node | Job, bytes]] = {}  # by identity
        self._last_outline: object = None
        for result in ("saved", "failed", "dropped"):
            self._count(result, 0)
        threading.Thread(target=self._work, name="journal", daemon=True).start()

    def save(self, epoch: Epoch, mode: Mode | None = None) -> None:
        """Returns at once. If the disk can't keep up, the oldest unsaved epoch is dropped."""
        with self._turn:
            if len(self._queue) == MAX_QUEUED:
                self._queue.popleft()
                self._lose("dropped", "the disk is too slow")
            self._queue.append((epoch, mode or ("dry-run" if self._dry_run else "live")))
            self._turn.notify_all()

    def flush(self, seconds: float) -> bool:
        """Has every epoch been dealt with?"""
        with self._turn:
            return self._turn.wait_for(lambda: not (self._queue or self._busy), seconds)

    def close(self) -> None:
        """What is queued is still saved, for as long as the process lives."""
        with self._turn:
            self._closed = True
            self._turn.notify_all()

    def _work(self) -> None:
        while self._step():
            pass

    def _step(self) -> bool:
        with self._turn:
            self._busy = False
            self._turn.notify_all()
            self._turn.wait_for(lambda: self._queue or self._closed, SURVEY_EVERY)
            if self._closed and not self._queue:
                return False
            self._busy, task, lost = True, self._queue.popleft() if self._queue else None, self._lost
        try:
            if task:
                self._save(*task, lost)
        except Exception as error:
            with self._turn:
                self._lose("failed", getattr(error, "strerror", None) or repr(error))
        with suppress(OSError):  # whatever is wrong with the folder shows in the next save
            self._prune()
        return True

    def _save(self, epoch: Epoch, mode: Mode, lost: int) -> None:
        instance = epoch.reading.instance
        outline = _outline(epoch)
        if outline == self._last_outline and not (epoch.plan or epoch.bound or epoch.evicted or lost):
            return
        files = {INSTANCE: self._instance_text(instance), RECORD: to_json(record_document(epoch, mode, lost))}
        if epoch.plan:
            files[PLAN] = epoch.plan.model_dump_json().encode()
        entry = self._folder / entry_name(epoch.began)
        _write_folder(entry, files)
        self._sizes[entry.name], self._last_outline = _size_on_disk(entry), outline
        self._count("saved")
        with self._turn:
            self._lost -= lost
            if self._failing and not self._lost and not self._queue:
                self._failing = False
                log.info("The journal is being written again.")

    def _instance_text(self, instance: Instance) -> bytes:
        """Entry by entry: most are the last epoch's, and one long call would keep every other thread waiting."""
        earlier, self._texts = self._texts, {}

        def texts(entries: tuple[Node, ...] | tuple[Job, ...]) -> Iterator[bytes]:
            for entry in entries:
                known = earlier.get(id(entry)) or (entry, to_json(entry.model_dump(**_SPARSE)))
                self._texts[id(entry)] = known
                yield known[1]

        rest = {"version": instance.version, **instance.model_dump(exclude={"nodes", "jobs"}, **_SPARSE)}
        nodes, jobs = b",\n".join(texts(instance.nodes)), b",\n".join(texts(instance.jobs))
        return b'%s,\n"nodes":[\n%s],\n"jobs":[\n%s]}' % (to_json(rest)[:-1], nodes, jobs)

    def _prune(self) -> None:
        """The newest entry stays even if it alone is too large."""
        if time.monotonic() >= self._survey_at:
            self._survey()
        total, oldest_kept = sum(self._sizes.values()), entry_name(max(time.time() - self._keep_seconds, 0))
        while self._sizes:
            name = next(iter(self._sizes))
            if name >= oldest_kept and (total <= self._keep_bytes or len(self._sizes) == 1):
                break
            with suppress(FileNotFoundError):  # renamed first, so that no reader sees half of it
                shutil.rmtree((self._folder / name).rename(_draft_of(self._folder / name)))
            total -= self._sizes.pop(name)
        if self._metrics:
            self._metrics.journal_bytes.set(total)

    def _survey(self) -> None:
        """Finds what earlier and other dispatchers have left. What is not named like an entry is not ours to touch."""
        self._survey_at, sizes = time.monotonic() + SURVEY_EVERY, {}
        for name in sorted(path.name for path in self._folder.iterdir()):
            with suppress(OSError):
                if ENTRY_NAME.fullmatch(name):
                    sizes[name] = self._sizes.get(name) or _size_on_disk(self._folder / name)
                elif name.startswith(".") and ENTRY_NAME.fullmatch(name[1:].removesuffix(_DRAFT)):
                    _remove_if_abandoned(self._folder / name)
        self._sizes = sizes

    def _lose(self, result: str, cause: str) -> None:
        self._lost += 1
        self._count(result)
        if not self._failing:
            self._failing = True
            log.error(f"Epochs are not being saved in {self._folder}: {cause}. Scheduling goes on.")

    def _count(self, result: str, count: int = 1) -> None:
        if self._metrics:
            self._metrics.journal_epochs.labels(result).inc(count)


def _outline(epoch: Epoch) -> object:
    """An epoch that decides nothing, and has the same outline as the last, would add nothing to a trace."""
    instance = epoch.reading.instance
    waits = [(wait.pod["metadata"]["uid"], wait.reason.code) for wait in epoch.waits]
    return instance.nodes, [job.name for job in instance.jobs], waits


def _write_folder(entry: Path, files: dict[str, bytes]) -> None:
    draft = _draft_of(entry)
    try:
        draft.mkdir(parents=True)
        for name, data in files.items():
            with (draft / name).open("xb") as file:
                file.write(gzip.compress(data + b"\n", compresslevel=3, mtime=0))
                file.flush()
                os.fsync(file.fileno())
        draft.rename(entry)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _draft_of(entry: Path) -> Path:
    return entry.with_name(f".{entry.name}{_DRAFT}")


def _remove_if_abandoned(draft: Path) -> None:
    if time.time() - draft.stat().st_mtime > DRAFT_KEPT:
        shutil.rmtree(draft)


def _size_on_disk(entry: Path) -> int:
    stats = [path.stat() for path in (entry, *entry.iterdir())]
    return sum(max(each.st_size, each.st_blocks * 512) for each in stats)
