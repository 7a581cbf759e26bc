"""An instance from a file, or from an epoch that the service saved."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from api.cli import files
from api.cli.scenario_options import is_file
from api.cli.terminal import tell
from instances.errors import InputError, quote

if TYPE_CHECKING:
    from instances.store import Store

LATEST = "latest"
_ID = re.compile(r"[0-9a-f]{24}")

Data = Annotated[
    Path | None, typer.Option("--data", metavar="DIR", help="The store's folder. Default: that of `berth serve`.")
]
Database = Annotated[
    str | None,
    typer.Option("--database", metavar="URL", help="A store in PostgreSQL. With a password, set BERTH_DATABASE."),
]


class Sources(NamedTuple):
    data: Path | None = None
    database: str | None = None

    def read(self, source: str) -> bytes:
        """A file comes before an epoch of its name."""
        if is_file(source) or not (source == LATEST or _ID.fullmatch(source)):
            return files.read_bytes(source)
        from instances.store import StoreError

        try:
            with self._store() as store:
                return _instance_of(store, source)
        except StoreError as error:
            raise InputError(str(error)) from None

    def _store(self) -> "Store":
        """It is only read, so it is neither made nor upgraded."""
        from api.cli.serve_options import store
        from instances.store import Store
        from instances.store.sqlite import FILE_NAME

        folder, url = store(self.data, self.database, None)
        if folder is not None and not is_file(str(folder.expanduser() / FILE_NAME)):
            raise InputError("holds no store; give --data the folder of `berth serve`", str(folder))
        return Store(folder, url)


def _instance_of(store: "Store", source: str) -> bytes:
    if not store.is_current():
        raise InputError("the store is empty or of an older version; `berth serve` brings it up to date")
    epoch = next(iter(store.epochs.list(1)), None) if source == LATEST else store.epochs.get(source)
    content = epoch and store.documents.get("instance", epoch.instance)
    if not epoch or not content:
        raise InputError(f"the store has no epoch{'' if source == LATEST else f' {quote(source)}'}")
    if source == LATEST:
        tell(f"The latest epoch is {epoch.id}, of {epoch.created:%Y-%m-%d %H:%M:%S} UTC.")
    return content
