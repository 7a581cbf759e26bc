"""The journal's records, and their reader. Each epoch is a folder that is there whole or not at all."""

import secrets
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from dispatcher.epoch import Epoch
from instances.decoding import decode, read_file
from instances.errors import InputError, from_source, quote
from instances.importers.kubernetes.objects import Object, key_of
from instances.instance import Instance
from instances.journal_layout import ENTRY_NAME, INSTANCE, PLAN, RECORD, VERSION
from instances.plan import Plan
from instances.reading import load, load_plan
from instances.validation import validated

Mode = Literal["live", "dry-run", "shadow"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False, defer_build=True)


class _OfPod(_Part):
    pod: str
    uid: str


class BoundPod(_OfPod):
    node: str
    job: str


class EvictedPod(_OfPod):
    cause: str


class WaitingPod(_OfPod):
    code: str
    message: str
    wants_node: bool = False
    nominated: str | None = None


class Record(_Part):
    """What was really done, which may be less than the plan says."""

    version: int
    began: float
    mode: str
    planned: bool
    policy: str | None = None
    predicted: tuple[str, ...] = ()
    lost_before: int = 0
    seconds: dict[str, float] = {}
    bound: tuple[BoundPod, ...] = ()
    evicted: tuple[EvictedPod, ...] = ()
    waiting: tuple[WaitingPod, ...] = ()


class Entry(NamedTuple):
    folder: Path
    record: Record

    def instance(self) -> Instance:
        return load(self.folder / INSTANCE)

    def plan(self) -> Plan | None:
        return load_plan(self.folder / PLAN) if self.record.planned else None


def read_journal(folder: str | Path) -> Iterator[Entry]:
    """Oldest first. A dispatcher may be writing to it meanwhile."""
    try:
        entries = sorted(path for path in Path(folder).iterdir() if ENTRY_NAME.fullmatch(path.name))
    except OSError as error:
        raise InputError(f"cannot be read as a journal: {error.strerror}", str(folder)) from error
    for entry in entries:
        try:
            record = _read_record(entry / RECORD)
        except InputError:
            if entry.exists():
                raise
            continue  # it has just expired
        yield Entry(entry, record)


def _read_record(path: Path) -> Record:
    with from_source(path):
        document = decode(read_file(path))
        if isinstance(document, dict) and document.get("version", VERSION) != VERSION:
            raise InputError(f"version: is {quote(document['version'])}, and this Berth reads only {VERSION}")
        return validated(Record, document)


def entry_name(began: float) -> str:
    """Names sort by time, and those of two dispatchers do not collide."""
    return f"{datetime.fromtimestamp(began, UTC):%Y%m%dT%H%M%S.%f}Z-{secrets.token_hex(3)}"


def record_document(epoch: Epoch, mode: Mode, lost_before: int) -> Object:
    return {
        "version": VERSION,
        "began": epoch.began,
        "mode": mode,
        "planned": epoch.plan is not None,
        **({"policy": epoch.policy} if epoch.policy else {}),
        **({"predicted": sorted(epoch.reading.predicted)} if epoch.reading.predicted else {}),
        "lost_before": lost_before,
        "seconds": epoch.seconds,
        "bound": [_about(pod, node=node, job=job) for pod, node, job in epoch.bound],
        "evicted": [_about(pod, cause=cause) for pod, cause in epoch.evicted],
        "waiting": [
            _about(pod, code=reason.code, message=reason.message, wants_node=wants_node, nominated=nominated)
            for pod, reason, wants_node, nominated, *_ in epoch.waits
        ],
    }


def _about(pod: Object, **fields: object) -> Object:
    return {"pod": key_of(pod), "uid": pod["metadata"]["uid"], **fields}
