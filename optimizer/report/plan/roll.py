"""What becomes of every job, and why."""

from collections.abc import Iterator, Mapping
from typing import Any

from formulations.standing import Standing
from instances.plan import Plan
from optimizer.report import changes
from optimizer.report.jobs import Replicas, asks, held, where
from optimizer.report.words import duration, some


def roll(standing: Standing, plan: Plan, numbers: Mapping[str, int]) -> dict[str, Any]:
    """A row for each job: name, fate, what it asks, priority, its nodes after and before, why, and the reason's code.

    Nodes are given by their `numbers`, one for each replica, and texts by their index in `words`.
    """
    words: dict[str, int] = {}

    def said(text: str) -> int:
        return words.setdefault(text, len(words))

    def nodes(replicas: Replicas) -> list[int]:
        return [numbers[replica.node] for replica in replicas if replica]

    told = {job: (fate, why) for job, fate, why in _told(standing, plan)}
    listed = {each.job: each.replicas for each in (*plan.placements, *plan.moves, *plan.resizes)}
    codes = {each.job: each.reason.code for each in (*plan.waiting, *plan.unrepaired)}
    rows = []
    for job in standing.instance.jobs:
        fate, why = told.get(job.name) or ("exiting" if job.running and job.running.exiting else "running", "")
        after, before = (held(job), ()) if fate in ("running", "unrepaired") else (listed.get(job.name, ()), held(job))
        wants, code = asks(job, len(after or before)), codes.get(job.name, "")
        rows.append(
            (job.name, said(fate), said(wants), job.priority, nodes(after), nodes(before), said(why), said(code))
        )
    return {"rows": rows, "words": list(words)}


def _told(standing: Standing, plan: Plan) -> Iterator[tuple[str, str, str]]:
    """Each job that the plan names, its fate, and a sentence on it."""
    jobs, successors, released = standing.jobs, changes.successors_of(plan), set(plan.releases)
    reserved = {
        each.job: f" Room is reserved for it on {where(each.replicas)}, free in {duration(each.starts_in)}."
        for each in plan.reservations
    }
    for fate, entries in (("waiting", plan.waiting), ("unrepaired", plan.unrepaired)):
        for entry in entries:
            yield entry.job, fate, entry.reason.message + reserved.get(entry.job, "")
    for start in plan.placements:
        yield start.job, "placed", f"It starts once it has the room of {some(start.after)}." if start.after else ""
    for eviction in plan.evictions:
        lost = changes.unsaved(jobs[eviction.job])
        yield eviction.job, "evicted", f"It {changes.why_evicted(eviction)}{_losing(lost)}."
    for move in plan.moves:
        why = changes.why_moved(standing, jobs[move.job], successors[move.job], released)
        yield move.job, "moved", f"It {why}{_losing(changes.unsaved(jobs[move.job]))}."
    for resize in plan.resizes:
        _, sizes, _, why = changes.resize_row(jobs[resize.job], resize, successors[resize.job])
        yield resize.job, "resized", f"It {why}: {sizes} replicas."


def _losing(seconds: float) -> str:
    return f", and loses {duration(seconds)} of work" if seconds else ""
