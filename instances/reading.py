"""Instances, plans and fronts from files, bytes or plain data. Whatever is wrong with them is an `InputError`."""

from pathlib import Path

from instances.bulk import in_bulk
from instances.cluster import Node
from instances.collector import collector_paused
from instances.columns import Columns
from instances.decoding import decode, read_file
from instances.errors import InputError, from_source
from instances.front import Front
from instances.instance import InBulk, Instance
from instances.jobs import Job
from instances.plan import Plan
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
    """Read an instance from a JSON or YAML file, gzipped or not."""
    with from_source(path):
        return parse(read_file(path))


def load_plan(path: str | Path) -> Plan:
    with from_source(path):
        return parse_plan(read_file(path))


def load_front(path: str | Path) -> Front:
    with from_source(path):
        return parse_front(read_file(path))


def parse(data: bytes) -> Instance:
    with collector_paused():
        return to_instance(decode(data))


def parse_plan(data: bytes) -> Plan:
    with collector_paused():
        return to_plan(decode(data))


def parse_front(data: bytes) -> Front:
    with collector_paused():
        return to_front(decode(data))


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
