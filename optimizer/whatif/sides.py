"""An instance and its plan, as one side of a comparison."""

from collections import Counter
from functools import cached_property

import numpy as np

from formulations.checker import evaluate
from formulations.checker.prospects import missing
from formulations.checker.tables import tables
from formulations.standing import Tier, standing
from formulations.standing.times import on_time
from instances.instance import Instance
from optimizer.explain.fates import nodes_by_job
from optimizer.whatif.results import Fate, Outcome
from optimizer.whatif.trials import Solved

TOLERANCE = 1e-6


class Side:
    def __init__(self, instance: Instance, solved: Solved) -> None:
        self.instance, self.solved, self.plan = instance, solved, solved.plan
        self.standing, self.figures = standing(instance), evaluate(instance, solved.plan)

    @cached_property
    def tiers(self) -> dict[Tier, float]:
        """In the order in which they decide."""
        return dict(zip(self.standing.tiers(self.instance.policy_in_force.ranking), self.figures.tiers, strict=True))

    @property
    def tiers_proved(self) -> bool:
        """As far as the plan's own bounds show it."""
        return self.plan.status == "optimal" or (not self.plan.unmet_limits and not any(self.figures.tiers))

    @property
    def could_be_on_time(self) -> set[str]:
        """The jobs that count in `missed` if they are late."""
        table = tables(self.standing)
        placed, never = np.ones(len(table.jobs), bool), np.full(len(table.jobs), np.inf)
        return {job.name for job in table.each(missing(self.standing, table, placed, never, never))}

    @property
    def could_run(self) -> set[str]:
        """Of the jobs left waiting or placed, those that the score charges for."""
        return {name for name, job in self.standing.pending.items() if job.value or name in self.figures.jobs}

    @property
    def open_gpus(self) -> Counter[str | None]:
        """By type, on the nodes that take new work."""
        gpus = Counter[str | None]()
        for kind in self.standing.cluster.kinds:
            gpus[kind.node.gpu_type] += kind.takes_work * kind.node.gpus * len(kind.nodes)
        return gpus

    @property
    def hourly_price(self) -> float:
        launched, nodes = set(self.plan.launches), self.instance.nodes
        up = sum(node.price for node in nodes if node.state != "launchable" or node.name in launched)
        return round(up + sum(node.fixed_price for node in nodes), 9)

    @cached_property
    def fates(self) -> dict[str, Fate]:
        plan, nodes = self.plan, nodes_by_job(self.instance, self.plan)
        reasons = {each.job: each.reason.message for each in (*plan.waiting, *plan.unrepaired)}
        return {
            name: self._fate(name, outcome, nodes.get(name, ()), reasons.get(name))
            for name, outcome in self._outcomes().items()
        }

    def _outcomes(self) -> dict[str, Outcome]:
        plan, outcomes = self.plan, dict[str, Outcome]()
        for job in self.instance.jobs:
            running: Outcome = "unrepaired" if job.damaged else "running"
            outcomes[job.name] = "waiting" if not job.running else "exiting" if job.running.exiting else running
        outcomes.update((each.job, "placed") for each in plan.placements)
        outcomes.update((each.job, "moved") for each in plan.moves)
        outcomes.update((each.job, "resized") for each in plan.resizes)
        outcomes.update((each.job, "evicted") for each in plan.evictions)
        return outcomes

    def _fate(self, name: str, outcome: Outcome, nodes: tuple[str, ...], reason: str | None) -> Fate:
        job, terms = self.instance.jobs_by_name[name], self.figures.jobs.get(name) if nodes else None
        types = (self.instance.nodes_by_name[node].gpu_type for node in nodes if job.uses_gpus)
        return Fate(
            outcome=outcome,
            nodes=tuple(dict.fromkeys(nodes)),
            gpu_type=next(filter(None, types), None),
            finish=terms.finish if terms and not job.never_ends else None,
            cost=terms.cost if terms else None,
            late=bool(terms and not on_time(job, terms.finish_upper)),
            reason=reason,
        )
