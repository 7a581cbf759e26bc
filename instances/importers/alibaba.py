"""Alibaba's 2023 GPU trace ("openb") as one epoch: every node is empty and every pod is pending."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from instances.collector import collector_paused
from instances.decoding import read_file
from instances.errors import Flaw, InputError, from_source, quote
from instances.importers.tables import Row, filled, read_table, table_text, text_or_nothing, whole_number
from instances.instance import Instance
from instances.reading import to_instance

_WHOLE_GPU = 1000


def load(nodes: str | Path, pods: str | Path) -> Instance:
    """Read a node list and a pod list. The pods' times, phases and QoS classes are left out."""
    with collector_paused():
        with from_source(nodes):
            cluster = parse_nodes(read_file(nodes))
        with from_source(pods):
            pod_rows = read_table(table_text(read_file(pods)), POD_COLUMNS, optional=["gpu_spec"])
            work = _validated("jobs", pod_rows, job_of)
        return Instance(nodes=cluster.nodes, jobs=work.jobs)


def parse_nodes(data: bytes) -> Instance:
    return _validated("nodes", read_table(table_text(data), _NODE_COLUMNS), _node)


def _count(cell: str) -> int:
    return whole_number(cell) if text_or_nothing(cell) else 0


_AMOUNTS = {"cpu_milli": whole_number, "memory_mib": whole_number}
_NODE_COLUMNS: Mapping[str, Callable[[str], Any]] = {
    "sn": filled,
    **_AMOUNTS,
    "gpu": whole_number,
    "model": text_or_nothing,
}
POD_COLUMNS: Mapping[str, Callable[[str], Any]] = {
    "name": filled,
    **_AMOUNTS,
    "num_gpu": whole_number,
    "gpu_milli": _count,
    "gpu_spec": text_or_nothing,
}


def _node(cells: Mapping[str, Any]) -> dict[str, Any]:
    return {"name": cells["sn"], **_amounts(cells), "gpus": cells["gpu"], "gpu_type": cells["model"] or None}


def job_of(cells: Mapping[str, Any]) -> dict[str, Any]:
    devices, share = cells["num_gpu"], cells["gpu_milli"]
    if devices == 1 and not 0 < share <= _WHOLE_GPU:
        raise ValueError(f"gpu_milli: must be from 1 to {_WHOLE_GPU} when num_gpu is 1, not {share}")
    if devices != 1 and share not in (0, _WHOLE_GPU if devices else 0):
        raise ValueError(f"gpu_milli: a share of {share} needs num_gpu to be 1, not {devices}")
    types = sorted({name.strip() for name in cells["gpu_spec"].split("|")} - {""})
    if types and not devices:
        raise ValueError(f"gpu_spec: is {quote(cells['gpu_spec'])}, but num_gpu is 0")
    gpus = share / _WHOLE_GPU if devices == 1 else devices
    return {"name": cells["name"], **_amounts(cells), "gpus": gpus, "gpu_types": types}


def _amounts(cells: Mapping[str, Any]) -> dict[str, str]:
    return {"cpu": f"{cells['cpu_milli']}m", "memory": f"{cells['memory_mib']}Mi"}


def _validated(section: str, rows: Sequence[Row], convert: Callable[[Mapping[str, Any]], dict[str, Any]]) -> Instance:
    """An instance with this one section. Its faults are told by line, since the user never sees the entries."""
    entries, flaws = [], []
    first_lines: dict[str, int] = {}
    for row in rows:
        try:
            entries.append(entry := convert(row.cells))
            if (first := first_lines.setdefault(entry["name"], row.line)) != row.line:
                raise ValueError(f"duplicate name: line {first} also has {quote(entry['name'])}")
        except ValueError as error:
            flaws.append(Flaw(f"line {row.line}", str(error)))
    if flaws:
        raise InputError(flaws)
    try:
        return to_instance({section: entries})
    except InputError as error:
        raise InputError(_by_line(flaw, rows) for flaw in error.flaws) from None


def _by_line(flaw: Flaw, rows: Sequence[Row]) -> Flaw:
    if len(flaw.path) < 3:
        return flaw
    return Flaw(f"line {rows[int(flaw.path[1])].line}: {flaw.path[2]}", flaw.cause)
