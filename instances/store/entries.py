"""Lists of records, newest first."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from instances.errors import quote
from instances.store.database import Database
from instances.store.documents import Packed, hold
from instances.store.errors import MissingError
from instances.store.records import Epoch, FrontEntry, Run
from instances.store.tables import written

Record = TypeVar("Record", bound=Epoch | FrontEntry | Run)
Entry = TypeVar("Entry", bound=Epoch | FrontEntry)


class Listing(Generic[Record]):
    def __init__(self, database: Database, table: sa.Table, model: type[Record]) -> None:
        self._database, self._table, self._model = database, table, model

    def get(self, id: str) -> Record | None:
        return next(iter(self.list(1, id=id)), None)

    def list(
        self, limit: int = 50, before: str | None = None, since: datetime | None = None, **equal: str | None
    ) -> list[Record]:
        """Those with an id below `before`, made at `since` or later, and with these values. None asks for nothing."""
        columns = self._table.c
        query = sa.select(columns.record).where(*(columns[k] == v for k, v in equal.items() if v is not None))
        if before is not None:
            query = query.where(columns.id < before)
        if since is not None:
            query = query.where(columns.created >= since)
        with self._database.reading() as connection:
            found = connection.scalars(query.order_by(columns.id.desc()).limit(limit)).all()
        return [self._read(text) for text in found]

    def _read(self, text: str) -> Record:
        return self._model(**json.loads(text))

    def _row(self, record: Record) -> dict[str, Any]:
        searched = {name: value for name, value in record if name in self._table.c}
        return searched | {"record": written(record)}

    def _insert(self, on_conflict: str) -> sa.TextClause:
        """As text, which both databases read alike, and which is compiled only once."""
        columns = self._table.c
        names, values = ", ".join(each.name for each in columns), ", ".join(f":{each.name}" for each in columns)
        statement = sa.text(
            f"INSERT INTO {self._table.name} ({names}) VALUES ({values}) ON CONFLICT (id) {on_conflict}"
        )
        return statement.bindparams(*(sa.bindparam(each.name, type_=each.type) for each in columns))


class Entries(Listing[Entry]):
    """Epochs or fronts: an instance, and the document that answers it."""

    def __init__(self, database: Database, table: sa.Table, model: type[Entry], answer: str) -> None:
        super().__init__(database, table, model)
        self._answer = answer
        self._add = self._insert("DO NOTHING")

    def add(self, record: Entry, documents: Iterable[Packed] = ()) -> None:
        """All or nothing. A document that is kept already needn't be given, and adding twice is adding once."""
        row = self._row(record)
        with self._database.writing() as connection:
            if missing := hold(connection, documents, (record.instance, row[self._answer]), record.created):
                raise MissingError(f"the store has no document {quote(missing[0])}")
            connection.execute(self._add, row)
