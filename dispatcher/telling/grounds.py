"""Why a plan put a job where it did, from the checker's figures. Nothing is solved again, so thousands cost little."""

from collections.abc import Collection, Iterator, Sequence

from formulations.checker import evaluate
from formulations.standing import standing
from formulations.standing.times import HOUR, on_time
from instances.cluster import Node
from instances.errors import quote
from instances.instance import Instance
from instances.jobs import Job
from instances.plan import Plan
from optimizer.explain.words import counted, names, number
from optimizer.report.words import duration, proved_gap, rounded_down


class Grounds:
    def __init__(self, instance: Instance, plan: Plan, predicted: Collection[str] = ()) -> None:
        self._predicted = predicted
        self._standing, self._terms = standing(instance), evaluate(instance, plan).jobs
        self._entries = {entry.job: entry for entry in (*plan.placements, *plan.resizes, *plan.moves)}
        self._proof = proof(plan)
        self._machines: dict[tuple[str, int], tuple[str, ...]] = {}  # by node, and the suitable nodes' identity

    def of(self, job_name: str, node_name: str) -> str:
        """For one pod of the job. Empty if it is not this plan that put it on that node."""
        nodes = [replica.node for replica in entry.replicas] if (entry := self._entries.get(job_name)) else []
        if node_name not in nodes:
            return ""
        job, node = self._standing.jobs[job_name], self._standing.cluster.nodes[node_name]
        if (key := (node_name, id(self._standing.suitable(job)))) not in self._machines:
            self._machines[key] = tuple(self._machine(job, node))
        parts = (*self._machines[key], *self._outlook(job), *self._data(job, node), *self._gang(job, nodes))
        held = ["An earlier plan held this room for it."] if job.promised and job.name in self._standing.kept else []
        return " ".join((*parts, *held, self._proof))

    def _machine(self, job: Job, node: Node) -> Iterator[str]:
        traits = []
        if node.gpus:
            traits.append(counted(node.gpus, f"{node.gpu_type} GPU" if node.gpu_type else "GPU"))
        if node.spot:
            traits.append("spot")
        if node.price:
            traits.append(f"{number(node.price)} an hour")
        if traits:
            yield f"The node: {', '.join(traits)}."
        if node.gpus and job.uses_gpus and (others := [t for t in self._standing.suitable(job) if t != node.gpu_type]):
            yield f"It also accepts {names([each or 'untyped' for each in others])}."

    def _outlook(self, job: Job) -> Iterator[str]:
        if (terms := self._terms.get(job.name)) is None:
            return
        if job.never_ends:
            if terms.cost:
                yield f"It costs {number(terms.cost)} over {duration(self._standing.policy.horizon)}."
            return
        text = f"should finish in {duration(terms.finish * HOUR)}"
        if job.deadline is not None:
            latest = max(terms.finish, terms.finish_upper)
            if duration(latest * HOUR) != duration(terms.finish * HOUR):
                text += f", or at the outside in {duration(latest * HOUR)}"
            margin = duration(abs(job.deadline - latest * HOUR))
            text += f", {margin} {'before' if on_time(job, latest) else 'after'} its deadline"
        if terms.cost:
            text += f", at a cost of {number(terms.cost)}"
        basis = "earlier runs" if job.name in self._predicted else "the default" if job.runtime is None else None
        yield f"It gives no run time; by {basis}, it {text}." if basis else f"It {text}."

    def _data(self, job: Job, node: Node) -> Iterator[str]:
        for name in job.datasets:
            distance = self._standing.cluster.dataset(name).distance(node.name)
            yield f"Dataset {quote(name)} is {self._reach(distance) or 'fetched from afar'}."
        if job.image and job.image in node.images:
            yield "Its image is cached there."

    def _gang(self, job: Job, nodes: Sequence[str]) -> Iterator[str]:
        if len(nodes) > 1:
            spread, where = self._standing.cluster.spread(nodes), f"on {counted(len(set(nodes)), 'node')}"
            if spread and (reach := self._reach(spread)):
                where += f" {reach}"
            yield f"It {'completes' if job.running else 'is one of'} a gang of {len(nodes):,}, {where}."

    def _reach(self, distance: int) -> str | None:
        topology = self._standing.instance.topology
        if distance > len(topology):
            return None
        return f"in the same {topology[-distance]}" if distance else "on the node"


def proof(plan: Plan) -> str:
    if plan.status == "optimal":
        return "The plan is proved optimal."
    claims = []
    if (waiting := plan.objectives.get("waiting")) and (least := plan.bounds.waiting):
        claims.append(
            f"leaves a weight of {number(waiting)} waiting, where at least {number(rounded_down(least))} must"
        )
    if plan.bounds.score is not None:
        gap = proved_gap(plan.score, plan.bounds.score)
        claims.append(f"scores within {gap} of the best that is level with it in the tiers")
    if not claims:
        return "The plan is the best found in the time allowed, with no bound proved."
    return f"The plan {', and '.join(claims)}."
