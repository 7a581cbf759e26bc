"""Runs. Each belongs to the server that last wrote it; any other can read it, or ask that it be cancelled."""

from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from instances.store.database import Database
from instances.store.documents import Packed, hold
from instances.store.entries import Listing
from instances.store.making import now
from instances.store.records import Run
from instances.store.tables import runs

_OPEN_STATES = ("queued", "running")
_OPEN = runs.c.state.in_(_OPEN_STATES)
_CHANGING = ("ended", "state", "label", "instance", "result", "server", "record")


class Runs(Listing[Run]):
    def __init__(self, database: Database) -> None:
        super().__init__(database, runs, Run)
        changes = ", ".join(f"{name} = excluded.{name}" for name in _CHANGING)
        self._write = self._insert(
            f"DO UPDATE SET {changes} WHERE berth_runs.state IN ('queued', 'running', 'interrupted')"
        )

    def add(self, run: Run, documents: Iterable[Packed] = ()) -> None:
        self._database.announce()
        self.update(run, documents)

    def update(self, run: Run, documents: Iterable[Packed] = ()) -> None:
        """An ended run stays as it ended, unless as `interrupted`: its server may only have been cut off."""
        row: dict[str, Any] = self._row(run) | {"server": self._database.server, "cancel": False}
        row["ended"] = None if run.state in _OPEN_STATES else run.ended or now()
        with self._database.writing() as connection:
            hold(connection, documents, filter(None, (run.instance, run.result)), row["ended"] or run.created)
            connection.execute(self._write, row)

    def request_cancel(self, id: str) -> Run | None:
        """Its server learns of it from `cancel_requested`. Returns the run as it is now."""
        with self._database.writing() as connection:
            connection.execute(runs.update().where(runs.c.id == id, _OPEN).values(cancel=True))
            return self.get(id)

    def cancel_requested(self, ids: Collection[str]) -> set[str]:
        with self._database.reading() as connection:
            return set(connection.scalars(sa.select(runs.c.id).where(runs.c.id.in_(list(ids)), runs.c.cancel)))

    def interrupt_orphans(self) -> list[str]:
        """Ends the runs whose server is gone, and returns their ids. If there are none, nothing is written."""
        others = sa.select(runs.c.server).where(_OPEN, runs.c.server != self._database.server).distinct()
        with self._database.reading() as connection:
            servers = connection.scalars(others).all()
        if not (gone := [server for server in servers if self._database.is_gone(server)]):
            return []
        orphans = sa.select(runs.c.record).where(_OPEN, runs.c.server.in_(gone)).order_by(runs.c.id).with_for_update()
        ending = {"state": "interrupted", "ended": now(), "error": "its server stopped before it ended"}
        with self._database.writing() as connection:
            ended = [self._read(text).model_copy(update=ending) for text in connection.scalars(orphans).all()]
            for run in ended:
                connection.execute(runs.update().where(runs.c.id == run.id).values(self._row(run)))
        return [run.id for run in ended]
