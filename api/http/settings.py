"""How a service is set up."""

from dataclasses import dataclass, field
from pathlib import Path

from instances.limits import MAX_BYTES


@dataclass(frozen=True)
class Settings:
    data: Path | None = None  # the folder of the SQLite store. With no `database` either, the store is temporary
    database: str | None = field(default=None, repr=False)  # a PostgreSQL URL, which may hold a password
    tokens: Path | str | None = field(default=None, repr=False)  # their file, or its text. None admits everyone
    allowed_hosts: tuple[str, ...] = ()  # the public names that a service without tokens answers to
    keep_days: float = 30  # 0 is no limit, here and in `keep_bytes`
    keep_bytes: int = 10 * 10**9
    max_body_bytes: int = MAX_BYTES
    max_unpacked_bytes: int = MAX_BYTES
    max_time_limit: float = 3600
    max_work_limit: float = 3600
    body_timeout: float = 30
    workers: int | None = None  # for epochs. By default it follows from the cores
    queue: int | None = None  # requests that may wait, of each kind. By default it follows from the workers
    queue_bytes: int = 512 * 2**20
    worker_memory_bytes: int = 2**30  # a worker that is larger after a task is replaced
    learned: bytes | None = field(default=None, repr=False)  # a model's file, for the requests that ask for it
