"""`Standing`: everything derived from one instance, each part worked out when it is first asked for."""

import copy
import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property

from formulations.standing import evenness, outlook, promises, queues, reservation
from formulations.standing.basis import Basis
from formulations.standing.loads import Seat
from formulations.standing.ranks import Rank, Tier, tier_list
from instances.collector import collector_paused
from instances.instance import Instance
from instances.jobs import Job


class Standing(Basis):
    """To what each job is by itself, this adds how it stands among the others."""

    @cached_property
    def kept(self) -> Mapping[str, Job]:
        """The pending jobs whose promise binds."""
        return promises.kept_promises(self)

    @cached_property
    def seats_at_start(self) -> Sequence[Seat]:
        """The replicas that are present if the plan does as little as it may: running jobs and kept promises."""
        return [*self.running_seats, *(seat for job in self.kept.values() for seat in self.seats(job))]

    @cached_property
    def guaranteed(self) -> Mapping[str, str | None]:
        """The jobs within their queue's guarantee, each with the GPU type on whose pot it drew, or None."""
        return queues.guarantees(self, self.kept)

    def rank(self, job: Job) -> Rank:
        return Rank(job.name in self.guaranteed, job.priority)

    def clout(self, job: Job, gpu_type: str | None) -> Rank | None:
        """Starting or being repaired on this type, the job may evict those of a lower rank than this. None: nobody."""
        if job.value or not job.may_preempt or job.name in self.kept:
            return None
        if job.running is None and self.guaranteed.get(job.name) not in (None, gpu_type):
            return Rank(False, job.priority)
        return self.rank(job)

    def may_evict(self, job: Job, gpu_type: str | None, victim: Job) -> bool:
        """A running optional job may go for anyone."""
        if victim.running is None or victim.value or not victim.preemptible:
            return bool(victim.running and victim.value)
        clout = self.clout(job, gpu_type)
        return clout is not None and clout > self.rank(victim)

    def age(self, job: Job) -> int:
        """A pending job's age level."""
        return int(job.waited / self.policy.ageing + 1e-9) if self.policy.ageing else 0

    def tiers(self, ranking: Sequence[str] | None = None) -> tuple[Tier, ...]:
        """In the order of comparison."""
        ranking = self.policy.ranking if ranking is None else ranking
        return tuple(tier for tier in self._all_tiers if tier.objective in ranking)

    def tier(self, job: Job, objective: str) -> Tier:
        """Where the job's part of an objective counts, if that objective is in the ranking. Not for optional jobs."""
        return Tier(self.rank(job), objective, None if job.running else self.age(job))

    @cached_property
    def _all_tiers(self) -> Sequence[Tier]:
        guaranteed = self.guaranteed
        if not (guaranteed or self.policy.ageing or self.flexible or self.exiting or "value" in self.columns.given):
            return tier_list([Rank(False, priority) for priority in set(self.columns.column("priority"))], ())
        waiters: set[tuple[bool, int, int | None]] = {
            (name in guaranteed, job.priority, self.age(job)) for name, job in self.pending.items() if not job.value
        }
        waiters |= {(*self.rank(job), None) for job in self.flexible.values() if job.damaged and not job.value}
        running = {(name in guaranteed, job.priority) for name, job in self.running.items() if not job.value}
        ranks = [Rank(within, priority) for within, priority in running | {each[:2] for each in waiters}]
        return tier_list(ranks, [(Rank(within, priority), age) for within, priority, age in waiters])

    @cached_property
    def quotas(self) -> Mapping[str, Sequence[queues.Quota]]:
        """By queue, for those that have a maximum."""
        return queues.quotas(self, self.seats_at_start) if self.instance.queues else {}

    def quota_passed(self, job: Job, gpu_type: str | None) -> queues.Quota | None:
        """The first maximum that the job would pass if it alone started, at its least size, on this type."""
        shape = self.shapes[job.name]
        taken = sum(role.take[gpu_type] * count for role, count in shape.role_counts(shape.sizes[0]))
        limiting = (quota for quota in self.quotas.get(job.queue or "", ()) if quota.counts(gpu_type))
        return next((quota for quota in limiting if quota.held + taken > quota.cap + queues.QUOTA_TOLERANCE), None)

    @cached_property
    def fair_share(self) -> evenness.FairShare | None:
        """None without queues."""
        if not self.instance.queues:
            return None
        clouts = (self.clout(job, each) for job in self.pending.values() for each in self.suitable(job))
        top = max(filter(None, clouts), default=None)

        def evictable(job: Job) -> bool:
            return bool(job.value) or (job.preemptible and top is not None and top > self.rank(job))

        return evenness.fair_share(self, self.kept, evictable)

    @cached_property
    def balance(self) -> evenness.Balance:
        return evenness.balance(self)

    @cached_property
    def outlooks(self) -> Mapping[str | None, outlook.Outlook]:
        return outlook.outlooks(self.instance.expected, self.cluster, self.gpu_types)

    @cached_property
    def reserved(self) -> reservation.Reserved | None:
        if not self.policy.reservations:
            return None
        jobs = [job for job in self.pending.values() if not job.value and job.name not in self.kept]
        jobs.sort(key=lambda job: (self.rank(job), self.age(job), job.waited), reverse=True)
        candidates = (
            (job, self.rank(job), tuple(self.clout(job, each) for each in self.suitable(job)))
            for job in jobs
            if job.queue not in self.quotas or not all(self.quota_passed(job, each) for each in self.suitable(job))
        )
        return reservation.reserve(self, candidates, self.seats_at_start, self.may_evict)


_STANDINGS: dict[int, Standing] = {}


def standing(instance: Instance) -> Standing:
    """The instance's standing, which is kept for as long as the instance is."""
    if (found := _STANDINGS.get(id(instance))) is None:
        with collector_paused():
            # Built on a shallow copy: a reference to the instance itself would keep it alive for ever.
            found = _STANDINGS[id(instance)] = Standing(copy.copy(instance))
        weakref.finalize(instance, _STANDINGS.pop, id(instance), None)
    return found
