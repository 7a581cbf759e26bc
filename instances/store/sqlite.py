"""A store in a folder. Several processes on one machine may share it."""

import errno
import fcntl
import os
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import sqlalchemy as sa

from instances.errors import printable
from instances.store.database import ENGINE_OPTIONS, WAIT_SECONDS, Database
from instances.store.errors import StoreError

FILE_NAME = "berth.db"
_PAGES_A_STEP = 1000
_PRAGMAS = ("foreign_keys = ON", "synchronous = FULL", "secure_delete = OFF", f"journal_size_limit = {8 * 2**20}")


class Sqlite(Database):
    backend = "sqlite"

    def __init__(self, folder: Path | None) -> None:
        self._temporary = None
        if folder is None:
            self._temporary = tempfile.TemporaryDirectory(prefix="berth-", ignore_cleanup_errors=True)
            folder = Path(self._temporary.name)
        self._file = folder.expanduser().absolute() / FILE_NAME
        self._servers = self._file.with_name("servers")
        self._inode: int | None = None
        self._presence: BinaryIO | None = None
        self._turn = threading.Lock()  # SQLite's own waiting is by sleeps, which grow to a tenth of a second
        self._files = threading.Lock()
        engine = sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.QueuePool, **ENGINE_OPTIONS)
        super().__init__(engine, printable(str(self._file)))

    def _connect(self) -> sqlite3.Connection:
        with self._files:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Only a new file is opened here: closing a file drops every lock that this process's SQLite has on it.
            if not self._file.exists():
                self._file.touch(mode=0o600)
            self._inode = self._inode or self._file.stat().st_ino
        connection = sqlite3.connect(self._file, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    @contextmanager
    def _my_turn(self) -> Iterator[sa.Connection]:
        if not self._turn.acquire(timeout=WAIT_SECONDS):
            raise self.error(f"another write has not ended in {WAIT_SECONDS} s", "failing")
        try:
            with self.engine.begin() as connection:
                self._require_file()
                yield connection
        finally:
            self._turn.release()

    def _require_file(self) -> None:
        """SQLite would go on writing to a file that has been deleted."""
        if not self._file.exists() or self._file.stat().st_ino != self._inode:
            raise self.error("the file was removed or replaced", "unreachable")

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        with self._my_turn() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def _explained(self, error: BaseException) -> StoreError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_FULL or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            return self.error("the disk is full", "full")
        if code == sqlite3.SQLITE_NOTADB:
            return self.error("is not a SQLite database. It is left as it is", "refused")
        if isinstance(error, FileExistsError | NotADirectoryError):
            return self.error("a file stands where its folder should be", "unreachable")
        if isinstance(error, OSError):
            return self.error((error.strerror or str(error)).lower(), "unreachable")
        return self.error(str(error), "unreachable" if code == sqlite3.SQLITE_CANTOPEN else "failing")

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        """The lock is for the two pragmas, which work outside a transaction only, and fail rather than wait."""
        with self.translating(), _private(self._file.with_name("migration.lock")) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with self._my_turn() as connection:
                connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL").close()
                connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
            with self.writing() as connection:
                yield connection

    def lock(self, connection: sa.Connection, name: str) -> None:
        """A writer has the whole database already."""

    def announce(self) -> None:
        """By a lock on a file, which the kernel drops however the process ends."""
        with self.translating(), self._files:
            self._require_file()
            if self._presence is None or not (self._servers / self.server).exists():
                self._servers.mkdir(mode=0o700, exist_ok=True)
                unseen = self._servers / f".{self.server}"  # so that nobody finds it before it is locked
                presence = _private(unseen)
                fcntl.flock(presence, fcntl.LOCK_EX)
                unseen.rename(self._servers / self.server)
                self._presence = presence

    def is_gone(self, server: str) -> bool:
        with self.translating():
            try:
                with (self._servers / server).open("rb") as presence:
                    fcntl.flock(presence, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except FileNotFoundError:
                return True
            except BlockingIOError:
                return False
            return True

    def tidy(self) -> bool:
        with self.translating(), self._my_turn() as connection:
            for presence in self._servers.glob("[!.]*"):
                if self.is_gone(presence.name):
                    presence.unlink(missing_ok=True)
            free = connection.exec_driver_sql("PRAGMA freelist_count").scalar_one()
            if free:
                # `execute` would take the first step only, and free one page.
                script = f"PRAGMA incremental_vacuum({_PAGES_A_STEP}); PRAGMA wal_checkpoint(PASSIVE)"
                connection.connection.cursor().executescript(script)
            return connection.exec_driver_sql("PRAGMA freelist_count").scalar_one() in (0, free)

    def disconnect(self) -> None:
        """Nothing frees a thread that waits for a disk, and closing could wait for it too."""
        abandoned = self.engine.pool
        self.engine.dispose(close=False)
        self._inode = None
        threading.Thread(target=abandoned.dispose, daemon=True).start()

    def close(self) -> None:
        super().close()
        if self._presence is not None:
            self._presence.close()
            self._presence = None
        if self._temporary is not None:
            self._temporary.cleanup()


def _private(path: Path) -> BinaryIO:
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb")
