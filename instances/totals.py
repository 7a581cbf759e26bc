"""Whether an instance, with its `count`s spelled out, stays within the limits. Nothing is spelled out to find out."""

from collections.abc import Iterator, Mapping, Sequence
from operator import mul

from instances.cluster import Node
from instances.columns import Columns
from instances.errors import Flaw, InputError
from instances.jobs import Job
from instances.limits import MAX_BYTES, MAX_DEVICES, MAX_JOBS, MAX_NODES, MAX_REPLICAS, MAX_TIER

_HOUR = 3600


def refuse_long_lists(document: Mapping[str, object]) -> None:
    """Before their entries are looked at."""
    for section, limit in (("nodes", MAX_NODES), ("jobs", MAX_JOBS)):
        if isinstance(entries := document.get(section), list) and len(entries) > limit:
            raise InputError([Flaw(section, f"has {len(entries):,} entries, over the limit of {limit:,}")])


def excesses(nodes: Columns[Node], jobs: Columns[Job]) -> Iterator[Flaw]:
    job_counts, sizes = _counts(jobs), _largest_sizes(jobs)
    replicas = list(map(mul, job_counts, sizes))
    totals = [
        *nodes.kept("totals", lambda: _node_totals(nodes)),
        ("jobs", "jobs", job_counts, MAX_JOBS),
        ("jobs", "replicas", replicas, MAX_REPLICAS),
        ("jobs", "bytes", _bytes_spelled_out(jobs), MAX_BYTES),
        ("jobs", "weight × (1 + hours lost if evicted)", _tier_parts(jobs, job_counts, replicas), MAX_TIER),
    ]
    reported = set()
    for section, unit, parts, limit in totals:
        if (total := sum(parts)) > limit and section not in reported:
            reported.add(section)
            largest = parts.index(max(parts))
            share = f"{section}[{largest}] alone has {parts[largest]:,.0f}"
            yield Flaw.at((section,), f"the total of {unit} is {total:,.0f}, over the limit of {limit:,}; {share}")


def _node_totals(nodes: Columns[Node]) -> list[tuple[str, str, Sequence[float], int]]:
    counts = _counts(nodes)
    return [
        ("nodes", "nodes", counts, MAX_NODES),
        ("nodes", "GPUs", list(map(mul, counts, nodes.column("gpus"))), MAX_DEVICES),
        ("nodes", "bytes", _bytes_spelled_out(nodes), MAX_BYTES),
    ]


def _counts(entries: Columns[Node] | Columns[Job]) -> list[int]:
    if "count" not in entries.given:
        return [1] * len(entries.rows)
    return [1 if count is None else count for count in entries.column("count")]


def _largest_sizes(jobs: Columns[Job]) -> list[int]:
    sizes = list(jobs.column("replicas")) if "replicas" in jobs.given else [1] * len(jobs.rows)
    for index, job in (*jobs.having("roles"), *jobs.having("elastic")):
        sizes[index] = max(sum(role.replicas for role in job.roles), job.elastic.max if job.elastic else 0)
    return sizes


def _bytes_spelled_out(entries: Columns[Node] | Columns[Job]) -> list[int]:
    sizes = [0] * len(entries.rows) if "count" in entries.given else []
    for index, entry in entries.having("count"):
        sizes[index] = (entry.count or 0) * len(entry.model_dump_json(exclude_unset=True))
    return sizes


def _tier_parts(jobs: Columns[Job], counts: Sequence[int], replicas: Sequence[int]) -> list[float]:
    """At least what each entry can add to a tier."""
    parts = list(map(mul, replicas, jobs.column("gpus")))
    for index, job in jobs.having("roles"):
        parts[index] = replicas[index] * max(role.gpus for role in job.roles)
    for index, job in jobs.having("weight"):
        parts[index] = counts[index] * (job.weight or 0)
    if "running" not in jobs.given:
        return parts
    return [
        (part + 1) * (1 + (running.since_checkpoint + restart) / _HOUR) if running else part
        for part, running, restart in zip(parts, jobs.column("running"), jobs.column("restart_time"), strict=True)
    ]
