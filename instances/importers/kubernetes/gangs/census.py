"""Who of a gang is there, and which pending pods it takes to make it whole."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from instances.importers.kubernetes.faults import ODDITIES
from instances.importers.kubernetes.gangs.conventions import Group, Terms, group_of, leads, marked, rank_key, task_of
from instances.importers.kubernetes.objects import NODE, POD, PREFIX, Object, Objects
from instances.importers.kubernetes.pods import has_finished

BOUND_AT = PREFIX + "gang-bound-at"  # an annotation that comes with the binding
WHOLE = PREFIX + "GangWhole"  # a pod condition; whatever its status, the gang has been whole


@dataclass
class Census:
    """Each list is in rank order. Pods that are being deleted are in none."""

    bound: list[Object] = field(default_factory=list)
    pending: list[Object] = field(default_factory=list)
    gated: list[Object] = field(default_factory=list)
    succeeded: list[Object] = field(default_factory=list)
    failed: list[Object] = field(default_factory=list)

    @classmethod
    def of(cls, pods: Iterable[Object]) -> "Census":
        census = cls()
        for pod in sorted(pods, key=rank_key):
            phase = (pod.get("status") or {}).get("phase")
            if phase in ("Succeeded", "Failed"):
                (census.succeeded if phase == "Succeeded" else census.failed).append(pod)
            elif pod["metadata"].get("deletionTimestamp"):
                continue
            elif pod["spec"].get("nodeName"):
                census.bound.append(pod)
            else:
                (census.gated if pod["spec"].get("schedulingGates") else census.pending).append(pod)
        return census

    @cached_property
    def unfinished(self) -> list[Object]:
        return self.bound + self.pending + self.gated

    @cached_property
    def done(self) -> list[Object]:
        """The pods that succeeded in this run, and not in an earlier one under the same name."""
        if not self.succeeded or not self.unfinished:
            return []
        controllers = {controller_of(pod).get("uid") for pod in self.unfinished} - {None}
        began = min(map(created, self.unfinished + self.failed))
        unknown = float("inf") if self.bound or self.failed else float("-inf")
        return [
            pod
            for pod in self.succeeded
            if controller_of(pod).get("uid") in controllers or (_finished(pod) or unknown) >= began
        ]

    @cached_property
    def has_been_whole(self) -> bool:
        return any(map(whole_condition, self.bound))

    def lacks_launcher(self, terms: Terms) -> bool:
        """The MPI operator counts the launcher in minMember even when it won't make it until the workers are ready."""
        pods = self.unfinished + self.done
        if len(pods) < terms.least - 1 or terms.least < 2 or any(map(leads, pods)):
            return False
        return any(owner.get("kind") == "MPIJob" for owner in (*terms.owners, *map(controller_of, pods[:1]))) or (
            marked(pods[0], "training.kubeflow.org/operator-name") == "mpi-operator"
        )

    def least(self, terms: Terms) -> int:
        """How many pods make it whole for now."""
        return terms.least - (len(self.unfinished + self.done) < terms.least and self.lacks_launcher(terms))

    def is_whole(self, terms: Terms) -> bool:
        return not completion(self.bound + self.done, (), self.least(terms), terms.by_task)[1]


def completion(
    present: Sequence[Object], ready: Sequence[Object], least: int, by_task: Mapping[str, int]
) -> tuple[list[Object], dict[str, int]]:
    """The first of `ready` that bring `present` up to the minimums, and how many are still missing ("" is any task)."""
    lacking = Counter(by_task) - Counter(map(task_of, present) if by_task else ())
    chosen, others = [], []
    for pod in ready:
        if lacking and lacking[task := task_of(pod)] > 0:
            lacking[task] -= 1
            chosen.append(pod)
        else:
            others.append(pod)
    room = max(0, least - len(present) - len(chosen) - lacking.total())
    lacking[""] += max(0, room - len(others))
    return chosen + others[:room], dict(+lacking)


def pods_by_group(groups: Collection[Group], objects: Objects) -> dict[Group, list[Object]]:
    """A pod that has not finished on a node that has gone is lost."""
    found: dict[Group, list[Object]] = {group: [] for group in groups}
    for pod in objects[POD].values() if groups else ():
        try:
            if (group := group_of(pod)) in found and (
                not (node := pod["spec"].get("nodeName")) or node in objects[NODE] or has_finished(pod)
            ):
                found[group].append(pod)
        except ODDITIES:
            continue
    return found


def controller_of(pod: Object) -> Object:
    return next((owner for owner in pod["metadata"].get("ownerReferences") or () if owner.get("controller")), {})


def whole_condition(pod: Object) -> Object | None:
    conditions = (pod.get("status") or {}).get("conditions") or ()
    return next((condition for condition in conditions if condition.get("type") == WHOLE), None)


def created(pod: Object) -> float:
    return unix_time(pod["metadata"].get("creationTimestamp"))


def unix_time(text: object) -> float:
    """0 if it is not a time."""
    try:
        return datetime.fromisoformat(str(text)).timestamp()
    except (ValueError, OverflowError):
        return 0.0


def _finished(pod: Object) -> float:
    states = [status.get("state") or {} for status in pod["status"].get("containerStatuses") or ()]
    return max((unix_time((state.get("terminated") or {}).get("finishedAt")) for state in states), default=0.0)
