"""`Basis`: what each job is, takes and may use, whatever the other jobs are."""

import math
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import compress
from operator import not_

from formulations.standing.admission import Admission, Refusal, Suitable, narrowed
from formulations.standing.cluster import Cluster, Domain, Kind
from formulations.standing.labels import matches_any
from formulations.standing.loads import Seat
from formulations.standing.seating import Seating, seating
from formulations.standing.shapes import LEAST_DEFAULT_WEIGHT, Role, Shape, all_gpu_types, shapes_by_job
from formulations.standing.times import HOUR, finishes, seconds_left_at_most, slowing
from instances.fields import NEVER
from instances.instance import Instance, columns_of
from instances.jobs import Job

GIGABYTE = 1e9
DEFAULT_TRAFFIC = 50  # GB an hour for each GPU asked

_Risk = tuple[str | None, float, float]  # all that decides whether a job gets to finish: GPU type, rate and CPU speed


class Change(Enum):
    """What a plan does with a job that is present after it."""

    START = auto()
    STAY = auto()
    LEAVE_DAMAGED = auto()
    REPAIR = auto()
    RESIZE = auto()
    MOVE = auto()


class Basis:
    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.policy = instance.policy_in_force
        self.jobs = instance.jobs_by_name
        nodes, self.columns = columns_of(instance)
        self.index = dict(zip(self.jobs, range(len(self.jobs)), strict=True))
        self.pending = dict(self.jobs)  # promised jobs too
        runs, owner, _ = self.columns.inner("running")
        names = list(map(self.columns.column("name").__getitem__, owner))
        self.running = dict(zip(names, map(self.pending.pop, names), strict=True))
        self.exiting = {name: self.running.pop(name) for name in compress(names, runs.column("exiting"))}
        loose = {job.name for field in ("movable", "elastic", "value") for _, job in self.columns.having(field)}
        loose.update(compress(names, map(not_, map(all, runs.column("replicas")))))
        self.flexible = {name: job for name, job in self.running.items() if name in loose} if loose else {}
        self.has_upper_times = "runtime_upper" in self.columns.given or "remaining_upper" in runs.given
        self.gpu_types = all_gpu_types(instance.gpu_types, nodes)
        self.cluster = Cluster(instance, nodes, self._choosers())
        self.shapes = shapes_by_job(self.columns, self.gpu_types)  # by job name
        self.admission = Admission(self.cluster, self.gpu_types)
        self._suitable: dict[tuple[str, int | None], Suitable] = {}
        self._risks: dict[Shape, Mapping[_Risk, Kind]] = {}
        self._narrowed: dict[tuple[Shape, tuple[_Risk, ...]], Suitable] = {}

    def _choosers(self) -> list[Job]:
        fields = ("node_selector", "node_affinity", "prefer", "within", "roles")
        jobs = {job.name: job for field in fields for _, job in self.columns.having(field)}
        return [job for name, job in jobs.items() if name in self.pending or name in self.flexible]

    def weight(self, job: Job) -> float:
        return job.weight or max(self.shapes[job.name].gpus_asked, LEAST_DEFAULT_WEIGHT)

    def traffic(self, job: Job) -> float:
        """In GB an hour, at any size."""
        return DEFAULT_TRAFFIC * self.shapes[job.name].gpus_asked if job.traffic is None else job.traffic / GIGABYTE

    def runtime(self, job: Job, gpu_type: str | None, size: int | None = None) -> float:
        """T before `spread_slowdown` and `cpu_speed`, by default at the stated size. With no GPUs the type is None."""
        runtime = job.runtime
        if isinstance(runtime, str):
            return self.policy.horizon / HOUR
        if isinstance(runtime, dict):
            hours = runtime.get(gpu_type or "", self.policy.runtime) / HOUR
        else:
            hours = (self.policy.runtime if runtime is None else runtime) / HOUR / self.gpu_types[gpu_type].speed
        return hours if size is None or not job.elastic else hours * slowing(job, job.replicas, size)

    def runtime_upper(self, job: Job, gpu_type: str | None, size: int | None = None) -> float:
        """As `runtime`, and never less. Deadlines and backfill go by this."""
        likely, upper = self.runtime(job, gpu_type, size), job.runtime_upper
        if upper is None or isinstance(upper, str) or job.never_ends:
            return likely
        if isinstance(upper, dict):
            hours = upper.get(gpu_type or "", 0) / HOUR
        else:
            hours = upper / HOUR / self.gpu_types[gpu_type].speed
        return max(likely, hours if size is None or not job.elastic else hours * slowing(job, job.replicas, size))

    def slowdown(self, job: Job, spread: int) -> float:
        factors = self.policy.spread_slowdown if job.spread_slowdown is None else job.spread_slowdown
        return factors[min(spread, len(factors) - 1)] if factors and not job.never_ends else 1.0

    def cpu_speed(self, job: Job, kind: Kind) -> float:
        """What the time of a job that starts or moves is divided by on this kind of node."""
        return 1.0 if self.shapes[job.name].uses_gpus or job.never_ends else kind.node.cpu_speed

    def fetch(self, job: Job, node: str, size: int) -> tuple[float, float]:
        """The hours and the money that it takes one newcomer of a gang of this size to get its data and its image."""
        if not (transfer := self.policy.transfer):
            return 0.0, 0.0
        wanted = [(self.cluster.dataset(name), size) for name in job.datasets]
        if job.image:
            wanted.append((self.cluster.image(job.image), 1))
        hours = egress = 0.0
        for copies, parts in wanted:
            if distance := copies.distance(node):
                link = transfer[min(distance, len(transfer)) - 1]
                hours += copies.size / parts / link.bandwidth / HOUR if link.bandwidth else 0
                egress += copies.size / parts / GIGABYTE * link.price
        return hours, egress

    def pair_slowdown(self, job: Job, neighbour: Job, gpu_type: str | None) -> float:
        """Of a share of `job` beside one of `neighbour`. Infinite where the table says never."""
        row = self.instance.slowdowns.get(gpu_type or "", {}).get(job.profile or "", {})
        factor = row.get(neighbour.profile or "", self.policy.sharing_slowdown)
        return math.inf if factor == NEVER else float(factor)

    def refusal(self, job: Job, role: Role, kind: Kind) -> Refusal | None:
        """The first rule that keeps a replica off this kind of node even when it is empty."""
        if refusal := self.admission.refusal(role, kind):
            return refusal
        shape = self.shapes[job.name]
        types = [kind.node.gpu_type] if role.uses_gpus else list(self.admission.fitting(shape)) or [None]
        return None if any(self.finishes(job, each, kind, shape.sizes[0]) for each in types) else Refusal.INTERRUPTIONS

    def suitable(self, job: Job, size: int | None = None) -> Suitable:
        """At the job's least size, and at `size` too. Empty if no node suits.

        Jobs of one shape that interruptions keep off the same nodes get the very same object.
        """
        key = job.name, size if job.elastic else None
        if (found := self._suitable.get(key)) is None:
            found = self._suitable[key] = self._suitable_at(job, key[1] or None)
        return found

    def _suitable_at(self, job: Job, size: int | None) -> Suitable:
        shape = self.shapes[job.name]
        fitting = self.admission.fitting(shape)
        if (risks := self._risks.get(shape)) is None:
            risks = self._risks[shape] = {
                _risk(shape, gpu_type, kind): kind
                for gpu_type, by_role in fitting.items()
                for kinds in by_role
                for kind in kinds
                if kind.node.interruptions_per_hour
            }
        if not risks:
            return fitting
        least = shape.sizes[0]
        sizes = (least,) if size in (None, least) else (least, size or least)
        if self._surely_finishes(job, least) and (len(sizes) == 1 or self._surely_finishes(job, sizes[-1])):
            return fitting
        fatal = tuple([risk for n in sizes for risk, kind in risks.items() if not self.finishes(job, risk[0], kind, n)])
        if fatal and (shape, fatal) not in self._narrowed:
            self._narrowed[shape, fatal] = narrowed(fitting, lambda each, kind: _risk(shape, each, kind) not in fatal)
        return self._narrowed[shape, fatal] if fatal else fitting

    def _surely_finishes(self, job: Job, size: int) -> bool:
        """Even at the cluster's worst rate and least speed, which is much quicker to tell."""
        rate, speed = self._worst
        longest = max(job.runtime.values()) / HOUR if isinstance(job.runtime, dict) else self.runtime(job, None) / speed
        return finishes(job, longest * slowing(job, job.replicas, size), rate * size)

    @cached_property
    def _worst(self) -> tuple[float, float]:
        nodes = [kind.node for kind in self.cluster.kinds]
        speeds = (*(entry.speed for entry in self.gpu_types.values()), *(node.cpu_speed for node in nodes))
        return max(node.interruptions_per_hour for node in nodes), min(speeds)

    def finishes(self, job: Job, gpu_type: str | None, kind: Kind, size: int) -> bool:
        """Do interruptions let it?"""
        runtime = self.runtime(job, gpu_type, size) / self.cpu_speed(job, kind)
        return finishes(job, runtime, kind.node.interruptions_per_hour * size)

    def eligible_domains(self, job: Job, key: str) -> set[Domain]:
        """Those over which a `spread` rule of this job takes the least count."""
        level, selector = self.cluster.domains(key), job.node_selector.items()
        return {
            domain
            for kind in self.cluster.kinds
            if kind.node.state != "launchable"
            and selector <= kind.node.labels.items()
            and matches_any(job.node_affinity, kind.node.labels)
            for node in kind.nodes
            if (domain := level[node.name]) is not None
        }

    def seats(self, job: Job) -> Sequence[Seat]:
        """A running job's live replicas, or a pending one's promised replicas, in rank order."""
        held = job.running or job.promised
        replicas, nodes = held.replicas if held else (), self.cluster.nodes
        roles = self.shapes[job.name].roles
        if len(replicas) == 1 and (only := replicas[0]):
            return [Seat(job, roles[0], only.node, only.gpus, roles[0].take[nodes[only.node].gpu_type])]
        return [
            Seat(job, role, replica.node, replica.gpus, role.take[nodes[replica.node].gpu_type])
            for role, replica in zip(self.shapes[job.name].roles_by_rank(len(replicas)), replicas, strict=False)
            if replica
        ]

    def size_now(self, job: Job) -> int:
        """Of a running or promised job, lost replicas included."""
        held = job.running or job.promised
        return len(held.replicas) if held else 0

    def type_now(self, job: Job) -> str | None:
        """That of its first live GPU replica. None if it has none."""
        return next((self.cluster.nodes[seat.node].gpu_type for seat in self.seats(job) if seat.role.uses_gpus), None)

    def spread_now(self, job: Job) -> int:
        return self.cluster.spread(seat.node for seat in self.seats(job))

    def may_move(self, job: Job) -> bool:
        return job.movable and not job.damaged

    def remaining(self, job: Job, *, upper: bool = False) -> float:
        """r: as stated, or else the job's whole T where it runs now."""
        if job.running and job.running.remaining is not None and not job.never_ends:
            return (seconds_left_at_most(job) if upper else job.running.remaining) / HOUR
        runtime = self.runtime_upper if upper else self.runtime
        whole = runtime(job, self.type_now(job), self.size_now(job)) * self.slowdown(job, self.spread_now(job))
        return whole / self._cpu_speed_now(job)

    def time(
        self, job: Job, change: Change, gpu_type: str | None, size: int, spread: int, *, upper: bool = False
    ) -> float:
        """T, or a running job's T′. That of a job that starts or moves is still to be divided by `cpu_speed`."""
        if change is Change.START or job.never_ends or not job.running:
            return (self.runtime_upper if upper else self.runtime)(job, gpu_type, size) * self.slowdown(job, spread)
        left, restart = self.remaining(job, upper=upper), job.restart_time / HOUR
        if change is Change.STAY:
            return left
        if change is Change.LEAVE_DAMAGED:
            return left + self.policy.wait / HOUR
        slower = self.slowdown(job, spread) / self.slowdown(job, self.spread_now(job))
        if change is Change.REPAIR:
            return left * slower
        if change is Change.RESIZE:
            return (left + restart) * slowing(job, self.size_now(job), size) * slower
        before = self.runtime(job, self.type_now(job))
        slower *= self._cpu_speed_now(job) * (self.runtime(job, gpu_type) / before if before else 1)
        return (left + job.running.since_checkpoint / HOUR) * slower + restart

    def drains(self, job: Job, node: str) -> bool:
        """Does the job add to `drain` if a replica of it stays on this node?"""
        entry = self.cluster.nodes[node]
        if entry.takes_new_work or not self.may_move(job):
            return False
        if entry.state == "cordoned" or job.never_ends:
            return True
        return (entry.closes_in or 0) / HOUR < self.remaining(job, upper=True)

    def _cpu_speed_now(self, job: Job) -> float:
        return next((self.cpu_speed(job, self.cluster.kind_of[seat.node]) for seat in self.seats(job)), 1.0)

    @cached_property
    def held_at_start(self) -> frozenset[str]:
        """The nodes on which a job runs."""
        return frozenset(seat.node for seat in self.running_seats)

    @cached_property
    def seating(self) -> Seating:
        """`running_seats`, as arrays."""
        return seating(self.columns, self.shapes, self.cluster)

    @cached_property
    def running_seats(self) -> Sequence[Seat]:
        return [seat for job in self.running.values() for seat in self.seats(job)]

    @cached_property
    def releasable(self) -> frozenset[str]:
        """The nodes whose jobs could all leave. Like those not held at the start, they pay the idle term if used."""
        loose = {name for name, job in self.flexible.items() if job.value or self.may_move(job)}
        if not loose:
            return frozenset()
        return self.held_at_start - {seat.node for seat in self.running_seats if seat.job.name not in loose}


def _risk(shape: Shape, gpu_type: str | None, kind: Kind) -> _Risk:
    return gpu_type, kind.node.interruptions_per_hour, 1.0 if shape.uses_gpus else kind.node.cpu_speed
