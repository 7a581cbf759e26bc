"""What the store needs of a database: transactions, locks, and a way to tell which servers are alive."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Literal

import sqlalchemy as sa

from instances.store.errors import StoreError, Trouble
from instances.store.making import new_id

WAIT_SECONDS = 10  # for a statement, a lock or a free connection
ENGINE_OPTIONS = {"pool_size": 8, "max_overflow": 4, "pool_timeout": WAIT_SECONDS, "hide_parameters": True}


class Database(ABC):
    backend: Literal["sqlite", "postgresql"]

    def __init__(self, engine: sa.Engine, place: str) -> None:
        self.engine = engine
        self.place = place  # for messages, so it has no password
        self.server = new_id()
        self._thread = threading.local()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        if (joined := getattr(self._thread, "connection", None)) is not None:
            yield joined
            return
        with self.translating(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction, or a part of the one that this thread is in."""
        if (joined := getattr(self._thread, "connection", None)) is not None:
            yield joined
            return
        with self.translating(), self._transaction() as connection:
            self._thread.connection = connection
            try:
                yield connection
            finally:
                self._thread.connection = None

    @contextmanager
    def translating(self) -> Iterator[None]:
        """The driver's error is left out of the traceback, since it may quote the data."""
        try:
            yield
        except sa.exc.TimeoutError:
            raise self.error(f"no connection came free in {WAIT_SECONDS} s", "unreachable") from None
        except sa.exc.DBAPIError as error:
            raise self._explained(error.orig or error) from None
        except (OSError, self.engine.dialect.loaded_dbapi.Error) as error:
            raise self._explained(error) from None

    def error(self, cause: str, trouble: Trouble) -> StoreError:
        return StoreError(f"{self.place}: {cause}", trouble)

    def close(self) -> None:
        self.engine.dispose()

    @abstractmethod
    def _transaction(self) -> AbstractContextManager[sa.Connection]: ...

    @abstractmethod
    def _explained(self, error: BaseException) -> StoreError: ...

    @abstractmethod
    def migrating(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that only one process is in at a time, and that may take long."""

    @abstractmethod
    def lock(self, connection: sa.Connection, name: str) -> None:
        """Until the transaction ends, no other gets this lock."""

    @abstractmethod
    def announce(self) -> None:
        """Shows the others that this server is alive."""

    @abstractmethod
    def is_gone(self, server: str) -> bool: ...

    @abstractmethod
    def tidy(self) -> bool:
        """A short step of housekeeping after pruning. True if nothing is left to do."""

    @abstractmethod
    def disconnect(self) -> None:
        """Drops the connections without waiting, so that calls that hang on them fail. Later calls connect anew."""
