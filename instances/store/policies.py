"""Named policies. Nothing is changed or removed: every change is a new version, or a new line in the log."""

import builtins
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from instances.errors import quote
from instances.store.database import Database
from instances.store.errors import ConflictError, MissingError
from instances.store.making import now
from instances.store.records import PolicyChange, PolicyVersion
from instances.store.tables import policies, policy_changes, written

_LARGEST = 2**31 - 1  # of an integer column
_NEWEST_FIRST = sa.select(policies.c.record).order_by(policies.c.version.desc())


class Policies:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(
        self, name: str, document: dict[str, Any], by: str, note: str = "", expected_version: int | None = None
    ) -> PolicyVersion:
        """With `expected_version`, only if that is the latest; 0 stands for none."""
        return self._append("put", name, document, by, note, expected_version)

    def roll_back(
        self, name: str, version: int, by: str, note: str = "", expected_version: int | None = None
    ) -> PolicyVersion:
        """Makes a new version that says what the old one said."""
        old = self._required(name, version)
        return self._append("roll_back", name, old.policy, by, note or f"back to version {version}", expected_version)

    def activate(self, name: str | None, by: str) -> PolicyVersion | None:
        """The name is what is active, so its later versions are too. None leaves no policy active."""
        with self._changing() as connection:
            before, after = self.active(), None if name is None else self._required(name)
            if after is not None and after != before:
                _log(connection, "activate", after, by)
            elif after is None and before is not None:
                _log(connection, "deactivate", before, by)
            return after

    def active(self) -> PolicyVersion | None:
        log = policy_changes.c
        switches = sa.select(log.action, log.name).where(log.action.in_(("activate", "deactivate")))
        with self._database.reading() as connection:
            last = connection.execute(switches.order_by(log.id.desc()).limit(1)).first()
        return self.get(last.name) if last and last.action == "activate" else None

    def get(self, name: str, version: int | None = None) -> PolicyVersion | None:
        query = _NEWEST_FIRST.where(policies.c.name == name).limit(1)
        if version is not None:
            query = query.where(policies.c.version == (version if 0 < version <= _LARGEST else 0))
        return next(iter(self._found(query)), None)

    def versions(self, name: str) -> list[PolicyVersion]:
        return self._found(_NEWEST_FIRST.where(policies.c.name == name))

    def changes(self, limit: int = 100, before: int | None = None, name: str | None = None) -> list[PolicyChange]:
        log = policy_changes.c
        query = sa.select(log.record).order_by(log.id.desc()).limit(limit)
        if before is not None:
            query = query.where(log.id < max(0, min(before, _LARGEST)))
        if name is not None:
            query = query.where(log.name == name)
        with self._database.reading() as connection:
            return [PolicyChange(**json.loads(text)) for text in connection.scalars(query)]

    def list(self) -> list[PolicyVersion]:
        """The latest version of each, by name."""
        name, version = policies.c.name, policies.c.version
        latest = sa.select(name, sa.func.max(version)).group_by(name)
        return self._found(sa.select(policies.c.record).where(sa.tuple_(name, version).in_(latest)).order_by(name))

    def _found(self, query: sa.Select[Any]) -> builtins.list[PolicyVersion]:
        with self._database.reading() as connection:
            return [PolicyVersion(**json.loads(text)) for text in connection.scalars(query)]

    def _required(self, name: str, version: int | None = None) -> PolicyVersion:
        if (found := self.get(name, version)) is None:
            which = "" if version is None else f"version {version} of a "
            raise MissingError(f"there is no {which}policy named {quote(name)}")
        return found

    @contextmanager
    def _changing(self) -> Iterator[sa.Connection]:
        with self._database.writing() as connection:
            self._database.lock(connection, "policies")
            yield connection

    def _append(
        self, action: str, name: str, document: dict[str, Any], by: str, note: str, expected_version: int | None
    ) -> PolicyVersion:
        with self._changing() as connection:
            latest = self.get(name)
            version = latest.version if latest else 0
            if expected_version not in (None, version):
                state = f"is at version {version}, by {quote(latest.by)}" if latest else "doesn't exist"
                raise ConflictError(f"the policy {quote(name)} {state}; version {expected_version} was expected")
            made = PolicyVersion(name=name, version=version + 1, policy=document, created=now(), by=by, note=note)
            connection.execute(policies.insert().values(name=name, version=made.version, record=written(made)))
            _log(connection, action, made, by, note)
            return made


def _log(connection: sa.Connection, action: Any, policy: PolicyVersion, by: str, note: str = "") -> None:
    id = (connection.scalar(sa.select(sa.func.max(policy_changes.c.id))) or 0) + 1
    change = PolicyChange(
        id=id, created=now(), by=by, action=action, name=policy.name, version=policy.version, note=note
    )
    connection.execute(policy_changes.insert().values(id=id, action=action, name=policy.name, record=written(change)))
