"""How a pod says which gang it is in, and where each convention keeps the gang's terms."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from instances.errors import quote
from instances.importers.kubernetes.objects import (
    KAI_GROUP,
    NATIVE_GROUP,
    PLUGINS_GROUP,
    PREFIX,
    VOLCANO_GROUP,
    WORKLOAD,
    Object,
    Objects,
)
from instances.importers.kubernetes.reading import UnmodelledError

GANG, SIZE = PREFIX + "gang", PREFIX + "gang-size"
KUEUE_SIZE = "kueue.x-k8s.io/pod-group-total-count"
INCOMPLETE = "gang_incomplete"

_MARKS = {  # a label or an annotation that names the gang; the first that a pod has counts
    GANG: "gang",
    "scheduling.x-k8s.io/pod-group": "coscheduling",
    "scheduling.k8s.io/group-name": "volcano",
    "pod-group-name": "kai",
    "kueue.x-k8s.io/pod-group-name": "kueue",
}
_MARK_KEYS = frozenset((*_MARKS, SIZE))
_KINDS = {
    "coscheduling": PLUGINS_GROUP,
    "volcano": VOLCANO_GROUP,
    "kai": KAI_GROUP,
    "native": NATIVE_GROUP,
    "workload": WORKLOAD,
}
_TASKS = (
    "volcano.sh/task-spec",
    "kai.scheduler/subgroup-name",
    "kueue.x-k8s.io/podset",
    "training.kubeflow.org/replica-type",
    "training.kubeflow.org/job-role",
    "jobset.sigs.k8s.io/replicatedjob-name",
    "kueue.x-k8s.io/role-hash",
)
_INDICES = (
    "kueue.x-k8s.io/pod-group-pod-index",
    "training.kubeflow.org/replica-index",
    "volcano.sh/task-index",
    "batch.kubernetes.io/job-completion-index",
    "apps.kubernetes.io/pod-index",
)
_LEADERS = frozenset(("launcher", "master", "mpimaster", "chief", "leader", "head", "driver"))
_COUNT = re.compile(r"[0-9]{1,9}")
_DIGITS = re.compile(r"[0-9]+")
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_./-]{0,316}")


class Group(NamedTuple):
    convention: str
    namespace: str
    name: str

    def __str__(self) -> str:
        """Its job's name. No pod's key has a colon."""
        return f"{self.convention}:{self.namespace}/{self.name}"


@dataclass(frozen=True)
class Terms:
    least: int = 1  # pods that must start together
    by_task: Mapping[str, int] = field(default_factory=dict)
    queue: str | None = None
    priority_class: str | None = None
    preemptible: bool = True
    within: str | None = None
    preferably_within: str | None = None
    resources: Mapping[str, Any] = field(default_factory=dict)  # what the `least` pods ask for in all
    owners: Sequence[Object] = ()


def group_of(pod: Object) -> Group | None:
    metadata, spec = pod["metadata"], pod["spec"]
    if "schedulingGroup" in spec and (name := (spec["schedulingGroup"] or {}).get("podGroupName")):
        return Group("native", metadata.get("namespace", ""), name)
    if reference := spec.get("workloadRef"):
        parts = (reference.get(part) or "" for part in ("name", "podGroup", "podGroupReplicaKey"))
        return Group("workload", metadata.get("namespace", ""), "/".join(parts).rstrip("/"))
    if _MARK_KEYS.isdisjoint(metadata.get("labels") or ()) and _MARK_KEYS.isdisjoint(metadata.get("annotations") or ()):
        return None
    for key, convention in _MARKS.items():
        if name := marked(pod, key):
            return Group(convention, metadata.get("namespace", ""), name)
    return Group("gang", metadata.get("namespace", ""), "") if marked(pod, SIZE) else None


def marked(pod: Object, *keys: str) -> str:
    """The first of these that the pod has, as an annotation or a label: projects differ, and so do their versions."""
    annotations, labels = pod["metadata"].get("annotations") or {}, pod["metadata"].get("labels") or {}
    for key in keys:
        if (value := annotations.get(key, labels.get(key))) not in (None, ""):
            return str(value)
    return ""


def task_of(pod: Object) -> str:
    return marked(pod, *_TASKS)


def leads(pod: Object) -> bool:
    return task_of(pod).lower() in _LEADERS


def rank_key(pod: Object) -> tuple[bool, str, int, int, str]:
    """Leaders first, then task by task in the order of the pods' indices, or else of the numbers in their names."""
    named = marked(pod, "kueue.x-k8s.io/pod-group-pod-index-label")
    outer, index = marked(pod, "jobset.sigs.k8s.io/job-index"), marked(pod, named, *_INDICES)
    name = _DIGITS.sub(lambda digits: digits[0].zfill(9), pod["metadata"]["name"])
    task = task_of(pod)
    return task.lower() not in _LEADERS, task, _index(outer), _index(index), name


def _index(text: str) -> int:
    return int(text) if _COUNT.fullmatch(text) else 0


def job_name(group: Group) -> str:
    if not group.name:
        raise UnmodelledError(f"{SIZE} is given, but no {GANG} names the gang", "invalid")
    if not NAME.fullmatch(group.name):
        raise UnmodelledError("its name must be made of letters, digits, dots, hyphens and underscores", "invalid")
    return str(group)


def terms_of(group: Group, pods: Sequence[Object], objects: Objects) -> Terms | None:
    """None if the group only names pods that are placed one by one."""
    job_name(group)
    if group.convention in ("gang", "kueue"):
        return Terms(_stated_size(pods, SIZE if group.convention == "gang" else KUEUE_SIZE))
    if (item := source_of(group, objects)) is None:
        kind, name = _KINDS[group.convention], quote(group.name.partition("/")[0])
        raise UnmodelledError(f"its {kind.name} {name} ({kind.group}) does not exist in this namespace", INCOMPLETE)
    try:
        if group.convention == "workload":
            return _workload_terms(group, item.get("spec") or {})
        return _native_terms(item.get("spec") or {}) if group.convention == "native" else _pod_group_terms(item)
    except (AttributeError, KeyError, TypeError) as error:  # a custom resource's schema is the cluster's own
        raise UnmodelledError(f"the spec of {group} has a field of the wrong shape", "invalid") from error


def _stated_size(pods: Sequence[Object], key: str) -> int:
    sizes = {_count(size, key) for size in {marked(pod, key) for pod in pods} if size}
    if not sizes:
        raise UnmodelledError(f"no pod of the gang says in {key} how many must start together", "invalid")
    return max(*sizes, 1)


def _count(value: object, place: str) -> int:
    if not _COUNT.fullmatch(str(value)):
        raise UnmodelledError(f"{place} must be a whole number, not {quote(str(value))}", "invalid")
    return int(str(value))


def source_of(group: Group, objects: Objects) -> Object | None:
    """The PodGroup or Workload that has its terms."""
    if (kind := _KINDS.get(group.convention)) is None:
        return None
    name = group.name.partition("/")[0]
    return objects[kind].get(f"{group.namespace}/{name}" if group.namespace else name)


def _workload_terms(group: Group, spec: Object) -> Terms | None:
    workload, name, *_ = *group.name.split("/"), ""
    for entry in spec.get("podGroups") or ():
        if entry.get("name") == name:
            return _native_terms(entry)
    raise UnmodelledError(f"the Workload {quote(workload)} has no pod group {quote(name)}", INCOMPLETE)


def _native_terms(spec: Object) -> Terms | None:
    gang = (spec.get("schedulingPolicy") or spec.get("policy") or {}).get("gang")
    levels = [entry["key"] for entry in (spec.get("schedulingConstraints") or {}).get("topology") or ()]
    if len(levels) > 1 or spec.get("resourceClaims"):
        raise UnmodelledError("Berth can't model a PodGroup with resourceClaims or several topology constraints")
    if gang is None and not levels:
        return None
    return Terms(
        max(1, _count((gang or {}).get("minCount", 1), "minCount")),
        priority_class=_text(spec, "priorityClassName"),
        within=str(levels[0]) if levels else None,
    )


def _pod_group_terms(item: Object) -> Terms:
    spec = item.get("spec") or {}
    _refuse_unmodelled(spec)
    by_task = {task: _count(least, "minTaskMember") for task, least in (spec.get("minTaskMember") or {}).items()}
    least = _count(spec.get("minMember") or 0, "minMember")
    if 0 < least < sum(by_task.values()):
        by_task = {}  # as in Volcano, where the smaller minMember then decides alone
    by_task |= {str(sub["name"]): _count(sub.get("minMember") or 0, "minMember") for sub in spec.get("subGroups") or ()}
    topology = spec.get("topologyConstraint") or {}
    return Terms(
        max(1, least, sum(by_task.values())),
        by_task,
        queue=_text(spec, "queue"),
        priority_class=_text(spec, "priorityClassName"),
        preemptible=spec.get("preemptibility") != "non-preemptible",
        within=_text(topology, "requiredTopologyLevel"),
        preferably_within=_text(topology, "preferredTopologyLevel"),
        resources=dict((spec.get("minResources") or {}).items()),
        owners=item["metadata"].get("ownerReferences") or (),
    )


def _text(spec: Object, key: str) -> str | None:
    return str(spec[key]) if spec.get(key) else None


def _refuse_unmodelled(spec: Object) -> None:
    subgroups = spec.get("subGroups") or ()
    asked = {
        "a hard networkTopology": spec.get("networkTopology") and spec["networkTopology"].get("mode") != "soft",
        "subGroupPolicy": spec.get("subGroupPolicy"),
        "minSubGroup": spec.get("minSubGroup"),
        "nested subGroups": any(sub.get("parent") for sub in subgroups),
        "a required topology for one of its subGroups": any(
            (sub.get("topologyConstraint") or {}).get("requiredTopologyLevel") for sub in subgroups
        ),
    }
    for what, present in asked.items():
        if present:
            raise UnmodelledError(f"Berth can't model a PodGroup with {what}")
