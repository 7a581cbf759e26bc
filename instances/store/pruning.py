"""Retention. Both limits come down to one moment, the horizon: what was last used by then goes, a batch at a time."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate

import sqlalchemy as sa

from instances.store.database import Database
from instances.store.documents import OVERHEAD_BYTES, Documents
from instances.store.making import now
from instances.store.records import Retention
from instances.store.tables import documents, epochs, fronts, runs

# A batch holds up the writers of a SQLite store, so it is small, and a pause follows in which they get their turn.
BATCH_ROWS = 200
BATCH_BYTES = 4 * 2**20
_PAUSE_SECONDS = 0.002

_AGES = ((epochs, epochs.c.created), (fronts, fronts.c.created), (runs, runs.c.ended))
_REFERENCES = (epochs.c.instance, epochs.c.plan, fronts.c.instance, fronts.c.front, runs.c.instance, runs.c.result)
_UNUSED = [~sa.exists().where(column == documents.c.digest) for column in _REFERENCES]


def prune(database: Database, retention: Retention, seconds: float) -> bool:
    """True if it finished; else the time ran out, and another call goes on."""
    deadline = time.monotonic() + seconds
    for _ in _batches(database, retention):
        if time.monotonic() >= deadline:
            return False
        time.sleep(_PAUSE_SECONDS)
    return True


def _batches(database: Database, retention: Retention) -> Iterator[None]:
    if horizons := list(filter(None, (_by_age(retention.days), _by_size(database, retention.bytes)))):
        for table, age in _AGES:
            while _drop_records(database, table, age <= max(horizons)):
                yield
        while _drop_documents(database, max(horizons)):
            yield
    while not database.tidy():
        yield


def _by_age(days: float) -> datetime | None:
    possible = (now() - datetime(1970, 1, 1, tzinfo=UTC)).days
    return now() - timedelta(days=days) if 0 < days < possible else None


def _by_size(database: Database, limit: int) -> datetime | None:
    """The earliest moment such that the documents last used by then make up the excess."""
    if not limit or (excess := Documents(database).size() - limit) <= 0:
        return None
    enough = excess // OVERHEAD_BYTES + 1
    oldest = sa.select(documents.c.used, documents.c.size).order_by(documents.c.used).limit(enough).subquery()
    sums = sa.select(oldest.c.used, sa.func.sum(oldest.c.size).over(order_by=oldest.c.used).label("so_far")).subquery()
    with database.reading() as connection:
        return connection.scalar(sa.select(sa.func.min(sums.c.used)).where(sums.c.so_far >= excess))


def _drop_records(database: Database, table: sa.Table, old: sa.ColumnElement[bool]) -> bool:
    batch = sa.select(table.c.id).where(old).limit(BATCH_ROWS).with_for_update(skip_locked=True)
    with database.writing() as connection:
        if ids := connection.scalars(batch).all():
            connection.execute(table.delete().where(table.c.id.in_(ids)))
        return bool(ids)


def _drop_documents(database: Database, horizon: datetime) -> bool:
    """First locks them, then looks again for references: a writer holds a document's lock while it adds one."""
    old = documents.c.used <= horizon
    batch = sa.select(documents.c.digest, documents.c.size).where(old, *_UNUSED).order_by(documents.c.used)
    with database.writing() as connection:
        rows = connection.execute(batch.limit(BATCH_ROWS).with_for_update(skip_locked=True, of=documents)).all()
        before = accumulate((row.size for row in rows), initial=0)
        if digests := [row.digest for row, size in zip(rows, before, strict=False) if size < BATCH_BYTES]:
            connection.execute(documents.delete().where(documents.c.digest.in_(digests), old, *_UNUSED))
        return bool(digests)
