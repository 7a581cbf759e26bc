"""What becomes of jobs in a plan, and how two plans differ."""

from formulations.standing import standing
from instances.instance import Instance
from instances.jobs import Job
from instances.plan import Decisions
from optimizer.explain.explanation import Outcome
from optimizer.explain.reasons.roster import whereabouts


def outcome(job: Job, decisions: Decisions) -> Outcome:
    if job.running is None:
        return "placed" if any(each.job == job.name for each in decisions.placements) else "waiting"
    if job.running.exiting:
        return "exiting"
    if any(each.job == job.name for each in decisions.evictions):
        return "evicted"
    if any(each.job == job.name for each in decisions.moves):
        return "moved"
    if any(each.job == job.name for each in decisions.resizes):
        return "resized"
    return "unrepaired" if job.damaged else "running"


def nodes_by_job(instance: Instance, decisions: Decisions) -> dict[str, tuple[str, ...]]:
    """The node of each live replica, for the jobs present after the plan."""
    present = whereabouts(standing(instance), decisions)
    return {name: tuple([replica.node for replica in replicas if replica]) for name, replicas in present.items()}
