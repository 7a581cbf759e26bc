"""Why each pod still waits, and whether an autoscaler should hear of it."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from dispatcher.acting.starts import Start, node_of, uid_of
from dispatcher.epoch import Epoch, Wait
from instances.errors import counted
from instances.importers.kubernetes.objects import Object
from instances.importers.kubernetes.pools import pool_of
from instances.instance import Instance
from instances.plan import Reason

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
) -> Iterator[Wait]:
    """`reasons` are by job, and overrule the plan's. With pools, it is the plan that says which nodes to ask for."""
    reading, plan = epoch.reading, epoch.plan
    planned = {each.job: each.reason for each in (*plan.waiting, *plan.unrepaired)} if plan else {}
    bound, starts = {uid_of(each.pod) for each in epoch.bound}, {start.name: start for start in held}
    for key, refusal in reading.refused.items():
        yield Wait(pods[key], refusal, not has_pools and refusal.code in _SHORT_OF_ROOM)
    for job in reading.instance.jobs:
        if job.running and not (job.damaged or job.elastic):
            continue
        reason = reasons.get(job.name) or planned.get(job.name, _NEXT_EPOCH)
        if start := starts.get(job.name):
            for pod, replica in start.seats:
                to_launch = replica.node in start.launches
                yield Wait(pod, reason, to_launch, replica.node if job.name in promised and not to_launch else None)
        else:
            wants_node = not has_pools and reason.code in _SHORT_OF_ROOM
            left = (pod for pod in reading.pods[job.name] if not node_of(pod) and uid_of(pod) not in bound)
            yield from (Wait(pod, reason, wants_node) for pod in left)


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
