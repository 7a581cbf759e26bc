"""Tells which kind of trace a file, folder or URL is, and reads it."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from instances.collector import collector_paused
from instances.decoding import read_file, to_text
from instances.errors import InputError, from_source, quote, suggestion
from instances.importers.tables import headings, table_text
from instances.importers.traces import plain, public, slurm
from instances.importers.traces.machines import with_list_beside
from instances.importers.traces.rebuilding import rebuild
from instances.importers.traces.saved import journal_entries, journal_snapshots, store_snapshots
from instances.importers.traces.trace import Trace

_READERS: Mapping[str, Callable[[str], Trace]] = {
    "alibaba": public.read_alibaba,
    "philly": public.read_philly,
    "helios": public.read_helios,
    "slurm": slurm.read_slurm,
    "csv": plain.read_plain,
}
FORMATS = (*_READERS, "store", "journal")

_TELLING_COLUMNS = {
    "alibaba": {"cpu_milli", "memory_mib", "num_gpu", "gpu_milli", "creation_time", "scheduled_time"},
    "philly": {"timestamp", "gpu_time", "cluster"},
    "helios": {"num_chips", "chip_type", "duration_s", "walltime_limit_s"},
}
_URL = re.compile(r"\s*[a-zA-Z][\w+]*://")
_STORE_FILE = "berth.db"


def is_trace(path: str | Path, data: bytes | None = None) -> bool:
    """As against an instance. `data` is the file's content, if it has been read already."""
    if data is None and is_saved(path):
        return True
    try:
        return _format_of(to_text(read_file(path) if data is None else data)) is not None
    except InputError:
        return False


def is_saved(path: str | Path) -> bool:
    """Does it name a store or a journal, and so no file to read whole?"""
    return bool(_URL.match(str(path))) or Path(path).name == _STORE_FILE or Path(path).is_dir()


def read_trace(
    path: str | Path, format: str | None = None, *, label: str | None = None, data: bytes | None = None
) -> Trace:
    """Read a file, a journal's folder, or the service's store by its folder or its PostgreSQL URL.

    `label` chooses among a store's epochs. `data` is the file's content, if it has been read already.
    """
    if format is not None and format not in FORMATS:
        raise InputError(
            f"the format must be one of {', '.join(FORMATS)}, not {quote(format)}{suggestion(format, FORMATS)}"
        )
    url = str(path) if _URL.match(str(path)) else None
    with from_source("the database" if url else path), collector_paused():  # a URL may hold a password
        if url:
            notes: list[str] = []
            return rebuild("store", store_snapshots(None, url, label, notes), notes)
        if format in ("store", "journal") or (format is None and data is None and is_saved(path)):
            return _read_folder(Path(path), format, label)
        _refuse_label(label)
        text = table_text(read_file(path) if data is None else data)
        if not (format := format or _format_of(text)):
            raise InputError(
                "is no trace that Berth knows: it has no header of Alibaba, Philly, Helios or sacct, "
                "nor one with arrives, runtime and gpus"
            )
        return with_list_beside(_READERS[format](text), Path(path))


def _read_folder(path: Path, format: str | None, label: str | None) -> Trace:
    notes: list[str] = []
    folder = path.parent if path.name == _STORE_FILE else path
    if format == "journal" or (format is None and folder == path and journal_entries(folder)):
        _refuse_label(label)
        return rebuild("journal", journal_snapshots(folder, notes), notes)
    return rebuild("store", store_snapshots(folder, None, label, notes), notes)


def _refuse_label(label: str | None) -> None:
    if label is not None:
        raise InputError("is not the service's store, so it has no labels to choose from")


def _format_of(text: str) -> str | None:
    header = {*headings(text, {*plain.NAMES}.union(*_TELLING_COLUMNS.values()))}
    if any(re.search(r"^-_|\{|\[(?!\w+\]$)|:(_|$)", name) for name in header) and not {"arrives", "gpus"} <= header:
        return "slurm" if slurm.is_sacct(text) else None  # most likely a line of YAML or JSON
    is_plain = len(header & {*plain.NAMES}) > 1 or plain.has_needed_columns(sorted(header))
    if "arrives" in header:
        return "csv" if is_plain else None
    for format, columns in _TELLING_COLUMNS.items():
        if len(header & columns) > 1 and "sn" not in header:
            return format
    if slurm.is_sacct(text) and header.isdisjoint(("runtime", "true_runtime", "duration")):
        return "slurm"
    return "csv" if is_plain else None
