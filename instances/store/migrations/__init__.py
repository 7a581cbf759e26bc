"""Brings a store's tables up to date. Revisions are numbered from 1, and each is a file under `versions`."""

from pathlib import Path

import sqlalchemy as sa

from instances.errors import quote
from instances.store.errors import StoreError

LATEST = 1
VERSION_TABLE = "berth_version"


def revision(connection: sa.Connection) -> int:
    """0 for an empty database. One that a newer Berth has migrated is refused."""
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return 0
    found = connection.scalar(sa.select(sa.table(VERSION_TABLE, sa.column("version_num")))) or "0"
    if not found.isdecimal() or int(found) > LATEST:
        cause = f"a newer Berth wrote it: it is at revision {quote(found)}, and this Berth knows up to {LATEST}"
        raise StoreError(f"{cause}. It is left as it is; upgrade Berth, or use another store", "refused")
    return int(found)


def upgrade(connection: sa.Connection) -> None:
    """In the connection's transaction, so it happens whole or not at all."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, "head")
