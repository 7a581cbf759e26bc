"""The runner-up: the best plan found that treats one job otherwise, valued on the instance as it stands."""

from collections.abc import Collection, Iterator
from typing import TypeVar

from formulations.checker import Figures, InvalidPlanError, evaluate
from formulations.checker.figures import exceeds
from formulations.standing import standing
from formulations.standing.times import HOUR
from instances.cluster import Node
from instances.instance import Instance
from instances.jobs import HeldReplica, Job, Promise, Role
from instances.plan import Plan, Replica, Reservation
from optimizer.explain.explanation import Alternative, TierDifference
from optimizer.explain.fates import nodes_by_job, outcome
from optimizer.explain.trials import Trials
from optimizer.explain.words import joined, node_names, number

TRIAL_SHARE = 1 / 5  # of the time limit
LEVEL = 1e-6  # Smaller differences count as none.

# A resource that only the nodes still allowed have. Unlike a label or a taint, it changes the meaning of no rule.
_TICKET = "berth.explain/ticket"
_TICKETS_ON_A_NODE, _TICKETS_TAKEN = 10**9, 0.001

Entry = TypeVar("Entry", Node, Job, Role)


class RunnerUp:
    def __init__(self, instance: Instance, plan: Plan, figures: Figures, job: Job, trials: Trials) -> None:
        self._instance, self._plan, self._figures, self._job, self._trials = instance, plan, figures, job, trials
        self._standing, self._nodes = standing(instance), nodes_by_job(instance, plan)

    def elsewhere(self, *, proved: bool) -> Alternative | None:
        """On another kind of node, or failing that on other nodes, or failing that not at all.

        Unless the plan is proved, other jobs are held in place, as a second search would differ by chance: first all,
        then all but those that this one outranks.
        """
        held = {} if proved else dict(self._promises())
        attempts = [(barred, held) for barred in self._barred()]
        rank = self._standing.rank
        peers = {name: job for name, job in held.items() if not job.value and rank(job) >= rank(self._job)}
        if len(peers) < len(held) and not self._job.value:
            attempts.append((attempts[-1][0], peers))
        found = None
        for barred, jobs in attempts:
            nodes = [
                node if node.name in barred else _with_resource(node, _TICKETS_ON_A_NODE)
                for node in self._instance.nodes
            ]
            found = self._solve(jobs | {self._job.name: self._ticketed()}, nodes=nodes) or found
            if found and found.nodes:
                break
        return found

    def left_alone(self) -> Alternative | None:
        """For a running job that the plan evicts, moves or resizes."""
        job, fixed = self._job, {"preemptible": False, "movable": False, "value": None, "elastic": None}
        size = {"replicas": self._standing.size_now(job)}
        return self._solve({job.name: job.model_copy(update=fixed | size)})

    def _barred(self) -> Iterator[Collection[str]]:
        cluster, own = self._standing.cluster, set(self._nodes[self._job.name])
        alike = {node.name for kind in {cluster.kind_of[name] for name in own} for node in kind.nodes}
        suitable = (kind for by_role in self._standing.suitable(self._job).values() for ks in by_role for kind in ks)
        if alike != own and any(kind.node.name not in alike for kind in suitable):
            yield alike
        yield own

    def _ticketed(self) -> Job:
        """Of a gang of unlike replicas, only the roles with GPUs are barred, if it has any."""
        job = self._job
        if not job.roles:
            return _with_resource(job, _TICKETS_TAKEN)
        roles = [
            _with_resource(role, _TICKETS_TAKEN) if role.uses_gpus == job.uses_gpus else role for role in job.roles
        ]
        return job.model_copy(update={"roles": tuple(roles)})

    def _promises(self) -> Iterator[tuple[str, Job]]:
        for placement in self._plan.placements:
            if not placement.after:
                replicas = tuple(HeldReplica(node=each.node, gpus=each.gpus) for each in placement.replicas)
                job = self._standing.jobs[placement.job]
                yield job.name, job.model_copy(update={"promised": Promise(replicas=replicas)})

    def _solve(self, changed: dict[str, Job], **fields: object) -> Alternative | None:
        if not self._trials.has_time():
            return None
        jobs = [changed.get(job.name, job) for job in self._instance.jobs]
        trial = self._instance.model_copy(update={"jobs": jobs, "policy": self._standing.policy, **fields})
        plan = self._trials.again(trial, self._plan, TRIAL_SHARE)
        plan = plan.model_copy(update={"reservations": _reservations(self._instance, plan)})
        try:
            return self._compared(plan, evaluate(self._instance, plan))
        except InvalidPlanError:  # The edit changed who is within a guarantee, or what is reserved.
            return None

    def _compared(self, plan: Plan, figures: Figures) -> Alternative:
        ours, name, nodes = self._figures, self._job.name, nodes_by_job(self._instance, plan)
        tiers = tuple(
            TierDifference(objective=tier.objective, **tier.rank._asdict(), age=tier.age, difference=round(b - a, 6))
            for tier, a, b in zip(self._standing.tiers(), ours.tiers, figures.tiers, strict=True)
            if a != b
        )
        differences = {key: round(value - ours.objectives[key], 6) for key, value in figures.objectives.items()}
        score = round(figures.score - ours.score, 6) + 0.0
        unmet = tuple(each.name for each in figures.unmet_limits)
        passed = tuple(each.name for each in self._plan.ratio_limits if exceeds(figures.limited(each.name), each.limit))
        there = node_names(nodes.get(name, ()))
        fate = outcome(self._job, plan)
        act = {"placed": f"run it on {there}", "waiting": "leave it waiting"}.get(fate, f"leave it alone on {there}")
        verdict = _verdict(figures.excess - ours.excess, unmet, passed, tiers, score)
        others = (other for other in self._standing.jobs if other != name)
        return Alternative(
            message=f"The runner-up is to {act}, which is {verdict}.",
            nodes=nodes.get(name, ()),
            affects=tuple(each for each in others if sorted(nodes.get(each, ())) != sorted(self._nodes.get(each, ()))),
            tiers=tiers,
            score=score,
            objectives={key: difference for key, difference in differences.items() if difference},
            unmet_limits=tuple(dict.fromkeys(unmet + passed)),
        )


def _verdict(
    excess: float, unmet: tuple[str, ...], passed: tuple[str, ...], tiers: tuple[TierDifference, ...], score: float
) -> str:
    if abs(excess) > LEVEL:
        return f"further past the limit on {joined(unmet)}" if excess > 0 else "better: it is nearer to the limits"
    if passed and not tiers:
        return f"past the ratio limit on {joined(passed)}"
    difference, where = (tiers[0].difference, f"the tier of {tiers[0].label}") if tiers else (score, "score")
    if abs(difference) < LEVEL:
        return "just as good"
    verdict = f"{'worse' if difference > 0 else 'better'} by {number(abs(difference))} in {where}"
    return verdict if difference > 0 else f"{verdict}: the plan's own search stopped short of it"


def _reservations(instance: Instance, plan: Plan) -> tuple[Reservation, ...]:
    """As the plan would list them on the instance as it stands."""
    reserved = standing(instance).reserved
    if reserved is None or outcome(reserved.job, plan) == "placed":
        return ()
    replicas = tuple(Replica(node=seat.node, gpus=tuple(seat.devices), role=seat.role.name) for seat in reserved.seats)
    return (Reservation(job=reserved.job.name, starts_in=reserved.starts_in * HOUR, replicas=replicas),)


def _with_resource(entry: Entry, amount: float) -> Entry:
    return entry.model_copy(update={"resources": {**entry.resources, _TICKET: amount}})
