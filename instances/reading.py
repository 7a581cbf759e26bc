"""Instances and plans from files, bytes or plain data."""

import gzip
import json
from pathlib import Path
from typing import Any

import yaml

from instances.collector import collector_paused
from instances.instance import Instance
from instances.plan import Plan


def load(path: str | Path) -> Instance:
    return parse(Path(path).read_bytes())


def parse(data: bytes) -> Instance:
    with collector_paused():
        return to_instance(decode(data))


def load_plan(path: str | Path) -> Plan:
    return to_plan(decode(Path(path).read_bytes()))


def to_instance(document: object) -> Instance:
    return Instance.model_validate(document)


def to_plan(document: object) -> Plan:
    return Plan.model_validate(document)


def decode(data: bytes) -> Any:
    data = gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data
    try:
        return json.loads(data)
    except ValueError:
        return yaml.safe_load(data)
