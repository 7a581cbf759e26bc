"""A store in PostgreSQL, which replicas on many machines may share."""

import hashlib
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import sqlalchemy as sa

from instances.errors import printable
from instances.store.database import ENGINE_OPTIONS, WAIT_SECONDS, Database
from instances.store.errors import StoreError
from instances.store.urls import parameters_of, place_of

SILENCE_SECONDS = 30  # a server that is connected but has had no heartbeat for so long is gone
_DEFAULTS: dict[str, Any] = {
    "application_name": "berth",
    "client_encoding": "utf8",
    "connect_timeout": 3,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}
# The second keeps a frozen replica from holding its locks against the others.
_TIMEOUTS = f"SET statement_timeout = '{WAIT_SECONDS}s'; SET idle_in_transaction_session_timeout = '{WAIT_SECONDS}s'"
_BEAT = sa.text("INSERT INTO berth_servers VALUES (:id, now()) ON CONFLICT (id) DO UPDATE SET seen = now()")
# A restart of the database frees every lock, so a lock counts only if its server has been heard since.
_GONE = sa.text("""
    SELECT greatest(seen, pg_postmaster_start_time()) < now() - make_interval(secs => :silence)
        OR (seen > pg_postmaster_start_time() AND pg_try_advisory_xact_lock_shared(:key))
    FROM berth_servers WHERE id = :id
""")


class Postgres(Database):
    backend = "postgresql"

    def __init__(self, url: str) -> None:
        self._parameters = _DEFAULTS | parameters_of(url)
        self._sockets: dict[Any, socket.socket] = {}  # by connection; copies, so their numbers can't be reused
        self._presence: sa.Connection | None = None
        self._present = False
        self._announcing = threading.Lock()
        engine = sa.create_engine("postgresql+psycopg://", creator=self._connect, pool_pre_ping=True, **ENGINE_OPTIONS)
        super().__init__(engine, printable(place_of(self._parameters)))

    def _connect(self) -> Any:
        import psycopg

        for old in list(self._sockets):
            if old.closed and (copy := self._sockets.pop(old, None)):
                copy.close()
        connection = psycopg.connect(**self._parameters)
        self._sockets[connection] = socket.socket(fileno=os.dup(connection.fileno()))
        try:
            connection.execute(_TIMEOUTS)
            connection.commit()
        except psycopg.Error:
            connection.close()
            raise
        return connection

    def _transaction(self) -> AbstractContextManager[sa.Connection]:
        return self.engine.begin()

    def _explained(self, error: BaseException) -> StoreError:
        cause = printable(str(error).strip().partition("\n")[0])
        state = getattr(error, "sqlstate", None)
        if state == "53100":
            return self.error(f"the disk is full ({cause})", "full")
        lost = state is None or state.startswith(("08", "57P"))
        return self.error(cause, "unreachable" if lost else "failing")

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        with self.writing() as connection:
            connection.exec_driver_sql("SET LOCAL statement_timeout = 0")
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '5min'")
            self.lock(connection, "migration")
            yield connection

    def lock(self, connection: sa.Connection, name: str) -> None:
        connection.execute(sa.text("SELECT pg_advisory_xact_lock(:key)"), {"key": _key(name)})

    def announce(self) -> None:
        """By a lock that ends with its connection, and by a heartbeat, for a machine that vanishes without closing."""
        with self._announcing:
            had_one = self._presence is not None
            try:
                self._beat()
            except StoreError as error:
                if not had_one or error.trouble != "unreachable":
                    raise
                self._leave()
                self._beat()

    def _beat(self) -> None:
        with self.translating():
            if self._presence is None:
                self._presence = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            if not self._present:  # an older connection of this server may hold the lock a little longer
                taking = sa.text("SELECT pg_try_advisory_lock(:key)")
                self._present = self._presence.scalar(taking, {"key": _key(self.server)})
            try:
                self._presence.execute(_BEAT, {"id": self.server})
            finally:
                self._presence.rollback()

    def _leave(self) -> None:
        if self._presence is not None:
            with suppress(sa.exc.SQLAlchemyError):
                if self._present and not self._presence.invalidated:
                    self._presence.exec_driver_sql("SELECT pg_advisory_unlock_all()")
            self._presence.invalidate()
            self._presence.close()
        self._presence, self._present = None, False

    def is_gone(self, server: str) -> bool:
        with self.reading() as connection:
            gone = connection.scalar(_GONE, {"id": server, "key": _key(server), "silence": SILENCE_SECONDS})
        return gone is not False

    def tidy(self) -> bool:
        """Autovacuum frees the space."""
        with self.writing() as connection:
            connection.exec_driver_sql("DELETE FROM berth_servers WHERE seen < now() - interval '1 day'")
        return True

    def disconnect(self) -> None:
        for copy in list(self._sockets.values()):
            with suppress(OSError):
                copy.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with self._announcing:
            self._leave()
        super().close()
        while self._sockets:
            self._sockets.popitem()[1].close()


def _key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"berth {name}".encode()).digest()[:8], signed=True)
