"""Instances, plans, fronts and other results, each kept once, by its digest."""

from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa

from instances.store.database import Database
from instances.store.making import now
from instances.store.records import Kind
from instances.store.tables import MOMENT, WORDS, contents, documents

Packed = tuple[Kind, str, bytes]
OVERHEAD_BYTES = 1000  # what a document's rows, its share of a record and their indexes take, roughly

_DIGEST, _USED = sa.bindparam("digest", type_=WORDS), sa.bindparam("used", type_=MOMENT)
_LATER = "used = CASE WHEN berth_documents.used < :used THEN :used ELSE berth_documents.used END"
_TOUCH = sa.text(f"UPDATE berth_documents SET {_LATER} WHERE digest = :digest").bindparams(_DIGEST, _USED)
_LIST = sa.text(
    "INSERT INTO berth_documents (digest, kind, size, used) VALUES (:digest, :kind, :size, :used) "
    f"ON CONFLICT (digest, kind) DO UPDATE SET {_LATER}"
).bindparams(_DIGEST, _USED)
_FILL = sa.text(
    "INSERT INTO berth_contents (digest, kind, packed) VALUES (:digest, :kind, :packed) ON CONFLICT DO NOTHING"
).bindparams(_DIGEST, sa.bindparam("packed", type_=sa.LargeBinary))


class Documents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, kind: Kind, digest: str, packed: bytes) -> None:
        """One that is there already stays as it is, but its age starts anew."""
        with self._database.writing() as connection:
            hold(connection, [(kind, digest, packed)], (), now())

    def get(self, kind: Kind, digest: str) -> bytes | None:
        with self._database.reading() as connection:
            return connection.scalar(sa.select(contents.c.packed).filter_by(kind=kind, digest=digest))

    def has(self, kind: Kind, digest: str) -> bool:
        with self._database.reading() as connection:
            return connection.scalar(sa.select(documents.c.size).filter_by(kind=kind, digest=digest)) is not None

    def size(self) -> int:
        """The bytes that retention counts."""
        with self._database.reading() as connection:
            return int(connection.scalar(sa.select(sa.func.sum(documents.c.size))) or 0)


def hold(connection: sa.Connection, given: Iterable[Packed], named: Iterable[str], used: datetime) -> list[str]:
    """Keeps the documents given, and dates them and those named as used. Returns the digests that are nowhere.

    Their rows stay locked until the transaction ends, so pruning passes them by. They are locked in the order of their
    digests, so that no two writers wait for each other.
    """
    by_digest: dict[str, dict[Kind, bytes]] = {digest: {} for digest in named}
    for kind, digest, packed in given:
        by_digest.setdefault(digest, {})[kind] = packed
    missing = []
    for digest, kinds in sorted(by_digest.items()):
        for kind, packed in sorted(kinds.items()):
            key = {"digest": digest, "kind": kind}
            connection.execute(_LIST, key | {"size": len(packed) + OVERHEAD_BYTES, "used": used})
            connection.execute(_FILL, key | {"packed": packed})
        if not kinds and not connection.execute(_TOUCH, {"digest": digest, "used": used}).rowcount:
            missing.append(digest)
    return missing
