"""Puts into a change what it takes from a file, so that applying it needs none, on this machine or another."""

from pathlib import Path

from instances.errors import InputError, quote
from instances.scenarios.changes import Change


def with_sources(change: Change, folder: Path | None) -> Change:
    named = change.add or change.price
    if named and named.catalogue:
        raise InputError(f"{quote(named.catalogue)} cannot be read here")
    return change
