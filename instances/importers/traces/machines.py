"""The cluster for a trace: an instance, a table of nodes, Philly's machine list or Alibaba's node list."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from instances.decoding import is_table, read_file
from instances.errors import InputError, from_source, printable, quote
from instances.importers import alibaba
from instances.importers.tables import Row, headings, read_table, table_text, whole_number
from instances.importers.traces import cells
from instances.importers.traces.trace import Entry, Trace
from instances.instance import Instance
from instances.reading import parse_file, to_instance

_LISTS_BESIDE = {
    "philly": ("cluster_machine_list", "cluster_machine_list.csv"),
    "alibaba": ("openb_node_list_all_node.csv", "openb_node_list_gpu_node.csv"),
}
_ALIBABA = ("sn", "cpu_milli", "memory_mib")
_PHILLY: Mapping[str, Callable[[str], Any]] = {
    "machineid": cells.name,
    "number_of_gpus": cells.count,
    "single_gpu_mem": lambda cell: whole_number(cell.rstrip("GiBgb ")),
}


def read_cluster(path: str | Path, data: bytes | None = None) -> Instance:
    """`data` is the file's content, if it has been read already."""
    data = read_file(path) if data is None else data
    with from_source(path):
        header = {*headings(text := table_text(data), [*_PHILLY, *_ALIBABA])}
        if len(header & {*_PHILLY}) > 1:
            return _philly_machines(text)
        if len(header & {*_ALIBABA}) > 1:
            return alibaba.parse_nodes(data)
        try:
            return parse_file(data, path)
        except InputError as error:
            if not is_table(path) or any(flaw.path for flaw in error.flaws):
                raise
    from instances.importers.worksheets.joining import Table, joined  # which reads cells as traces do

    return joined({}, Path(), [Table("nodes", str(path), data)])


def with_list_beside(trace: Trace, path: Path) -> Trace:
    """Philly and Alibaba publish their machines in a file of their own."""
    for name in _LISTS_BESIDE.get(trace.format, ()):
        if (beside := path.parent / name).is_file():
            setting = read_cluster(beside).to_document()
            return replace(trace, nodes=setting.pop("nodes", ()), setting=setting)
    return trace


def advice_on_cluster(format: str) -> str:
    beside = f", or put {printable(_LISTS_BESIDE[format][0])} beside the trace" if format in _LISTS_BESIDE else ""
    return f"give one with --cluster FILE (an instance with `nodes`){beside}"


def _philly_machines(text: str) -> Instance:
    """The list tells its GPUs apart by their memory alone."""
    nodes: dict[str, Entry] = {}
    types: dict[str, Entry] = {}

    def take(row: Row) -> None:
        name, gpus, gigabytes = row.cells.values()
        if name in nodes:
            raise ValueError(f"duplicate name {quote(name)}")
        types[kind := f"gpu-{gigabytes}GB"] = {"memory": f"{gigabytes}Gi"}
        nodes[name] = {"name": name, "gpus": gpus, "gpu_type": kind if gpus else None}

    read_table(text, _PHILLY, on_row=take)
    return to_instance({"gpu_types": types, "nodes": list(nodes.values())})
