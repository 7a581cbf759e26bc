"""Smaller requests: the most that fits beside the plan, before it, and on the empty cluster."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from formulations.standing import Role, Standing
from instances.errors import quote
from instances.jobs import Demand, Job
from optimizer.explain.explanation import Change
from optimizer.explain.reasons.needs import Need, Part
from optimizer.explain.reasons.never import SIZES
from optimizer.explain.reasons.room import Room
from optimizer.explain.remedies.edits import Ladder, Step, step
from optimizer.explain.words import amount_of, counted, joined

_MEBIBYTE = 2**20


class AskingLess:
    """For one role of a pending job, or for the job itself if it has none."""

    def __init__(self, standing: Standing, job: Job, demand: Demand, need: Need, part: Part, rooms: list[Room]) -> None:
        self._standing, self._job, self._demand, self._rooms = standing, job, demand, rooms
        self._path = ("jobs", job.name, *(("roles", demand.name) if job.roles else ()))
        self._whose = f" for role {quote(demand.name)}" if job.roles else ""
        kinds = [kind for kind in need.layout.kinds if standing.refusal(job, part.role, kind) in (None, *SIZES)]
        self._part = replace(part, node_cap=need.layout.cap_of(tuple(kinds)))
        self._need = replace(need, parts=[self._part])

    def ladders(self, quota_short: float) -> Iterator[Ladder]:
        """`quota_short` is the GPUs by which the job passes its queue's maximum."""
        demand, part = self._demand, self._part
        for resource in [*(["gpus"] if demand.gpus else []), *part.role.demand]:
            amounts = {self._most(resource, room) for room in self._rooms}
            if resource == "gpus" and quota_short:
                within = round(demand.gpus - quota_short / part.replicas, 3)
                amounts.add(int(within) if within >= 1 else within)
            yield self._ladder(resource, amounts)
        yield self._ladder("gpu_memory", self._gpu_memories())
        yield list(self._to_the_nearest())
        yield list(self._fewer_replicas(quota_short))

    def _ladder(self, resource: str, amounts: set[float]) -> Ladder:
        less = [amount for amount in sorted(amounts, reverse=True) if 0 < amount < self._asked(resource)]
        return [self._asking({resource: amount}) for amount in less]

    def _asked(self, resource: str) -> float:
        demand = self._demand
        return demand.resources[resource] if resource in demand.resources else getattr(demand, resource)

    def _asking(self, amounts: dict[str, float]) -> Step:
        changes: list[Change] = []
        words = []
        for resource, amount in amounts.items():
            field = ("resources", resource) if resource in self._demand.resources else (resource,)
            changes += step("", (*self._path, *field), self._asked(resource), amount).changes
            words.append(f"{amount_of(resource, amount)} instead of {amount_of(resource, self._asked(resource))}")
        each = " per replica" if self._part.replicas > 1 else ""
        return Step(f"Ask for {joined(words)}{each}{self._whose}.", tuple(changes))

    def _most(self, resource: str, room: Room) -> float:
        """0 if even the least doesn't fit."""
        asked = self._asked(resource)
        thousandths = 1
        if resource == "gpus" and asked > 1:
            thousandths = 1000
        elif resource == "memory" and asked > _MEBIBYTE:
            thousandths = 1000 * _MEBIBYTE
        amounts = range(thousandths, min(round(asked * 1000), 2**62) + 1, thousandths)
        fitting = bisect_left(amounts, True, key=partial(self._too_much, resource, room))
        return _tidy(fitting * thousandths / 1000)

    def _too_much(self, resource: str, room: Room, thousandths: int) -> bool:
        role = _with_gpus(self._part.role, thousandths / 1000) if resource == "gpus" else self._part.role
        if resource != "gpus":
            role = replace(role, demand={**role.demand, resource: thousandths})
        return not replace(self._need, parts=[replace(self._part, role=role)]).fits(room)

    def _gpu_memories(self) -> set[float]:
        if not self._demand.gpu_memory:
            return set()
        found = set()
        for name in self._part.role.accepted_types:
            devices = self._need.layout.devices_of(name)
            if (memory := self._standing.gpu_types[name].memory) and devices.any():
                free = 1 - self._rooms[0].fill[devices].min() if self._part.role.shares else 1
                found |= {memory, int(memory * free // _MEBIBYTE) * _MEBIBYTE}
        return found

    def _to_the_nearest(self) -> Iterator[Step]:
        """Less of several things at once, where no one of them is enough."""
        nodes = self._part.node_cap > 0
        for room in self._rooms[::-1] if nodes.any() else ():
            _, short, _ = room.nearest(self._part.role, nodes)
            amounts = {name: _tidy(round(self._asked(name) - lack, 3)) for name, lack in short.items()}
            if len(amounts) > 1 and min(amounts.values()) > 0:
                yield self._asking(amounts)

    def _fewer_replicas(self, quota_short: float) -> Iterator[Step]:
        job, part = self._job, self._part
        sizes = {self._need.most(part, part.seats(room)) for room in self._rooms} | {part.replicas - 1, 1}
        if quota_short and part.role.gpus_asked:
            sizes.add(int(part.replicas - quota_short / part.role.gpus_asked + 1e-9))
        for size in sorted((size for size in sizes if 0 < size < part.replicas), reverse=True):
            words = f"{counted(size, 'replica')} instead of {part.replicas:,}{self._whose}"
            if job.elastic:
                yield step(f"Let it start with {words}.", (*self._path, "elastic", "min"), job.elastic.min, size)
            else:
                yield step(f"Ask for {words}.", (*self._path, "replicas"), part.replicas, size)


def _with_gpus(role: Role, gpus: float) -> Role:
    """GPU memory aside."""
    return replace(role, shares=gpus < 1, take=dict.fromkeys(role.take, gpus))


def _tidy(amount: float) -> float:
    return int(amount) if amount == int(amount) else amount
