"""Instances, plans and fronts from files, bytes or plain data. Whatever is wrong with them is an `InputError`."""

from functools import partial
from pathlib import Path
from typing import Any

from instances.bulk import in_bulk
from instances.cluster import Node
from instances.collector import collector_paused
from instances.columns import Columns
from instances.deadlines import NOW, with_durations
from instances.decoding import decode, is_table, read_file
from instances.documents import read_as
from instances.errors import MAX_FLAWS, InputError, from_source
from instances.front import Front
from instances.instance import InBulk, Instance
from instances.jobs import Job
from instances.plan import Plan
from instances.totals import refuse_long_lists
from instances.validation import validated

__all__ = [
    "decode",
    "load",
    "load_front",
    "load_plan",
    "parse",
    "parse_front",
    "parse_plan",
    "to_front",
    "to_instance",
    "to_plan",
]


def load(path: str | Path) -> Instance:
    """Read an instance from a JSON or YAML file, gzipped or not. Its `nodes` and `jobs` may name tables beside it."""
    with from_source(path):
        return parse_file(read_file(path), path)


def load_plan(path: str | Path) -> Plan:
    with from_source(path):
        return parse_plan(read_file(path))


def load_front(path: str | Path) -> Front:
    with from_source(path):
        return parse_front(read_file(path))


def parse(data: bytes) -> Instance:
    with collector_paused():
        return read_as(to_instance, data)


def parse_file(data: bytes, path: str | Path) -> Instance:
    """As `parse`, for the bytes of a user's own file. Only here may a document make Berth open other files."""
    try:
        with collector_paused():
            return read_as(partial(_with_its_tables, folder=Path(path).parent), data)
    except InputError as error:
        if not is_table(path) or any(flaw.path for flaw in error.flaws):
            raise
        from instances.importers.worksheets.joining import advice_on_table

        raise InputError(advice_on_table(data, str(path)) or error.flaws) from None


def _with_its_tables(document: Any, folder: Path) -> Instance:
    sections = (document.get("nodes"), document.get("jobs")) if isinstance(document, dict) else ()
    lists = [each if isinstance(each, list) else [each] for each in sections]
    if not any(str in map(type, each) and any(map(is_table, each)) for each in lists):
        return to_instance(document)
    from instances.importers.worksheets.joining import joined

    return joined(document, folder)


def parse_plan(data: bytes) -> Plan:
    with collector_paused():
        return read_as(to_plan, data)


def parse_front(data: bytes) -> Front:
    with collector_paused():
        return read_as(to_front, data)


def to_instance(document: object) -> Instance:
    if _has(document, "placements", "objectives"):
        raise InputError("is a plan, not an instance")
    if _has(document, "plans", "objectives"):
        raise InputError("is a front, not an instance")
    if _has(document, "apiVersion", "kind"):
        raise InputError("is a Kubernetes object, not an instance")
    with collector_paused():
        if not isinstance(document, dict):
            return validated(Instance, document)
        document, flaws = with_durations(document) if NOW in document else (document, [])
        try:
            instance = _instance(document)
        except InputError as error:
            raise InputError([*flaws, *error.flaws][:MAX_FLAWS]) from None
        if flaws:
            raise InputError(flaws[:MAX_FLAWS])
        return instance


def _instance(document: dict[str, Any]) -> Instance:
    refuse_long_lists(document)
    nodes = document.get("nodes")  # columns already, if `KnownNodes` decoded the document
    read = InBulk(nodes if isinstance(nodes, Columns) else in_bulk(Node, nodes), in_bulk(Job, document.get("jobs")))
    return validated(Instance, document | {key: each.rows for key, each in read._asdict().items() if each}, read)


def to_plan(document: object) -> Plan:
    if _has(document, "nodes", "jobs") and not _has(document, "objectives"):
        raise InputError("is an instance, not a plan")
    if _has(document, "plans") and not _has(document, "score"):
        raise InputError("is a front, not a plan")
    return validated(Plan, document)


def to_front(document: object) -> Front:
    if not _has(document, "plans"):
        if _has(document, "objectives", "score"):
            raise InputError("is a plan, not a front")
        if _has(document, "nodes") or _has(document, "jobs"):
            raise InputError("is an instance, not a front")
    return validated(Front, document)


def to_plan_or_front(document: object) -> Plan | Front:
    return to_front(document) if _has(document, "plans") and not _has(document, "score") else to_plan(document)


def _has(document: object, *keys: str) -> bool:
    return isinstance(document, dict) and all(key in document for key in keys)
