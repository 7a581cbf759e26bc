"""Another scheduler's decisions as a plan for an instance, so that the checker can value them beside Berth's."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from formulations.checker import Figures, InvalidPlanError, evaluate
from formulations.standing import standing
from instances.devices import SHARE_TOLERANCE, gpus_taken, held_replicas
from instances.errors import Flaw, counted, quote
from instances.importers.kubernetes.objects import key_of
from instances.importers.kubernetes.pods import UNTOUCHABLE
from instances.importers.kubernetes.reading import Reading
from instances.instance import Instance
from instances.jobs import Demand, Job, Running
from instances.plan import Decisions, Placement, Replica
from optimizer.explain.words import number

LEVEL = 1e-6  # Smaller differences, as a share of the score, count as none.
MAX_ROUNDS = 8  # of setting forbidden jobs aside; the checker lists only so many faults at once

Nodes = Mapping[str, str | None]  # by pod key; None for a pod left waiting
Verdict = Literal["better", "equal", "worse"]


class Aside(NamedTuple):
    """Why a decision takes no part in the comparison."""

    outcome: Literal["forbidden", "not_compared"]
    cause: str


class Contest(NamedTuple):
    instance: Instance  # only the jobs decided on are pending in it, and no running job may be touched
    theirs: Decisions
    figures: Figures  # of theirs
    aside: dict[str, Aside]  # by pod key


def contest(reading: Reading, decided: Nodes) -> Contest:
    """Raises `InvalidPlanError` only for a fault that can be laid at no job's door."""
    keys = {name: [key_of(pod) for pod in pods] for name, pods in reading.pods.items()}
    chosen: dict[str, list[str] | None] = {}  # by job: the node of each replica
    aside = dict(_unread(reading, decided, keys))
    for job in reading.instance.jobs:
        if not decided.keys().isdisjoint(keys.get(job.name, ())):
            choice = _choice(reading.instance, job, keys[job.name], decided)
            if isinstance(choice, Aside):
                aside |= {key: choice for key in keys[job.name] if key in decided}
            else:
                chosen[job.name] = choice
    for _ in range(MAX_ROUNDS):
        instance = _narrowed(reading.instance, chosen)
        theirs = _decisions(instance, {name: nodes for name, nodes in chosen.items() if nodes})
        try:
            return Contest(instance, theirs, evaluate(instance, theirs), aside)
        except InvalidPlanError as error:
            faults = error.faults
        for name, cause in dict(_blamed(instance, theirs, faults[::-1])).items():
            aside |= {key: Aside("forbidden", cause) for key in keys[name] if key in decided}
            del chosen[name]
    raise InvalidPlanError(faults)


def verdict(instance: Instance, ours: Figures, theirs: Figures) -> tuple[Verdict, str]:
    """Of Berth's plan, by the first goal that differs, and by how much."""
    tiers = [f"{tier.objective} at priority {tier.rank.priority}" for tier in standing(instance).tiers()]
    for name, one, other in zip(["excess over the limits", *tiers, "score"], ours.goals, theirs.goals, strict=True):
        if abs(one - other) > (LEVEL * max(1, abs(other)) if name == "score" else 0):
            return "better" if one < other else "worse", f"{name} is {number(one)} against {number(other)}"
    return "equal", f"both score {number(ours.score)}"


def _unread(reading: Reading, decided: Nodes, keys: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, Aside]]:
    for key in decided.keys() - {key for members in keys.values() for key in members}:
        if reason := reading.refused.get(key):
            outcome: Literal["forbidden", "not_compared"] = "forbidden" if decided[key] else "not_compared"
            yield key, Aside(outcome, f"Berth would hold it back as {reason.code}: {reason.message}")
        else:
            yield key, Aside("not_compared", "Berth does not see it as pending")


def _choice(instance: Instance, job: Job, keys: Sequence[str], decided: Nodes) -> list[str] | Aside | None:
    held = job.running.replicas if job.running else (None,) * len(keys)
    unbound = [key for key, replica in zip(keys, held, strict=False) if replica is None]
    bound = {key: node for key in unbound if (node := decided.get(key))}
    if not bound:
        return None
    if len(bound) < len(unbound):
        if any(key in decided and key not in bound for key in unbound):
            return Aside("forbidden", f"it leaves a gang with {len(unbound) - len(bound)} of {len(keys)} pods waiting")
        return Aside("not_compared", "the rest of its gang was not decided with it")
    if (not job.running and len(keys) not in standing(instance).shapes[job.name].sizes) or len(keys) != len(held):
        return Aside("not_compared", "some of its gang's pods do not exist yet")
    for key, demand in zip(keys, job.demands_by_rank(len(keys)), strict=True):
        if key in bound and (cause := _cannot_hold(instance, bound[key], demand)):
            return Aside("forbidden", cause)
    return [replica.node if replica else bound[key] for key, replica in zip(keys, held, strict=True)]


def _cannot_hold(instance: Instance, name: str, demand: Demand) -> str | None:
    if (node := instance.nodes_by_name.get(name)) is None or node.state == "launchable":
        return f"Berth knows of no usable node {quote(name)}"
    if demand.uses_gpus and node.gpus < max(demand.gpus, 1):
        return f"node {quote(name)} has {counted(node.gpus, 'GPU')}"
    return None


def _narrowed(instance: Instance, chosen: Mapping[str, object]) -> Instance:
    """Berth gets no power that a bind does not give: it may not evict, move, launch, or count on room to come."""
    jobs = [
        _pinned(job, job.running, job.name in chosen) if job.running else job.model_copy(update={"promised": None})
        for job in instance.jobs
        if job.running or job.name in chosen
    ]
    nodes = [node for node in instance.nodes if node.state != "launchable"]
    policy = instance.policy_in_force.model_copy(update={"reservations": False})
    return instance.model_copy(update={"jobs": jobs, "nodes": nodes, "policy": policy})


def _pinned(job: Job, running: Running, contested: bool) -> Job:
    if not (job.preemptible or job.movable or job.value or job.elastic or job.damaged or running.exiting):
        return job
    held = [(demand, replica) for demand, replica in held_replicas(job) if replica or contested]
    counts = {role.name: sum(demand is role for demand, _ in held) for role in job.roles}
    roles = tuple(role.model_copy(update={"replicas": counts[role.name]}) for role in job.roles if counts[role.name])
    running = running.model_copy(update={"exiting": False, "replicas": tuple(replica for _, replica in held)})
    fixed: dict[str, object] = {**UNTOUCHABLE, "elastic": None}
    if not any(demand.uses_gpus for demand, _ in held) and job.uses_gpus:
        fixed |= {"runtime": None, "runtime_upper": None, "gpu_types": ()}
    return job.model_copy(update={**fixed, "running": running, "roles": roles, "replicas": len(held)})


def _decisions(instance: Instance, chosen: Mapping[str, Sequence[str]]) -> Decisions:
    cards = _Cards(instance)
    entries: tuple[list[Placement], list[Placement]] = [], []
    for name, nodes in chosen.items():
        job = instance.jobs_by_name[name]
        held = job.running.replicas if job.running else (None,) * len(nodes)
        replicas = tuple(
            Replica(
                node=node, gpus=was.gpus if was else cards.take(demand, node), role=demand.name if job.roles else None
            )
            for node, demand, was in zip(nodes, job.demands_by_rank(len(nodes)), held, strict=True)
        )
        entries[job.running is not None].append(Placement(job=name, replicas=replicas))
    return Decisions(placements=tuple(entries[0]), resizes=tuple(entries[1]))


class _Cards:
    """A bind names no device, so each replica is given the fullest ones that have room for it."""

    def __init__(self, instance: Instance) -> None:
        self._instance, self._fills = instance, defaultdict[tuple[str, int], float](float)
        for seat in standing(instance).running_seats:
            for device in seat.devices:
                self._fills[seat.node, device] += min(seat.take, 1)

    def take(self, demand: Demand, name: str) -> tuple[int, ...]:
        node = self._instance.nodes_by_name[name]
        taken = gpus_taken(demand, self._instance.gpu_types.get(node.gpu_type or ""))
        most = 1 + SHARE_TOLERANCE - min(taken, 1)
        order = sorted(range(node.gpus), key=lambda d: (self._fills[name, d] > most, -self._fills[name, d]))
        for device in (devices := sorted(order[: math.ceil(taken)])):
            self._fills[name, device] += min(taken, 1)
        return tuple(devices)


def _blamed(instance: Instance, theirs: Decisions, faults: Sequence[Flaw]) -> Iterator[tuple[str, str]]:
    for fault in faults:
        match fault.path:
            case ("placements" | "resizes" as field, int(index), *_):
                yield getattr(theirs, str(field))[index].job, fault.cause
            case _:
                for entry in (*theirs.placements, *theirs.resizes):
                    if fault.place == f"queue {quote(instance.jobs_by_name[entry.job].queue)}":
                        yield entry.job, str(fault)
