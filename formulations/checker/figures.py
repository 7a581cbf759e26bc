"""`evaluate`: the figures of valid decisions."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from formulations.checker import allowances, handover, neighbours, placement
from formulations.checker.faults import refuse
from formulations.checker.job_terms import Running, Terms
from formulations.checker.layout import Gang, Layout
from formulations.checker.node_terms import node_terms
from formulations.checker.prospects import Prospects
from formulations.standing import Change, Standing, Tier, standing
from formulations.standing.times import HOUR, restart_loss
from instances.collector import collector_paused
from instances.instance import Instance
from instances.jobs import Job
from instances.plan import Decisions, UnmetLimit
from instances.policy import OBJECTIVES

TIER_DECIMALS = 6
LIMIT_TOLERANCE = 1e-6  # of the limit, or of 1 if that is more


@dataclass(frozen=True)
class Figures:
    objectives: dict[str, float]
    score: float
    tiers: tuple[float, ...]  # in the order of `Standing.tiers`, rounded as they are compared
    unmet_limits: tuple[UnmetLimit, ...]
    spend: float  # per hour, on the nodes in use
    jobs: Mapping[str, Terms] = field(repr=False)  # each scored job's own part; soft rules and idle nodes aside

    @property
    def excess(self) -> float:
        return sum((each.value - each.limit) / max(1, each.limit) for each in self.unmet_limits)

    @property
    def goals(self) -> tuple[float, ...]:
        """Of two plans, the one with the lesser goals is better."""
        return (round(self.excess, TIER_DECIMALS), *self.tiers, self.score)


def evaluate(instance: Instance, decisions: Decisions, ranking: Sequence[str] | None = None) -> Figures:
    """Raises `InvalidPlanError` unless every part of the decisions is valid. `ranking` defaults to the policy's."""
    with collector_paused():
        layout = Layout(standing(instance), decisions)
        rules = neighbours.Rules(layout)
        refuse(
            chain(
                placement.admission_faults(layout),
                placement.capacity_faults(layout),
                rules.faults,
                neighbours.sharing_faults(layout),
                handover.eviction_faults(layout),
                handover.order_faults(layout),
                handover.node_list_faults(layout),
                handover.reservation_list_faults(layout),
                allowances.quota_faults(layout),
                allowances.change_faults(layout),
            )
        )
        ledger = _Ledger(layout)
        refuse(allowances.reservation_faults(layout, ledger.terms))
        return _figures(layout, ledger, rules.weight_missed, instance.policy.ranking if ranking is None else ranking)


class _Ledger:
    """What each job adds to the objectives, by what becomes of it."""

    def __init__(self, layout: Layout) -> None:
        self._standing: Standing = layout.standing
        self._running, self._prospects = Running(layout.standing), Prospects(layout.standing)
        self.totals = dict.fromkeys(OBJECTIVES, 0.0)
        self.tiers: dict[Tier, float] = defaultdict(float)
        self.terms: dict[str, Terms] = {}
        for name, job in self._standing.pending.items():
            self._pending(job, layout.listed.get(name))
        for job in layout.evicted.values():
            if not job.value:
                self._add(job, "disruption", restart_loss(job))
        for name, job in self._standing.flexible.items():
            self._flexible(layout.listed.get(name) or layout.as_it_runs(job), name in layout.evicted)
        for objective, column in zip(Terms._fields, zip(*self.terms.values(), strict=True), strict=False):
            if objective in self.totals:
                self.totals[objective] += math.fsum(column)

    def _add(self, job: Job, objective: str, per_weight: float = 1) -> None:
        amount = self._standing.weight(job) * per_weight
        self.totals[objective] += amount
        self.tiers[self._standing.tier(job, objective)] += amount

    def _pending(self, job: Job, gang: Gang | None) -> None:
        if gang:
            terms = self.terms[job.name] = self._running.terms(gang)
        elif job.value:
            self.totals["forgone"] += job.value
        else:
            self.terms[job.name] = self._prospects.waiting_terms(job)
            self._add(job, "waiting")
        if job.deadline is not None and not job.value and self._prospects.misses(job, terms.finish if gang else None):
            self._add(job, "missed")

    def _flexible(self, gang: Gang, evicted: bool) -> None:
        standing, job = self._standing, gang.job
        if evicted and job.value:
            self.totals["forgone"] += job.value
            return
        self.terms[job.name] = self._running.terms(gang)
        if job.damaged and gang.change is not Change.REPAIR and not job.value:
            self._add(job, "waiting")
        if gang.change is Change.MOVE:
            self._add(job, "migration", restart_loss(job))
        elif not evicted and any(standing.drains(job, seat.node) for seat in gang.seats):
            self._add(job, "drain", restart_loss(job))
        if gang.change is Change.RESIZE:
            resized = abs(gang.size - standing.size_now(job)) / job.replicas
            self._add(job, "migration", (1 + job.restart_time / HOUR) * resized)


def _figures(layout: Layout, ledger: _Ledger, soft_rules_missed: float, ranking: Sequence[str]) -> Figures:
    known, nodes, totals = layout.standing, node_terms(layout), ledger.totals
    totals["cost"] += nodes.cost
    totals["energy"] += nodes.energy
    totals["affinity"] += soft_rules_missed
    totals["fragmentation"] = nodes.fragmentation
    totals["balance"] = float(nodes.balance)
    totals["interference"] = neighbours.interference(layout)
    totals["unfairness"] = known.fair_share.unfairness(layout.seats) if known.fair_share else 0.0
    limited = {**totals, "spend": nodes.spend}
    return Figures(
        objectives=totals,
        score=sum(weight * totals[name] for name, weight in known.policy.weights if name not in ranking),
        tiers=tuple(round(ledger.tiers.get(tier, 0.0), TIER_DECIMALS) for tier in known.tiers(ranking)),
        unmet_limits=tuple(
            UnmetLimit(name=name, limit=limit, value=limited[name])
            for name, limit in known.policy.limits.items()
            if limited.get(name, 0) > limit + LIMIT_TOLERANCE * max(1, limit)
        ),
        spend=nodes.spend,
        jobs=ledger.terms,
    )
