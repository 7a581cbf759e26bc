"""PodDisruptionBudgets as Berth's budgets."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from instances.importers.kubernetes.objects import Object
from instances.jobs import Job
from instances.limits import MAX_COUNT
from instances.quotas import Budget
from instances.selectors import JobSelector

_LABEL = "budget:"  # and the budget's key: on each job that has a pod under it


class _Cover(NamedTuple):
    key: str
    selector: JobSelector


class Budgets:
    """A gang's pods may be under different budgets, so each job is labelled with the budgets of all its pods."""

    def __init__(self) -> None:
        self._selectors: dict[str, object] = {}
        self._covers: dict[str, list[_Cover]] = {}  # by namespace
        self._marked: dict[str, tuple[Job, Sequence[Object], Job]] = {}

    def apply(
        self, objects: Mapping[str, Object], jobs: Sequence[Job], pods: Mapping[str, Sequence[Object]]
    ) -> tuple[list[Budget], Sequence[Job]]:
        if not objects:
            return [], jobs
        self._follow(objects)
        before, self._marked = self._marked, {}
        marked = []
        for job in jobs:
            if job.running and (job.preemptible or job.movable):
                known = before.get(job.name)
                if known is None or known[0] is not job or known[1] != pods[job.name]:
                    known = job, pods[job.name], self._mark(job, pods[job.name])
                self._marked[job.name] = known
            marked.append(self._marked[job.name][2] if job.name in self._marked else job)
        used = set().union(*(job.labels for _, _, job in self._marked.values()))
        budgets = [
            Budget(name=key, labels={_LABEL + key: ""}, max_disrupted=disruptions_allowed(objects[key]))
            for key in sorted(objects)
            if _LABEL + key in used
        ]
        return budgets, marked

    def _follow(self, objects: Mapping[str, Object]) -> None:
        selectors = {key: _part(budget, "spec").get("selector") for key, budget in objects.items()}
        if selectors != self._selectors:
            self._selectors, self._covers, self._marked = selectors, defaultdict(list), {}
            for key, selector in selectors.items():
                if selector is not None:
                    self._covers[key.rpartition("/")[0]].append(_Cover(key, selector_of(selector)))

    def _mark(self, job: Job, pods: Sequence[Object]) -> Job:
        keys = [self._covering(pod["metadata"]) for pod in pods]
        if any(len(each) > 1 for each in keys):  # the Eviction API refuses such a pod outright
            return job.model_copy(update={"preemptible": False, "movable": False})
        labels = {_LABEL + key: "" for each in keys for key in each}
        return job.model_copy(update={"labels": job.labels | labels}) if labels else job

    def _covering(self, metadata: Object) -> list[str]:
        covers = self._covers.get(metadata.get("namespace", ""), ())
        return [cover.key for cover in covers if cover.selector.selects(metadata.get("labels") or {})]


def selector_of(selector: Object) -> JobSelector:
    """One that can't be read protects its whole namespace."""
    try:
        match = [each | {"values": each.get("values") or ()} for each in selector.get("matchExpressions") or ()]
        return JobSelector.model_validate({"labels": selector.get("matchLabels") or {}, "match": match})
    except (ValueError, TypeError, AttributeError):
        return JobSelector()


def disruptions_allowed(budget: Object) -> int:
    """Nothing, until the disruption controller has seen the budget as it now is."""
    status = _part(budget, "status")
    allowed, seen = status.get("disruptionsAllowed"), status.get("observedGeneration", 0)
    generation = budget["metadata"].get("generation", 0)
    if not all(type(each) is int for each in (allowed, seen, generation)) or seen < generation:
        return 0
    return min(max(0, status["disruptionsAllowed"]), MAX_COUNT)


def _part(budget: Object, name: str) -> Object:
    return part if isinstance(part := budget.get(name), dict) else {}
