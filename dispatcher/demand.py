"""The GPUs that waiting pods ask for, as an autoscaler needs to hear of them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dispatcher.epoch import Epoch, Wait
from formulations.standing import Role, Standing, standing
from instances.jobs import Job

ANY_TYPE = "any"

Tally = dict[tuple[str, ...], float]


class Demand(NamedTuple):
    waited_for: Tally  # by GPU type and queue: each pod once, under the type that suits it best
    usable: Tally  # the same pods, under every type that they accept
    held_back: Tally  # by queue and reason: the pods that more nodes would not help


def demand(epoch: Epoch) -> Demand:
    """Every type and queue of the instance is listed, so that a series is there before it is first needed."""
    instance, found = epoch.reading.instance, Demand(defaultdict(float), defaultdict(float), defaultdict(float))
    for gpu_type in {*instance.gpu_types, *(node.gpu_type or ANY_TYPE for node in instance.nodes if node.gpus)}:
        for queue in ("", *instance.queues):
            found.waited_for[gpu_type, queue] = found.usable[gpu_type, queue] = 0.0
    if not epoch.waits:
        return found
    known = standing(instance)
    prices: dict[int, dict[str | None, float]] = {}
    for job, role, wait in _waiting_for_gpus(epoch, known):
        if not wait.wants_node:
            found.held_back[job.queue or "", wait.reason.code] += role.gpus_asked
            continue
        for place, gpu_type in enumerate(_types(known, job, wait, prices)):
            key, gpus = (gpu_type or ANY_TYPE, job.queue or ""), role.take.get(gpu_type) or role.gpus_asked
            found.usable[key] += gpus
            found.waited_for[key] += 0 if place else gpus
    return found


def _waiting_for_gpus(epoch: Epoch, known: Standing) -> Iterator[tuple[Job, Role, Wait]]:
    waits = {wait.pod["metadata"]["uid"]: wait for wait in epoch.waits}
    for name, job in (*known.pending.items(), *known.flexible.items()):
        pods = epoch.reading.pods.get(name, ())
        for role, pod in zip(known.shapes[name].roles_by_rank(len(pods)), pods, strict=False):
            if role.uses_gpus and (wait := waits.get(pod.get("metadata", {}).get("uid"))):
                yield job, role, wait


def _types(known: Standing, job: Job, wait: Wait, prices: dict[int, dict[str | None, float]]) -> list[str | None]:
    """The best first: that on which its run costs least, and then the fastest."""
    if job.running and (running_on := known.type_now(job)):
        return [running_on]
    if node := known.cluster.nodes.get(wait.nominated or ""):
        return [node.gpu_type]
    if not (suitable := known.suitable(job)):
        return [*(job.gpu_types or (job.runtime if isinstance(job.runtime, dict) else ()))] or [None]
    if (per_gpu := prices.get(id(suitable))) is None:
        per_gpu = prices[id(suitable)] = {
            gpu_type: min((k.node.price / k.node.gpus for kinds in by_role for k in kinds if k.node.gpus), default=0.0)
            for gpu_type, by_role in suitable.items()
        }
    hours = {gpu_type: known.runtime(job, gpu_type) for gpu_type in per_gpu}
    return sorted(per_gpu, key=lambda each: (per_gpu[each] * hours[each], hours[each], each or ""))
