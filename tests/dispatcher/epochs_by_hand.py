"""Epochs as a dispatcher would have them, for the parts that only report on one."""

from dispatcher.epoch import Bound, Epoch, Wait
from instances.importers.kubernetes.reading import Reading
from instances.reading import to_instance
from optimizer import solve
from tests.kube.objects import pod


def solved(document, began=1.8e9):
    """Each replica has a pod, `job-rank`. Only a job that waits for quota wants no node."""
    instance = to_instance(document)
    plan = solve(instance, solver="greedy" if len(instance.jobs) > 20 else "auto")
    pods = {job.name: tuple(pod(f"{job.name}-{rank}") for rank in range(job.replicas)) for job in instance.jobs}
    epoch = Epoch(began, Reading(instance, pods, {}), plan, seconds={"plan": 0.25})
    for entry in plan.placements:
        seats = zip(pods[entry.job], entry.replicas, strict=True)
        epoch.bound += [Bound(member, replica.node, entry.job) for member, replica in seats]
    for entry in plan.waiting:
        epoch.waits += [Wait(member, entry.reason, entry.reason.code != "over_quota") for member in pods[entry.job]]
    return epoch
