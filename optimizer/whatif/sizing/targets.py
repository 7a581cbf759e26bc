"""What the larger cluster must achieve."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from formulations.standing import standing
from instances.errors import InputError, quote, suggestion
from instances.instance import Instance
from instances.jobs import Job
from instances.plan import Plan
from instances.policy import LIMITS
from optimizer.report.words import number

NOTHING_WAITS, DEADLINES = "nothing-waits", "deadlines"
_MOST_JOBS_NAMED = 5

# A plan that keeps to one of these limits still does when there are more nodes, which it leaves empty.
_EASED_BY_NODES = {"waiting", "sla", "completion", "cost", "locality", "affinity", "disruption", "evictions", "spend"}


@dataclass(frozen=True)
class Target:
    limits: Mapping[str, float]
    deadlines: bool  # jobs with a deadline must start now: a job left waiting is only assumed to start soon

    @classmethod
    def parse(cls, parts: Sequence[str]) -> "Target":
        if not parts:
            raise InputError("target: none is given")
        limits: dict[str, float] = {}
        for name, limit in map(_limit, parts):
            limits[name] = min(limit, limits.get(name, math.inf))
        return cls(limits, DEADLINES in parts)

    def imposed_on(self, instance: Instance) -> Instance:
        if self.deadlines and not any(map(self.must_start, standing(instance).pending.values())):
            raise InputError(f"target: {DEADLINES} asks for nothing, since no pending job has a deadline")
        return instance.model_copy(update={"policy": instance.policy_in_force.capped(self.limits)})

    def must_start(self, job: Job) -> bool:
        return not job.value and (self.limits.get("waiting") == 0 or self.is_due(job))

    def is_due(self, job: Job) -> bool:
        return self.deadlines and not job.value and job.deadline is not None and job.sla_weight > 0

    def needs_a_node(self, job: Job) -> bool:
        """A job that no node suits counts in `waiting` alone, so an empty cluster would meet any other limit."""
        others = self.limits.keys() - {"waiting"} - ({"sla"} if self.deadlines else set())
        return self.must_start(job) or (bool(others) and not job.value)

    def shortfalls(self, instance: Instance, plan: Plan) -> list[str]:
        """In words. Empty if the plan meets the target."""
        found, jobs = standing(instance), instance.jobs_by_name
        waiting = [(jobs[each.job], each.reason.message) for each in plan.waiting]
        stuck = [
            f"{job.name} waits: {reason}"
            for job, reason in waiting
            if self.must_start(job) or (self.needs_a_node(job) and not found.suitable(job))
        ]
        over = [f"{each.name} is {number(each.value)}, over {number(each.limit)}." for each in plan.unmet_limits]
        return [*over, *first_few(stuck)]


def first_few(lines: Sequence[str]) -> list[str]:
    more = len(lines) - _MOST_JOBS_NAMED
    return [*lines[:_MOST_JOBS_NAMED], *([f"... and {more:,} more jobs."] if more > 0 else [])]


def more_never_hurts(instance: Instance) -> bool:
    """Then a mix that is proved too small rules out every part of it. The target is among the instance's limits."""
    policy = instance.policy
    depends_on_nodes = policy.reservations or policy.ratio_limits or instance.queues
    return policy.limits.keys() <= _EASED_BY_NODES and not (depends_on_nodes or any(j.spread for j in instance.jobs))


def _limit(part: str) -> tuple[str, float]:
    if part in (NOTHING_WAITS, DEADLINES):
        return ("waiting" if part == NOTHING_WAITS else "sla"), 0.0
    name, sign, amount = (piece.strip() for piece in part.partition("<="))
    if not sign:
        hint = suggestion(part, (NOTHING_WAITS, DEADLINES))
        raise InputError(f"target: {quote(part)} is not {NOTHING_WAITS}, {DEADLINES} or OBJECTIVE<=NUMBER{hint}")
    if name not in LIMITS:
        hint = suggestion(name, LIMITS) or f"; the objectives are {', '.join(LIMITS)}"
        raise InputError(f"target: unknown objective {quote(name)}{hint}")
    try:
        if 0 <= float(amount) <= 1e12:
            return name, float(amount)
    except ValueError:
        pass
    raise InputError(f"target: the limit on {name} must be a number from 0 to 1e12, not {quote(amount)}")
