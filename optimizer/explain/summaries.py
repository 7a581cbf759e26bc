"""One or two sentences on what a plan does with a job."""

from formulations.checker import Figures
from formulations.standing import Standing
from formulations.standing.times import HOUR, restart_loss
from instances.errors import quote
from instances.jobs import Job
from instances.plan import Plan
from optimizer.explain.explanation import Outcome
from optimizer.explain.words import counted, duration, names, node_names, number


def summary(standing: Standing, plan: Plan, figures: Figures, job: Job, fate: Outcome, nodes: tuple[str, ...]) -> str:
    name, there = quote(job.name), node_names(nodes)
    was = node_names(seat.node for seat in standing.seats(job))
    followers = [each.job for each in (*plan.placements, *plan.moves, *plan.resizes) if job.name in each.after]
    yielding = f" Its room goes to {names(followers)}." if followers else ""
    match fate:
        case "waiting":
            return f"{name} waits.{_reservation(plan, job)}"
        case "unrepaired":
            return f"{name} runs on {there}, and still lacks {counted(standing.size_now(job) - len(nodes), 'replica')}."
        case "placed":
            return f"{name} starts on {there}.{_start(standing, plan, figures, job)}"
        case "evicted":
            return f"{name} is evicted from {was}.{_eviction(standing, plan, job)}"
        case "moved":
            return f"{name} moves from {was} to {there}.{yielding}{_vacating(standing, plan, job)}"
        case "resized" if job.damaged:
            return f"{name} is repaired, and then runs on {there}."
        case "resized":
            verb = "grows" if len(nodes) > standing.size_now(job) else "shrinks"
            return f"{name} {verb} from {standing.size_now(job):,} to {counted(len(nodes), 'replica')}.{yielding}"
        case "exiting":
            return f"{name} is on its way out of {was}, and counts as gone.{yielding}"
    return f"{name} keeps running on {there}. {_safety(job)}"


def unmet_limits(figures: Figures) -> str:
    """`solve` fails with such a plan, so it must not be explained as if all were well."""
    misses = [f"{each.name} is {number(each.value)}, above {number(each.limit)}" for each in figures.unmet_limits]
    return f" This plan does not meet policy.limits: {'; '.join(misses)}." if misses else ""


def _reservation(plan: Plan, job: Job) -> str:
    for held in plan.reservations:
        if held.job == job.name:
            nodes = node_names(replica.node for replica in held.replicas)
            return f" Room on {nodes} is reserved for it, and will be free in {duration(held.starts_in)}."
    return ""


def _start(standing: Standing, plan: Plan, figures: Figures, job: Job) -> str:
    placement, terms = next(each for each in plan.placements if each.job == job.name), figures.jobs[job.name]
    text = " An earlier plan promised it that room, and the promise binds." if job.name in standing.kept else ""
    if placement.after:
        text += f" It needs {names(placement.after)} to leave first."
    if launched := [replica.node for replica in placement.replicas if replica.node in plan.launches]:
        text += f" The plan launches {node_names(launched)}."
    if job.never_ends:
        return f"{text} It costs {number(terms.cost)} over the policy's horizon."
    finish = duration(terms.finish * HOUR)
    if (at_most := duration(terms.finish_upper * HOUR)) != finish:
        finish += f", or {at_most} by its upper run time"
    return f"{text} It should finish in {finish}, at a cost of {number(terms.cost)}."


def _eviction(standing: Standing, plan: Plan, job: Job) -> str:
    served = next(each.for_ for each in plan.evictions if each.job == job.name)
    text = f" It gives way to {names(served)}." if served else ""
    if job.value:
        return f"{text} It is optional, and its value of {number(job.value)} is forgone."
    return f"{text} That adds {number(standing.weight(job) * restart_loss(job))} to disruption."


def _vacating(standing: Standing, plan: Plan, job: Job) -> str:
    left = [seat.node for seat in standing.seats(job)]
    if closing := [node for node in left if standing.drains(job, node)]:
        return f" That takes it off {node_names(closing)}, closed to new work."
    released = [node for node in left if node in plan.releases]
    return f" That releases {node_names(released)}." if released else ""


def _safety(job: Job) -> str:
    if job.value:
        return "It is optional, so any plan that finds a better use for its room may evict it."
    powers = [
        power
        for power, allowed in (
            ("evict it for a job of higher rank", job.preemptible),
            ("move it", job.movable),
            ("resize it", job.elastic),
        )
        if allowed
    ]
    if not powers:
        return "No plan can change that: it is not preemptible, movable or elastic."
    return f"A plan may {' or '.join(powers)}; this one does not."
