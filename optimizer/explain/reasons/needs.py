"""What a job needs in order to start or be repaired, and whether some room has it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from formulations.problem import NONE, Flags, Floats, Ints
from formulations.standing import Role, Standing, Suitable
from instances.jobs import Job
from optimizer.explain.reasons.layout import PLENTY, Layout
from optimizer.explain.reasons.room import Room, bits

PACKINGS_TRIED = 8  # for a gang of unlike roles: the domains in which a first fit is tried


@dataclass(frozen=True, eq=False)
class Part:
    """Like replicas, and how many of them each node and each device may take, room aside."""

    role: Role
    replicas: int
    node_cap: Floats
    device_cap: Floats | None = None

    def capped(self, nodes: Floats | None = None, devices: Floats | None = None) -> "Part":
        node_cap = self.node_cap if nodes is None else np.minimum(self.node_cap, nodes)
        if devices is not None and self.device_cap is not None:
            devices = np.minimum(self.device_cap, devices)
        return replace(self, node_cap=node_cap, device_cap=self.device_cap if devices is None else devices)

    @cached_property
    def allowed(self) -> int:
        """A bit for each node that may take one."""
        return bits(self.node_cap >= 1)

    def seats(self, room: Room) -> Floats:
        return np.minimum(room.seats(self.role, self.device_cap), self.node_cap)


@dataclass(frozen=True, eq=False)
class Need:
    layout: Layout
    parts: Sequence[Part]
    within: str | None
    alone_in: tuple[str, ...] = ()  # no two of its replicas may share a domain of these keys

    @property
    def replicas(self) -> int:
        return sum(part.replicas for part in self.parts)

    @cached_property
    def nodes(self) -> Flags:
        """Those that some part may use."""
        return anywhere([part.node_cap for part in self.parts])

    @property
    def uses_gpus(self) -> bool:
        return any(part.role.uses_gpus for part in self.parts)

    @property
    def shares(self) -> bool:
        return any(part.role.shares for part in self.parts)

    @property
    def gpu_types(self) -> Flags:
        """Those of the nodes that its GPU replicas may use."""
        caps = sum(part.node_cap for part in self.parts if part.role.uses_gpus)
        return np.bincount(self.layout.gpu_type, caps, len(self.layout.types)) > 0

    def gpus(self, gpu_type: str | None) -> float:
        return sum(part.replicas * part.role.take[gpu_type] for part in self.parts)

    def capped(self, nodes: Floats | None = None, devices: Floats | None = None) -> "Need":
        return replace(self, parts=[part.capped(nodes, devices) for part in self.parts])

    def capped_each(self, caps: Floats) -> "Need":
        return replace(self, parts=[part.capped(cap) for part, cap in zip(self.parts, caps, strict=True)])

    def one_per(self, key: str) -> "Need":
        return replace(self, alone_in=(*self.alone_in, key))

    def off_types(self, gpu_types: Flags) -> "Need":
        cap = allowing(~gpu_types[self.layout.gpu_type])
        return replace(self, parts=[part.capped(cap) if part.role.uses_gpus else part for part in self.parts])

    def seats(self, room: Room) -> list[Floats]:
        return [part.seats(room) for part in self.parts]

    def most(self, part: Part, seats: Floats) -> int:
        """The most replicas of one part that fit together: on one GPU type, and in the domains that they must share."""
        if not (fullest := seats[seats.argmax()] if len(seats) else 0):
            return 0
        if fullest >= part.replicas and (part.replicas == 1 or not self.alone_in):
            return part.replicas
        groups = self._groups(part)
        most = min(np.bincount(groups, seats).max(initial=0), part.replicas)
        for domain in map(self.layout.domains, self.alone_in):
            cells = np.unique(np.stack([groups, domain])[:, (seats > 0) & (domain != NONE)], axis=1)
            outside = np.bincount(groups, seats * (domain == NONE))
            most = min(most, (np.bincount(cells[0], minlength=len(outside)) + outside).max(initial=0))
        return int(most)

    def room_for(self, room: Room) -> list[int]:
        """`most`, for each part."""
        if (most := self._room_for.get(room.serial)) is None:
            most = self._room_for[room.serial] = [self._most_in(room, part) for part in self.parts]
        return most

    def _most_in(self, room: Room, part: Part) -> int:
        if not room.roomy(part.role) & part.allowed:
            return 0
        return 1 if part.replicas == 1 and part.device_cap is None else self.most(part, part.seats(room))

    def fits(self, room: Room) -> bool:
        """True only if it does. Unlike roles are packed by first fit, which may miss a way."""
        if len(self.parts) == 1:
            return self.room_for(room)[0] == self.parts[0].replicas
        return any(self._packs(room, nodes) for nodes in islice(self._candidates(room), PACKINGS_TRIED))

    def may_fit(self, room: Room) -> bool:
        """False only if it doesn't."""
        return self.fits(room) if len(self.parts) == 1 else next(self._candidates(room), None) is not None

    @cached_property
    def _room_for(self) -> dict[int, list[int]]:
        return {}

    def _groups(self, part: Part) -> Ints:
        return self.layout.groups(part.role.uses_gpus, tuple(part.role.domain_keys))

    def _candidates(self, room: Room) -> Iterator[list[Flags]]:
        """Each part's nodes, for each GPU type and domain that has enough in all."""
        if self.room_for(room) != [part.replicas for part in self.parts]:
            return
        layout, domain, seats = self.layout, self.layout.domains(self.within) + 1, self.seats(room)
        on_gpus = [each > 0 for part, each in zip(self.parts, seats, strict=True) if part.role.uses_gpus]
        for gpu_type in np.unique(layout.gpu_type[on_gpus[0]]).tolist() if on_gpus else [0]:
            typed = [
                each * (layout.gpu_type == gpu_type) if part.role.uses_gpus else each
                for part, each in zip(self.parts, seats, strict=True)
            ]
            usable = anywhere(typed)
            free_gpus = layout.per_node((1 - room.fill).clip(0)) * usable * (layout.gpu_type == gpu_type)
            totals = [(each, float(part.replicas)) for part, each in zip(self.parts, typed, strict=True)]
            totals.append((free_gpus, self.gpus(layout.types[gpu_type]) - 1e-6))
            for name, free in room.free.items():
                totals.append((free.clip(0) * usable, sum(p.replicas * p.role.demand.get(name, 0) for p in self.parts)))
            enough = np.all([np.bincount(domain, there) >= asked for there, asked in totals], axis=0)
            for chosen in np.flatnonzero(enough):
                yield [(each > 0) & (domain == chosen) for each in typed]

    def _packs(self, room: Room, nodes: Sequence[Flags]) -> bool:
        """The parts with the fewest seats to spare go first."""
        pairs = zip(self.parts, nodes, strict=True)
        for part, allowed in sorted(pairs, key=lambda pair: (pair[0].seats(room) * pair[1]).sum() / pair[0].replicas):
            seats, groups = part.seats(room) * allowed, self._groups(part)
            roomy = np.flatnonzero(np.bincount(groups, seats) >= part.replicas)
            if not len(roomy):
                return False
            seats *= groups == roomy[0]
            room = room.less(part.role, (part.replicas - (np.cumsum(seats) - seats)).clip(0, seats), part.device_cap)
        return True


def anywhere(seats: Sequence[Floats]) -> Flags:
    """The nodes with a seat for some part."""
    return (seats[0] if len(seats) == 1 else np.sum(seats, axis=0)) > 0


def allowing(flags: Flags) -> Floats:
    """A cap that only says where."""
    return np.where(flags, PLENTY, 0.0)


def missing_roles(standing: Standing, job: Job) -> Sequence[tuple[Role, int]]:
    """The replicas that a damaged gang has lost, or all those of a pending job at its least size."""
    shape = standing.shapes[job.name]
    if job.running:
        ranks = zip(shape.roles_by_rank(len(job.running.replicas)), job.running.replicas, strict=True)
        return list(Counter(role for role, replica in ranks if not replica).items())
    return shape.role_counts(shape.sizes[0])


def to_start(standing: Standing, layout: Layout, job: Job, suitable: Suitable) -> Need:
    parts = [
        Part(role, count, layout.cap_of(tuple([kind for by_role in suitable.values() for kind in by_role[index]])))
        for index, (role, count) in enumerate(missing_roles(standing, job))
    ]
    return Need(layout, parts, job.within)


def to_repair(standing: Standing, layout: Layout, job: Job) -> Need:
    """Newcomers join the GPU type and the domains of the first replicas that live."""
    replicas = job.running.replicas if job.running else ()
    roles = standing.shapes[job.name].roles_by_rank(len(replicas))
    live = [(role, layout.index[replica.node]) for role, replica in zip(roles, replicas, strict=True) if replica]
    parts = []
    for role, count in missing_roles(standing, job):
        nodes = layout.cap_of(tuple([kind for kind in layout.kinds if not standing.refusal(job, role, kind)])) > 0
        bonds = [
            (layout.domains(job.within), [node for _, node in live]),
            (layout.domains(role.within), [node for other, node in live if other is role]),
            (layout.gpu_type, [node for other, node in live if other.uses_gpus and role.uses_gpus]),
        ]
        for groups, anchors in bonds:
            if anchors:
                nodes &= (groups == groups[anchors[0]]) & (groups != NONE)
        parts.append(Part(role, count, allowing(nodes)))
    return Need(layout, parts, job.within)
