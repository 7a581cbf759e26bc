"""The epochs that the service or the dispatcher saved, oldest first."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel, ConfigDict

from instances.bulk import revised
from instances.decoding import decode, read_file
from instances.errors import InputError, from_source, quote
from instances.instance import Instance
from instances.jobs import Job
from instances.journal_layout import ENTRY_NAME, INSTANCE, RECORD, VERSION
from instances.reading import load, parse, parse_plan
from instances.validation import validated

if TYPE_CHECKING:
    from instances.store import Store
    from instances.store.records import Epoch

_PAGE = 1000
_LABELS_SHOWN = 5


class Snapshot(NamedTuple):
    """An epoch: its Unix time, what it saw, and for each job that it started, one of its nodes."""

    time: float
    instance: Instance
    started: Mapping[str, str]


class _Part(BaseModel):
    model_config = ConfigDict(extra="ignore", allow_inf_nan=False, defer_build=True)


class _Binding(_Part):
    job: str
    node: str


class _Record(_Part):
    version: int
    began: float
    mode: str
    lost_before: int = 0
    bound: tuple[_Binding, ...] = ()
    predicted: tuple[str, ...] = ()


def journal_entries(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if ENTRY_NAME.fullmatch(path.name))
    except OSError as error:
        raise InputError(f"cannot be read as a journal: {error.strerror}", str(folder)) from error


def journal_snapshots(folder: Path, notes: list[str]) -> Iterator[Snapshot]:
    lost = 0
    for entry in journal_entries(folder):
        try:
            with from_source(entry / RECORD):
                record = validated(_Record, decode(read_file(entry / RECORD)))
                if record.version != VERSION:
                    raise InputError(f"version: is {record.version}, and this Berth reads only {VERSION}")
            instance = _as_stated(load(entry / INSTANCE), set(record.predicted))
        except InputError:
            if entry.exists():
                raise
            continue  # it has just expired
        lost += record.lost_before
        yield Snapshot(record.began, instance, {pod.job: pod.node for pod in record.bound if record.mode == "live"})
    if lost:
        notes.append(f"The dispatcher failed to save {lost:,} more; a job that came and went meanwhile is missing.")


def _as_stated(instance: Instance, predicted: Collection[str]) -> Instance:
    """The dispatcher's predictions are neither a job's own word, nor evidence of when it ended."""

    def plain(job: Job) -> Job:
        running = job.running and revised(job.running, remaining=None, remaining_upper=None)
        return revised(job, runtime=None, runtime_upper=None, running=running)

    if not predicted:
        return instance
    return instance.model_copy(update={"jobs": [plain(job) if job.name in predicted else job for job in instance.jobs]})


def store_snapshots(folder: Path | None, url: str | None, label: str | None, notes: list[str]) -> Iterator[Snapshot]:
    """Only reads: it neither makes a store nor brings one up to date."""
    from instances.store import Store, StoreError  # SQLAlchemy is slow to import
    from instances.store.sqlite import FILE_NAME

    if folder is not None and not (folder / FILE_NAME).is_file():
        raise InputError(f"holds neither the service's {FILE_NAME} nor a dispatcher's journal")
    try:
        with Store(folder, url) as store:
            for epoch in _epochs(store, label, notes):
                instance, plan = (
                    store.documents.get("instance", epoch.instance),
                    store.documents.get("plan", epoch.plan),
                )
                if instance and plan:  # unless pruned meanwhile
                    with from_source(f"epoch {epoch.id}"):
                        started = {each.job: each.replicas[0].node for each in parse_plan(plan).placements}
                        yield Snapshot(epoch.created.timestamp(), parse(instance), started)
    except StoreError as error:
        raise InputError(str(error)) from None


def _epochs(store: "Store", label: str | None, notes: list[str]) -> list["Epoch"]:
    epochs: list[Epoch] = []
    while page := store.epochs.list(_PAGE, before=epochs[-1].id if epochs else None):
        epochs += page
    labels = sorted({epoch.label for epoch in epochs})
    shown = ", ".join(map(quote, labels[:_LABELS_SHOWN])) + (", ..." if len(labels) > _LABELS_SHOWN else "")
    if label is None and len(labels) > 1:
        notes.append(f"Their labels differ ({shown}); if they are not of one cluster, choose with --label.")
    if label is not None and labels and label not in labels:
        raise InputError(f"no epoch has the label {quote(label)}; there are {shown}")
    return sorted((each for each in epochs if label in (None, each.label)), key=lambda each: (each.created, each.id))
