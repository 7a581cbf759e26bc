import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from instances.store import migrations, tables
from instances.store.database import Database
from instances.store.documents import Documents
from instances.store.entries import Entries
from instances.store.errors import StoreError
from instances.store.policies import Policies
from instances.store.postgres import Postgres
from instances.store.pruning import prune
from instances.store.records import Epoch, FrontEntry, Retention
from instances.store.runs import Runs
from instances.store.sqlite import Sqlite

_TRIAL_BYTES = 2**18


class Store:
    """Its calls block, are safe from any thread, and raise `StoreError`. A write that returned is on the disk."""

    def __init__(self, data: Path | str | None = None, url: str | None = None) -> None:
        """Doesn't connect yet. `url` goes before `data`; with neither, the store lasts until it is closed."""
        self.database: Database = Postgres(url) if url else Sqlite(None if data is None else Path(data))
        self.documents = Documents(self.database)
        self.epochs = Entries(self.database, tables.epochs, Epoch, "plan")
        self.fronts = Entries(self.database, tables.fronts, FrontEntry, "front")
        self.runs = Runs(self.database)
        self.policies = Policies(self.database)

    @classmethod
    def open(cls, data: Path | str | None = None, url: str | None = None) -> Self:
        """Connects, and makes the tables or brings them up to date."""
        store = cls(data, url)
        try:
            store.migrate()
        except StoreError:
            store.close()
            raise
        return store

    def is_current(self) -> bool:
        with self.database.reading() as connection:
            try:
                return migrations.revision(connection) == migrations.LATEST
            except StoreError as error:
                raise self.database.error(str(error), error.trouble) from None

    def migrate(self) -> None:
        if not self.is_current():
            with self.database.migrating() as connection:
                if not self.is_current():  # another replica may have had the lock first
                    migrations.upgrade(connection)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """This thread's calls inside it happen together or not at all."""
        with self.database.writing():
            yield

    def prune(self, retention: Retention, seconds: float = math.inf) -> bool:
        """Drops what is past the limits, and frees its space. False if it stopped early, after about `seconds`."""
        return prune(self.database, retention, seconds)

    def try_writing(self) -> None:
        """Raises unless there is room for an epoch. Smaller writes go on working long after a disk is full."""
        digest = f"trial:{self.database.server}"
        self.documents.put("result", digest, os.urandom(_TRIAL_BYTES))
        with self.database.writing() as connection:
            connection.execute(tables.documents.delete().filter_by(digest=digest))

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()
