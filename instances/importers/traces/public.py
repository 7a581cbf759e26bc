"""The published traces of Microsoft (Philly), SenseTime (Helios) and Alibaba."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from instances.errors import InputError
from instances.importers import alibaba
from instances.importers.tables import Row, headings, number, or_none, read_table, text_or_nothing
from instances.importers.traces import cells
from instances.importers.traces.trace import Entry, Gathering, Trace

_Columns = dict[str, Callable[[str], Any]]

_POOLS = re.compile(r"#.*pool sizes \(nodes, (\d{1,3}) GPU/node\):(.*)")
_ALIBABA_TIMES = ("creation_time", "deletion_time", "scheduled_time")


def read_philly(text: str) -> Trace:
    """Its jobs have no names, so they are numbered in the file's order."""
    found = Gathering("philly")

    def take(row: Row) -> None:
        arrives, ran, gpus, tenant = row.cells.values()
        job = {"name": f"job-{len(found.jobs)}", "arrives": arrives, "true_runtime": ran, "gpus": gpus, "queue": tenant}
        found.add(job, row.line)

    columns: _Columns = {"timestamp": cells.moment, "duration": cells.length, "num_gpus": cells.count}
    read_table(text, {**columns, "cluster": cells.name_or_nothing}, on_row=take)
    return found.trace()


def read_helios(text: str) -> Trace:
    """`walltime_limit_s` is a copy of the duration: as a stated run time it would tell the scheduler the future."""
    found = Gathering("helios")

    def take(row: Row) -> None:
        name, user, tenant, microseconds, gpus, nodes, ran = row.cells.values()
        job = {"name": name, "arrives": microseconds / 1e6, "true_runtime": ran, "user": user, "queue": tenant}
        found.add(job | cells.spread_over(nodes, gpus), row.line)

    names: _Columns = {"job_id": cells.name, "user": cells.name_or_nothing, "tenant": cells.name_or_nothing}
    figures: _Columns = {
        "submit_time": number,
        "num_chips": cells.count,
        "num_nodes": cells.count,
        "duration_s": cells.length,
    }
    read_table(text, {**names, **figures}, on_row=take)
    return replace(found.trace(), nodes=_helios_nodes(text))


def _helios_nodes(text: str) -> list[Entry]:
    """From the comment above the header, if it is there."""
    if not (pools := _POOLS.search(text[:10_000])):
        return []
    sizes = re.findall(r"(\w+)=(\d{1,5})", pools[2])
    return [{"name": tenant, "count": int(count), "gpus": int(pools[1]), "gpu_type": "gpu"} for tenant, count in sizes]


def read_alibaba(text: str) -> Trace:
    if not {*_ALIBABA_TIMES} & {*headings(text, alibaba.POD_COLUMNS)}:
        raise InputError("is a pod list with no times, so it can't be replayed; `berth import alibaba` reads it")
    found = Gathering("alibaba")
    deletions_of_running: list[float] = []

    def take(row: Row) -> None:
        created, deleted, scheduled = (row.cells[column] for column in _ALIBABA_TIMES)
        job = alibaba.job_of(row.cells) | {"arrives": created, "queue": row.cells["qos"]}
        if scheduled is None or deleted is None:
            never = "scheduled" if scheduled is None else "deleted"
            return found.skip(f"the pod was never {never}, so its run time is unknown", row.line)
        if deleted < scheduled:
            raise ValueError("deletion_time is before scheduled_time")
        if row.cells["pod_phase"] == "Running":
            deletions_of_running.append(deleted)
        return found.add(job | {"true_runtime": deleted - scheduled}, row.line)

    times: _Columns = {
        "creation_time": cells.length,
        "deletion_time": or_none(cells.length),
        "scheduled_time": or_none(cells.length),
    }
    columns: _Columns = {**alibaba.POD_COLUMNS, **times, "qos": cells.name_or_nothing, "pod_phase": text_or_nothing}
    rows = read_table(text, columns, ["gpu_spec", "qos", "pod_phase"], take)
    for _ in range(deletions_of_running.count(max((row.cells["deletion_time"] or 0 for row in rows), default=0))):
        found.remark("Ended {} where the trace ends, though still running")
    return found.trace()
