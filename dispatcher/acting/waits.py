"""Why each pod still waits, and whether an autoscaler should hear of it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from dispatcher.acting.starts import Start
from dispatcher.epoch import Epoch, Wait
from formulations.standing import standing
from formulations.standing.queues import QUOTA_TOLERANCE
from instances.errors import counted
from instances.importers.kubernetes.objects import Object, node_of, uid_of
from instances.importers.kubernetes.pools import pool_of
from instances.instance import Instance
from instances.plan import Plan, Reason

_NAMES_SHOWN = 3
_SHORT_OF_ROOM = frozenset(
    (
        "no_room",
        "no_matching_node",
        "replica_too_large",
        "gang_too_large",
        "sharing_rule",
        "placement_rule",
        "held_by_reservation",
        "may_not_preempt",
        "over_budget",
    )
)
_NEXT_EPOCH = Reason(code="next_epoch", message="It will be planned again in the next epoch.")


def waits_of(
    epoch: Epoch,
    pods: Mapping[str, Object],
    reasons: Mapping[str, Reason],
    held: Sequence[Start],
    promised: Collection[str],
    has_pools: bool,
    left_out: Sequence[str] = (),
) -> Iterator[Wait]:
    """`reasons` are by job, and overrule the plan's. With pools, it is the plan that says which nodes to ask for."""
    reading, plan = epoch.reading, epoch.plan
    planned = {each.job: each.reason for each in (*plan.waiting, *plan.unrepaired)} if plan else {}
    bound, starts = {uid_of(each.pod) for each in epoch.bound}, {start.name: start for start in held}
    surplus = _beyond_quota(reading.instance, plan) if plan and not has_pools else ()

    def unplaced(pod: Object, reason: Reason, queue_is_full: bool = False) -> Wait:
        if reason.code not in _SHORT_OF_ROOM:
            return Wait(pod, reason)
        if queue_is_full:
            return Wait(pod, with_sentence(reason, "No node is asked for it, since its queue's maximum is spoken for."))
        if left_out:
            return Wait(
                pod, with_sentence(reason, f"Pool {listed(left_out)} is left out for now: no node came from it.")
            )
        return Wait(pod, reason, not has_pools)

    yield from (unplaced(pods[key], refusal) for key, refusal in reading.refused.items())
    for job in reading.instance.jobs:
        if job.running and not (job.damaged or job.elastic):
            continue
        reason = reasons.get(job.name) or planned.get(job.name, _NEXT_EPOCH)
        if start := starts.get(job.name):
            for pod, replica in start.seats:
                to_launch = replica.node in start.launches
                yield Wait(pod, reason, to_launch, replica.node if job.name in promised and not to_launch else None)
        else:
            left = (pod for pod in reading.pods[job.name] if not node_of(pod) and uid_of(pod) not in bound)
            yield from (unplaced(pod, reason, job.name in surplus) for pod in left)


def _beyond_quota(instance: Instance, plan: Plan) -> set[str]:
    """The jobs that their queue's maximum would stop even if nodes came.

    Only like jobs are counted against each other, so one that no new node would help hides none that it would.
    """
    if not plan.waiting or all(queue.max is None for queue in instance.queues.values()):
        return set()
    known, surplus = standing(instance), set[str]()
    quotas = (quota for each in known.quotas.values() for quota in each if quota.gpu_type is None)
    spare: dict[str | None, float] = {quota.queue: quota.cap - quota.held for quota in quotas}
    for entry in plan.placements:
        if (queue := known.jobs[entry.job].queue) in spare and entry.job not in known.kept:
            spare[queue] -= known.shapes[entry.job].gpus_asked_at(len(entry.replicas))
    waiting = [(known.jobs[each.job], each.reason.code) for each in plan.waiting if each.reason.code in _SHORT_OF_ROOM]
    claimed = defaultdict[object, float](float)
    for job, code in sorted(waiting, key=lambda each: (-each[0].priority, -each[0].waited, each[0].name)):
        if job.queue in spare and (asked := known.shapes[job.name].gpus_asked_at(job.replicas)):
            sort = job.queue, code, job.gpu_types, repr(job.node_selector)
            if claimed[sort] + asked > spare[job.queue] + QUOTA_TOLERANCE:
                surplus.add(job.name)
            else:
                claimed[sort] += asked
    return surplus


def with_sentence(reason: Reason, sentence: str) -> Reason:
    return reason.model_copy(update={"message": f"{reason.message.rstrip('.')}. {sentence}"})


def outdated(cause: str) -> Reason:
    return Reason(code="plan_outdated", message=f"Its place in the plan no longer holds: {cause}. It is planned again.")


def held_up(start: Start, instance: Instance, hindrance: str | None) -> Reason:
    if start.launches:
        pools = sorted({pool_of(instance.nodes_by_name[name]) or name for name in start.launches})
        message = f"It waits for {counted(len(start.launches), 'new node')} from pool {listed(pools)}."
        return Reason(code="waiting_for_nodes", message=message, details={"pools": list(pools)})
    if start.after:
        jobs = sorted(start.after)
        return Reason(
            code="waiting_for_room", message=f"It waits for {listed(jobs)} to exit.", details={"jobs": [*jobs]}
        )
    return Reason(code="waiting_for_others", message=f"It relies on a job that has yet to start or exit: {hindrance}.")


def listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
