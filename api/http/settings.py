"""How a service is set up."""

from dataclasses import dataclass
from pathlib import Path

from instances.limits import MAX_BYTES


@dataclass(frozen=True)
class Settings:
    data: Path | None = None  # the folder of the SQLite store. With no `database` either, the store is temporary
    database: str | None = None  # a PostgreSQL URL
    max_body_bytes: int = MAX_BYTES
