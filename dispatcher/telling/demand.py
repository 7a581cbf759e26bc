"""The GPUs that waiting pods ask for, as an autoscaler needs to hear of them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from dispatcher.epoch import Epoch, Wait
from formulations.standing import Kind, Role, standing
from instances.importers.kubernetes.devices.cards import SORTS
from instances.importers.kubernetes.devices.gpu_types import TYPES_ANNOTATION
from instances.importers.kubernetes.objects import Object
from instances.importers.kubernetes.reading import UnmodelledError
from instances.importers.kubernetes.requests import requests_of
from instances.importers.kubernetes.selection import REQUIRED
from instances.jobs import Job

ANY_TYPE = "any"
_TYPE_LABELS = tuple(dict.fromkeys(label for sort in SORTS.values() for label in sort.type_labels))

Tally = dict[tuple[str, ...], float]


class Demand(NamedTuple):
    waited_for: Tally  # by GPU type and queue: each pod once, under the type that suits it best
    usable: Tally  # the same pods, under every type that they accept
    held_back: Tally  # by queue and reason: the pods for which no node is asked


class _Want(NamedTuple):
    wait: Wait
    queue: str
    gpus: Mapping[str | None, float]  # on each type that would do, the best first


def demand(epoch: Epoch) -> Demand:
    """Every type and queue of the instance is listed, so that a series is there before it is first needed."""
    instance, found = epoch.reading.instance, Demand(defaultdict(float), defaultdict(float), defaultdict(float))
    for known_type in {*instance.gpu_types, *(node.gpu_type or ANY_TYPE for node in instance.nodes if node.gpus)}:
        for queue in ("", *instance.queues):
            found.waited_for[known_type, queue] = found.usable[known_type, queue] = 0.0
    for wait, queue, by_type in _Wants(epoch) if epoch.waits else ():
        if not wait.wants_node:
            found.held_back[queue, wait.reason.code] += min(by_type.values())
            continue
        for place, (gpu_type, gpus) in enumerate(by_type.items()):
            found.usable[gpu_type or ANY_TYPE, queue] += gpus
            found.waited_for[gpu_type or ANY_TYPE, queue] += 0 if place else gpus
    return found


class _Wants:
    def __init__(self, epoch: Epoch) -> None:
        self._epoch, self._standing = epoch, standing(epoch.reading.instance)
        self._planned = {entry.job: entry.replicas for entry in epoch.plan.placements} if epoch.plan else {}
        self._orders: dict[tuple[int, str], list[str | None]] = {}  # by the suitable nodes' identity, and the run time

    def __iter__(self) -> Iterator[_Want]:
        known, waits = self._standing, {wait.pod["metadata"]["uid"]: wait for wait in self._epoch.waits}
        for name, job in (*known.pending.items(), *known.flexible.items()):
            pods = self._epoch.reading.pods.get(name, ())
            for rank, (role, pod) in enumerate(zip(known.shapes[name].roles_by_rank(len(pods)), pods, strict=False)):
                if (wait := waits.pop(pod.get("metadata", {}).get("uid"), None)) and role.uses_gpus:
                    types = self._types(job, rank, pod) if wait.wants_node else ()
                    yield _Want(wait, job.queue or "", _taken(role, types or _types_named(pod) or [None]))
        for wait in waits.values():  # those that are in no job
            with suppress(UnmodelledError):
                if gpus := sum(amount for name, amount in requests_of(wait.pod).items() if name in SORTS):
                    yield _Want(wait, "", dict.fromkeys(_types_named(wait.pod) or [None], gpus / 1000))

    def _types(self, job: Job, rank: int, pod: Object) -> Sequence[str | None]:
        """First that which the plan chose. Failing that, the one on which its run costs least, then the fastest."""
        known = self._standing
        if job.running and (running_on := known.type_now(job)):
            return [running_on]
        if not (suitable := known.suitable(job)):
            # The reader narrows `gpu_types` to those that nodes offer, which are just the ones that won't do.
            return _types_named(pod) or (tuple(job.runtime) if isinstance(job.runtime, dict) else job.gpu_types)
        if (order := self._orders.get(key := (id(suitable), repr(job.runtime)))) is None:
            hours = {name: known.runtime(job, name) for name in suitable}
            order = sorted(suitable, key=lambda name: (_gpu_price(suitable[name]) * hours[name], hours[name]))
            self._orders[key] = order
        planned = [known.cluster.nodes[each.node].gpu_type for each in self._planned.get(job.name, ())[rank : rank + 1]]
        return sorted(order, key=lambda name: name not in planned) if planned else order


def _gpu_price(kinds_by_role: Sequence[Sequence[Kind]]) -> float:
    nodes = (kind.node for kinds in kinds_by_role for kind in kinds)
    return min((node.price / node.gpus for node in nodes if node.gpus), default=0.0)


def _taken(role: Role, types: Sequence[str | None]) -> dict[str | None, float]:
    return {name: role.take.get(name, role.gpus_asked) if name else role.gpus_asked for name in types}


def _types_named(pod: Object) -> Sequence[str | None]:
    """For a pod that suits no node, as when the nodes of its type have been scaled to none."""
    named = (pod["metadata"].get("annotations") or {}).get(TYPES_ANNOTATION, "")
    selector = pod["spec"].get("nodeSelector") or {}
    selected = [selector[label] for label in _TYPE_LABELS if selector.get(label)]
    return [*filter(None, map(str.strip, named.split(",")))] or selected[:1] or _types_required(pod)


def _types_required(pod: Object) -> list[str]:
    affinity = (pod["spec"].get("affinity") or {}).get("nodeAffinity") or {}
    terms = (affinity.get(REQUIRED) or {}).get("nodeSelectorTerms") or ()
    rules = (rule for term in terms for rule in term.get("matchExpressions") or ())
    typed = (rule for rule in rules if rule["key"] in _TYPE_LABELS and rule["operator"] == "In")
    return [name for rule in typed for name in rule.get("values") or () if name]
