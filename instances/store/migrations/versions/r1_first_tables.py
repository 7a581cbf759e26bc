"""Documents, epochs, fronts, runs and policies."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

# Keys sort by their bytes, whatever the database's language.
_KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _documents()
    _entries("berth_epochs", "plan")
    _entries("berth_fronts", "front")
    _runs()
    _policies()


def _key(name: str) -> sa.Column:
    return sa.Column(name, _KEY, primary_key=True)


def _text(name: str, index: bool = False) -> sa.Column:
    return sa.Column(name, _KEY, nullable=False, index=index)


def _record() -> sa.Column:
    return sa.Column("record", sa.Text, nullable=False)


def _documents() -> None:
    size, used = (sa.Column(name, sa.BigInteger, nullable=False) for name in ("size", "used"))
    op.create_table("berth_documents", _key("digest"), _key("kind"), size, used)
    op.create_index("ix_berth_documents_used", "berth_documents", ["used", "size"])
    owner = sa.ForeignKeyConstraint(
        ["digest", "kind"], ["berth_documents.digest", "berth_documents.kind"], ondelete="CASCADE"
    )
    packed = sa.Column("packed", sa.LargeBinary, nullable=False)
    op.create_table("berth_contents", _key("digest"), _key("kind"), packed, owner)
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE berth_contents ALTER packed SET STORAGE EXTERNAL")  # it is compressed already


def _entries(name: str, answer: str) -> None:
    op.create_table(
        name,
        _key("id"),
        sa.Column("created", sa.BigInteger, nullable=False, index=True),
        _text("label"),
        _text("instance", index=True),
        _text(answer, index=True),
        _record(),
    )


def _runs() -> None:
    op.create_table(
        "berth_runs",
        _key("id"),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("ended", sa.BigInteger, index=True),
        _text("kind"),
        _text("state", index=True),
        _text("label"),
        sa.Column("instance", _KEY, index=True),
        sa.Column("result", _KEY, index=True),
        _text("server"),
        sa.Column("cancel", sa.Boolean, nullable=False),
        _record(),
    )
    op.create_table("berth_servers", _key("id"), sa.Column("seen", sa.DateTime(timezone=True), nullable=False))


def _policies() -> None:
    version, id = (sa.Column(name, sa.Integer, primary_key=True, autoincrement=False) for name in ("version", "id"))
    op.create_table("berth_policies", _key("name"), version, _record())
    op.create_table("berth_policy_changes", id, _text("action"), _text("name"), _record())
