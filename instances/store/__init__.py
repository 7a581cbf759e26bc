"""Keeps instances, plans, fronts, runs and named policies, in SQLite or PostgreSQL."""

from typing import TYPE_CHECKING, Any

from instances.store.errors import ConflictError, MissingError, StoreError
from instances.store.making import Document, digest_of, new_id, now, outcome_of, pack
from instances.store.records import Retention

if TYPE_CHECKING:
    from instances.store.store import Store

__all__ = [
    "ConflictError",
    "Document",
    "MissingError",
    "Retention",
    "Store",
    "StoreError",
    "digest_of",
    "new_id",
    "now",
    "outcome_of",
    "pack",
]


def __getattr__(name: str) -> Any:
    """Workers and clients need the records, but not SQLAlchemy."""
    if name != "Store":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from instances.store.store import Store

    return Store
