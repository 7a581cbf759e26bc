"""The tables as the latest migration leaves them. A record is JSON, with columns only for what is searched by."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel

_ORIGIN = datetime(1970, 1, 1, tzinfo=UTC)


class _Words(sa.TypeDecorator[str]):
    """Any text, escaped as in JSON: PostgreSQL takes no NUL, and its database may not be in UTF-8."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else json.dumps(value)[1:-1]

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else json.loads(f'"{value}"')


class _Moment(sa.TypeDecorator[datetime]):
    """Microseconds since 1970, since SQLite knows no time zones. A time without a zone is taken as UTC."""

    impl = sa.BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> int | None:
        if value is None:
            return None
        return (value.replace(tzinfo=value.tzinfo or UTC) - _ORIGIN) // timedelta(microseconds=1)

    def process_result_value(self, value: int | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else _ORIGIN + timedelta(microseconds=value)


def written(record: BaseModel) -> str:
    """A record as JSON, in ASCII."""
    return json.dumps(record.model_dump(), default=_plain, separators=(",", ":"))


def _plain(value: Any) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)


WORDS, MOMENT = _Words(), _Moment()
metadata = sa.MetaData()

documents = sa.Table(
    "berth_documents",
    metadata,
    sa.Column("digest", WORDS, primary_key=True),
    sa.Column("kind", WORDS, primary_key=True),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("used", MOMENT, nullable=False),
    sa.Index("ix_berth_documents_used", "used", "size"),
)

# Apart from `documents`, because SQLite rewrites a whole row to change one of its columns.
contents = sa.Table(
    "berth_contents",
    metadata,
    sa.Column("digest", WORDS, primary_key=True),
    sa.Column("kind", WORDS, primary_key=True),
    sa.Column("packed", sa.LargeBinary, nullable=False),
    sa.ForeignKeyConstraint(["digest", "kind"], [documents.c.digest, documents.c.kind], ondelete="CASCADE"),
)


def _entries(name: str, answer: str) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("id", WORDS, primary_key=True),
        sa.Column("created", MOMENT, nullable=False, index=True),
        sa.Column("label", WORDS, nullable=False),
        sa.Column("instance", WORDS, nullable=False, index=True),
        sa.Column(answer, WORDS, nullable=False, index=True),
        sa.Column("record", sa.Text, nullable=False),
    )


epochs = _entries("berth_epochs", "plan")
fronts = _entries("berth_fronts", "front")

runs = sa.Table(
    "berth_runs",
    metadata,
    sa.Column("id", WORDS, primary_key=True),
    sa.Column("created", MOMENT, nullable=False),
    sa.Column("ended", MOMENT, index=True),
    sa.Column("kind", WORDS, nullable=False),
    sa.Column("state", WORDS, nullable=False, index=True),
    sa.Column("label", WORDS, nullable=False),
    sa.Column("instance", WORDS, index=True),
    sa.Column("result", WORDS, index=True),
    sa.Column("server", WORDS, nullable=False),
    sa.Column("cancel", sa.Boolean, nullable=False),
    sa.Column("record", sa.Text, nullable=False),
)

# Heartbeats, by the database's own clock. Only PostgreSQL needs them.
servers = sa.Table(
    "berth_servers",
    metadata,
    sa.Column("id", WORDS, primary_key=True),
    sa.Column("seen", sa.DateTime(timezone=True), nullable=False),
)

policies = sa.Table(
    "berth_policies",
    metadata,
    sa.Column("name", WORDS, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("record", sa.Text, nullable=False),
)

policy_changes = sa.Table(
    "berth_policy_changes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("action", WORDS, nullable=False),
    sa.Column("name", WORDS, nullable=False),
    sa.Column("record", sa.Text, nullable=False),
)
