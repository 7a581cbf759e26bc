"""A plan in terms of pods: which are to be bound where, and which must first give way."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from instances.importers.kubernetes.objects import Object, node_of
from instances.importers.kubernetes.reading import Reading
from instances.jobs import Job
from instances.plan import Placement, Plan, Replica

MOVED = " (moved)"  # ends the name of the job that stands in for pods which a controller has yet to make again


@dataclass(frozen=True)
class Start:
    """A job that starts, or a gang that is repaired. The new room of a move is a start with no pods."""

    job: Job
    replicas: tuple[Replica, ...]  # all of them, in rank order
    seats: tuple[tuple[Object, Replica], ...]  # the pods that are to be bound
    after: frozenset[str]  # the jobs that must give up room, whether or not they have been told
    launches: frozenset[str]  # its nodes that are not there yet

    @property
    def name(self) -> str:
        return self.job.name


class Leaver(NamedTuple):
    """A running job that the plan evicts, moves or shrinks."""

    job: Job
    pods: tuple[Object, ...]  # those to evict
    keeps: int = 0  # replicas, if it only shrinks
    moves: bool = False


def stand_in(job: Job) -> Job:
    """The moved job, as it will come back."""
    return job.model_copy(update={"name": job.name + MOVED, "running": None, "may_preempt": False, "movable": False})


def starts_of(plan: Plan, reading: Reading) -> list[Start]:
    """In the order in which they have a claim to room: repairs, then promises, then by priority."""
    jobs, nodes = reading.instance.jobs_by_name, reading.instance.nodes_by_name
    victims = defaultdict(list)
    for eviction in plan.evictions:
        for name in eviction.for_:
            victims[name].append(eviction.job)

    def start(entry: Placement, job: Job, *after: str) -> Start:
        pairs = zip(reading.pods.get(job.name, ()), entry.replicas, strict=False)
        seats = tuple((pod, replica) for pod, replica in pairs if not node_of(pod))
        launches = frozenset(each.node for each in entry.replicas if nodes[each.node].state == "launchable")
        return Start(
            job, entry.replicas, seats, frozenset((*entry.after, *victims.get(job.name, ()), *after)), launches
        )

    repairs = [start(entry, jobs[entry.job]) for entry in plan.resizes]
    placed = [start(entry, jobs[entry.job]) for entry in plan.placements]
    placed.sort(key=lambda each: (not each.job.promised, -each.job.priority))
    moved = [start(entry, stand_in(jobs[entry.job]), entry.job) for entry in plan.moves]
    return [*(each for each in repairs if each.seats), *placed, *moved]


def leavers_of(plan: Plan, reading: Reading) -> Mapping[str, Leaver]:
    def leaver(name: str, keeps: int = 0, moves: bool = False) -> Leaver:
        pods = tuple(pod for pod in reading.pods[name][keeps:] if node_of(pod))
        return Leaver(reading.instance.jobs_by_name[name], pods, keeps, moves)

    found = [
        *(leaver(entry.job) for entry in plan.evictions),
        *(leaver(entry.job, moves=True) for entry in plan.moves),
        *(leaver(entry.job, keeps=len(entry.replicas)) for entry in plan.resizes),
    ]
    return {each.job.name: each for each in found if each.pods}
