"""`evaluate`: the figures of valid decisions."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np

from formulations.checker import allowances, handover, neighbours, placement
from formulations.checker.faults import refuse
from formulations.checker.gangs import Gang
from formulations.checker.job_terms import Sheet, Terms, score_running
from formulations.checker.layout import Layout
from formulations.checker.node_terms import node_terms
from formulations.checker.prospects import missing, score_waiting
from formulations.checker.stranding import stranding
from formulations.checker.tables import Tables
from formulations.problem import Floats, Ints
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
    _by_job: Callable[[], Mapping[str, Terms]] = field(repr=False, compare=False)

    @cached_property
    def jobs(self) -> Mapping[str, Terms]:
        """Each scored job's own part, without soft rules and idle nodes."""
        return self._by_job()

    @property
    def excess(self) -> float:
        return sum((each.value - each.limit) / max(1, each.limit) for each in self.unmet_limits)

    @property
    def goals(self) -> tuple[float, ...]:
        """Of two plans, the one with the lesser goals is better."""
        return (round(self.excess, TIER_DECIMALS), *self.tiers, self.score)

    def limited(self, name: str) -> float:
        """What a limit of this name caps."""
        return self.spend if name == "spend" else self.objectives[name]


def exceeds(value: float, limit: float) -> bool:
    return value > limit + LIMIT_TOLERANCE * max(1, limit)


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
        refuse(allowances.reservation_faults(layout, ledger.sheet.finish_upper))
        ranking = layout.standing.policy.ranking if ranking is None else ranking
        return _figures(layout, ledger, rules.weight_missed, ranking)


class _Ledger:
    """What the jobs add to the objectives and the tiers, by what becomes of each."""

    def __init__(self, layout: Layout) -> None:
        known, table = layout.standing, layout.tables
        self._standing: Standing = known
        self.totals = dict.fromkeys(OBJECTIVES, 0.0)
        self.tiers: dict[Tier, float] = defaultdict(float)
        self.sheet = Sheet(len(table.jobs))
        placed = layout.size > 0
        waiting = np.flatnonzero(table.pending & ~placed & ~table.optional)
        flexible = [
            layout.gang(name) if name in layout.listed else layout.as_it_runs(job)
            for name, job in known.flexible.items()
            if not (job.value and name in layout.evicted)
        ]
        starting = [gang for gang in layout.unusual if gang.change is Change.START]
        score_running(layout, [*starting, *flexible], self.sheet)
        score_waiting(known, table, waiting, self.sheet)
        self._add_all(table, waiting, "waiting")
        self._add_all(table, missing(known, table, placed, self.sheet.finish, self.sheet.finish_upper), "missed")
        left_out = (*table.each(np.flatnonzero(table.pending & ~placed & table.optional)), *layout.evicted.values())
        self.totals["forgone"] += sum(job.value or 0 for job in left_out)
        for job in layout.evicted.values():
            if not job.value:
                self._add(job, "disruption", restart_loss(job))
        for gang in flexible:
            self._flexible(gang, gang.job.name in layout.evicted)
        sheet = self.sheet
        sla = table.sla_weight * np.maximum(sheet.finish_upper - table.deadline, 0) * sheet.scored
        terms = (sheet.cost, sheet.energy, sheet.finish * ~table.endless, sla, sheet.locality, sheet.affinity)
        self.terms = np.array([sheet.finish, *terms, sheet.finish_upper])
        self.totals.update(zip(Terms._fields[1:-1], self.terms[1:-1].sum(axis=1).tolist(), strict=True))

    def _add(self, job: Job, objective: str, per_weight: float = 1) -> None:
        amount = self._standing.weight(job) * per_weight
        self.totals[objective] += amount
        self.tiers[self._standing.tier(job, objective)] += amount

    def _add_all(self, table: Tables, pending: Ints, objective: str) -> None:
        known, groups = self._standing, defaultdict(list)

        def stakes(jobs: Ints) -> Floats:
            rows = [(known.weight(j), j.name in known.guaranteed, j.priority, known.age(j)) for j in table.each(jobs)]
            return np.array(rows, float).T

        weights, *places = table.stakes.values(stakes, pending).tolist()
        for row, place in enumerate(zip(*places, strict=True)):
            groups[place].append(row)
        for rows in groups.values():
            amount = math.fsum(map(weights.__getitem__, rows))
            self.totals[objective] += amount
            self.tiers[known.tier(table.jobs[pending[rows[0]]], objective)] += amount

    def _flexible(self, gang: Gang, evicted: bool) -> None:
        standing, job = self._standing, gang.job
        if job.damaged and gang.change is not Change.REPAIR and not job.value:
            self._add(job, "waiting")
        if gang.change is Change.MOVE:
            self._add(job, "migration", restart_loss(job))
        elif not evicted and any(standing.drains(job, seat.node) for seat in gang.seats):
            self._add(job, "drain", restart_loss(job))
        if gang.change is Change.RESIZE:
            resized = abs(gang.size - standing.size_now(job)) / job.replicas
            self._add(job, "migration", (1 + job.restart_time / HOUR) * resized)

    def by_job(self) -> dict[str, Terms]:
        rows = zip(self._standing.jobs, self.terms.T.tolist(), self.sheet.scored, strict=True)
        return {name: Terms(*terms) for name, terms, scored in rows if scored}


def _figures(layout: Layout, ledger: _Ledger, soft_rules_missed: float, ranking: Sequence[str]) -> Figures:
    known, nodes, totals = layout.standing, node_terms(layout), ledger.totals
    totals["cost"] += nodes.cost
    totals["energy"] += nodes.energy
    totals["affinity"] += soft_rules_missed
    totals["fragmentation"] = nodes.fragmentation
    totals["balance"] = nodes.balance
    totals["stranding"] = stranding(layout)
    totals["interference"] = neighbours.interference(layout)
    totals["unfairness"] = known.fair_share.unfairness(layout.seats) if known.fair_share else 0.0
    limited = {**totals, "spend": nodes.spend}
    return Figures(
        objectives=totals,
        score=sum(weight * totals[name] for name, weight in known.policy.weights if name not in ranking),
        tiers=tuple(round(ledger.tiers.get(tier, 0.0), TIER_DECIMALS) for tier in known.tiers(ranking)),
        unmet_limits=tuple(
            UnmetLimit(name=name, limit=limit, value=limited[name])
            for name, limit in known.policy.absolute_limits.items()
            if exceeds(limited.get(name, 0), limit)
        ),
        spend=nodes.spend,
        _by_job=ledger.by_job,
    )
