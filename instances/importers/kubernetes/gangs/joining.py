"""Several pods' jobs as one. Where they differ in what only a whole job can say, the stricter wins."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from instances.errors import quote
from instances.fields import FOREVER
from instances.importers.kubernetes.gangs import topology
from instances.importers.kubernetes.gangs.conventions import Terms, task_of
from instances.importers.kubernetes.gangs.seats import Seat
from instances.importers.kubernetes.objects import PRIORITY_CLASS, Object, Objects
from instances.importers.kubernetes.reading import Fields, UnmodelledError
from instances.importers.kubernetes.settings import Settings
from instances.jobs import Demand, Job, Role, Running

_PER_REPLICA = tuple(name for name in Demand.model_fields if name not in ("name", "replicas", "within"))
_NOTHING_PER_REPLICA = {name: Demand.model_fields[name].default for name in _PER_REPLICA}
_ROLE_NAME_LENGTH = 63


def on_terms(seats: list[Seat], terms: Terms, objects: Objects, settings: Settings) -> list[Seat]:
    """With what the PodGroup says for all its pods."""
    fields: Fields = {"queue": terms.queue} if terms.queue in settings.queues else {}
    if not terms.preemptible:
        fields |= {"preemptible": False, "movable": False}
    ranked = dict(fields)
    if found := objects[PRIORITY_CLASS].get(terms.priority_class or ""):
        ranked["priority"] = found.get("value") or 0
        if found.get("preemptionPolicy") == "Never":
            ranked["may_preempt"] = False
    return [Seat(pod, job.model_copy(update=ranked)) for pod, job in seats] if ranked else seats


def joined(name: str, seats: Sequence[Seat], terms: Terms, levels: Sequence[str]) -> tuple[Job, tuple[Object, ...]]:
    """The job, and its pods in the order of its ranks."""
    kinds: dict[Hashable, list[Seat]] = defaultdict(list)
    for seat in seats:
        kinds[_likeness(seat)].append(seat)
    roles = list(kinds.values())
    within, role_withins = topology.required(roles, terms, levels)
    ranked = [seat for role in roles for seat in role]
    jobs = [seat.job for seat in ranked]
    fields = {"name": name, "replicas": len(jobs), "within": within, "running": _running(jobs)}
    fields |= _standing(jobs) | _work(jobs)
    if len(roles) > 1:
        fields |= _NOTHING_PER_REPLICA | {"roles": tuple(map(_role, _role_names(roles), roles, role_withins))}
    fields |= topology.preferred(name, ranked, terms)
    return jobs[0].model_copy(update=fields), tuple(seat.pod for seat in ranked)


def _likeness(seat: Seat) -> Hashable:
    job = seat.job
    amounts = job.cpu, job.memory, job.gpus, job.gpu_memory, frozenset(job.resources.items())
    places = frozenset(job.node_selector.items()), job.node_affinity, job.tolerations
    return amounts, places, topology.pod_set_of(seat.pod)


def _role_names(roles: Sequence[Sequence[Seat]]) -> list[str]:
    tasks = [task_of(role[0].pod) for role in roles]
    tasks = [task[:_ROLE_NAME_LENGTH] if task and task.isprintable() else "role" for task in tasks]
    counts = Counter(tasks)
    return [task if counts[task] == 1 else f"{task}:{index}" for index, task in enumerate(tasks)]


def _role(name: str, seats: Sequence[Seat], within: str | None) -> Role:
    asks = {field: value for field in _PER_REPLICA if (value := getattr(seats[0].job, field))}
    return Role.model_construct(name=name, replicas=len(seats), within=within, **asks)


def _running(jobs: Sequence[Job]) -> Running | None:
    runs = [job.running for job in jobs if job.running]
    if not runs:
        return None
    remaining = [run.remaining for run in runs if run.remaining is not None]
    return Running(
        replicas=tuple(job.running.replicas[0] if job.running else None for job in jobs),
        since_checkpoint=max(run.since_checkpoint for run in runs),
        remaining=max(remaining, default=None),
    )


def _standing(jobs: Sequence[Job]) -> Fields:
    """It evicts only what each of its pods could, and is evicted only by what could evict each."""
    priorities, running = {job.priority for job in jobs}, any(job.running for job in jobs)
    if len(queues := sorted(set(_given(jobs, "queue")))) > 1:
        raise UnmodelledError(f"its pods are in different queues, {quote(queues[0])} and {quote(queues[1])}")
    values = _given(jobs, "value")
    return {
        "priority": max(priorities) if running else min(priorities),
        "may_preempt": all(job.may_preempt for job in jobs) and not (running and len(priorities) > 1),
        "preemptible": all(job.preemptible for job in jobs if job.running or not running),
        "movable": all(job.movable for job in jobs),
        "allow_spot": all(job.allow_spot for job in jobs),
        "queue": queues[0] if queues else None,
        "weight": sum(job.weight or job.gpus for job in jobs) if _given(jobs, "weight") else None,
        "value": sum(values) if len(values) == len(jobs) else None,
        "waited": max(job.waited for job in jobs),
    }


def _work(jobs: Sequence[Job]) -> Fields:
    runtime = _runtime(_given(jobs, "runtime"))
    if len(profiles := sorted(set(_given(jobs, "profile")))) > 1:
        raise UnmodelledError(f"its pods have different profiles, {quote(profiles[0])} and {quote(profiles[1])}")
    images = Counter(_given(jobs, "image"))
    return {
        "gpu_types": _gpu_types(jobs),
        "runtime": runtime,
        "deadline": None if runtime == FOREVER else min(_given(jobs, "deadline"), default=None),
        "sla_weight": max((job.sla_weight for job in jobs if job.deadline is not None), default=1.0),
        "checkpoint_interval": max(_given(jobs, "checkpoint_interval"), default=None),
        "restart_time": max(job.restart_time for job in jobs),
        "traffic": max(_given(jobs, "traffic"), default=None),
        "profile": profiles[0] if profiles else None,
        "datasets": _union(job.datasets for job in jobs),
        "image": max(images, key=images.__getitem__, default=None),
        "prefer": _union(job.prefer for job in jobs),
    }


def _given(jobs: Iterable[Job], field: str) -> list[Any]:
    return [value for job in jobs if (value := getattr(job, field)) is not None]


def _union(lists: Iterable[Iterable[Any]]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(item for items in lists for item in items))


def _gpu_types(jobs: Sequence[Job]) -> tuple[str, ...]:
    lists = {job.gpu_types for job in jobs if job.gpu_types}
    common = tuple(name for name in min(lists, default=()) if all(name in each for each in lists))
    if lists and not common:
        raise UnmodelledError("a gang runs on one type of accelerator, and no type suits all its pods")
    return common


def _runtime(runtimes: Sequence[Any]) -> Any:
    """The longest; type by type if any pod gives it so."""
    if not (maps := [each for each in runtimes if isinstance(each, dict)]):
        return FOREVER if FOREVER in runtimes else max(runtimes, default=None)
    longest = {name: max(each[name] for each in maps) for name in maps[0] if all(name in each for each in maps)}
    if not longest:
        raise UnmodelledError("its pods give run times for no common type of accelerator")
    return longest
