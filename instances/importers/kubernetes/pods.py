"""A pod as a job of one replica."""

from instances.errors import quote
from instances.importers.kubernetes.objects import PRIORITY_CLASS, Object, Objects
from instances.importers.kubernetes.reading import Fields, UnmodelledError
from instances.importers.kubernetes.requests import as_fields, requests_of
from instances.importers.kubernetes.selection import PREFERRED, REQUIRED
from instances.importers.kubernetes.settings import Dispatch

DEFAULT_SCHEDULER = "default-scheduler"
UNTOUCHABLE = {"preemptible": False, "movable": False, "value": None}  # a running job with these stays as it is

# Any other field of a PodSpec may bear on placement in a way that Berth doesn't know, so it makes the pod wait.
_PLACEMENT_FIELDS = {
    "affinity", "containers", "hostNetwork", "initContainers", "nodeName", "nodeSelector", "overhead",
    "preemptionPolicy", "priority", "priorityClassName", "resourceClaims", "resources", "runtimeClassName",
    "schedulerName", "schedulingGates", "schedulingGroup", "tolerations", "topologySpreadConstraints", "volumes",
    "workloadRef", "activeDeadlineSeconds", "os", "restartPolicy", "terminationGracePeriodSeconds",
}  # fmt: skip
_OTHER_FIELDS = {
    "automountServiceAccountToken", "dnsConfig", "dnsPolicy", "enableServiceLinks", "ephemeralContainers",
    "hostAliases", "hostIPC", "hostPID", "hostUsers", "hostname", "hostnameOverride", "imagePullSecrets",
    "readinessGates", "securityContext", "serviceAccount", "serviceAccountName", "setHostnameAsFQDN",
    "shareProcessNamespace", "subdomain",
}  # fmt: skip
_KNOWN_FIELDS = _PLACEMENT_FIELDS | _OTHER_FIELDS
_TERMS = {REQUIRED, PREFERRED}
_AFFINITIES = ("nodeAffinity", "podAffinity", "podAntiAffinity")
_LEAVE_ALONE = {"karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-evict"}
_MIRROR = "kubernetes.io/config.mirror"


def has_finished(pod: Object) -> bool:
    return (pod.get("status") or {}).get("phase") in ("Succeeded", "Failed")


def is_resident(pod: Object) -> bool:
    """A DaemonSet's pod or a static one: part of the node, rather than work on it."""
    metadata = pod["metadata"]
    owners = metadata.get("ownerReferences") or ()
    return _MIRROR in (metadata.get("annotations") or ()) or any(o.get("kind") in ("DaemonSet", "Node") for o in owners)


def has_controller(pod: Object) -> bool:
    return any(owner.get("controller") for owner in pod["metadata"].get("ownerReferences") or ())


def is_left_alone(pod: Object) -> bool:
    marks = pod["metadata"].get("annotations") or {}
    return any(marks.get(key, "false") != "false" for key in _LEAVE_ALONE)


def room_fields(key: str, pod: Object, node: str | None) -> Fields:
    """What counts of any pod, whoever schedules it."""
    metadata = pod["metadata"]
    fields = as_fields(requests_of(pod))
    fields["resources"]["pods"] = 1
    fields["name"], fields["labels"] = key, dict(metadata.get("labels") or ())
    if node:
        fields["running"] = {"replicas": [{"node": node}]}
        if metadata.get("deletionTimestamp"):
            fields["running"]["exiting"] = True
    return fields


def priority_fields(spec: Object, objects: Objects) -> Fields:
    """Admission copies a class into its pods, so only a pod that no API server has seen needs the class itself."""
    if spec.get("priority") is None and (name := spec.get("priorityClassName")):
        if found := objects[PRIORITY_CLASS].get(name):
            spec = {"preemptionPolicy": found.get("preemptionPolicy")} | spec | {"priority": found.get("value")}
        elif not spec.get("nodeName"):
            raise UnmodelledError(f"there is no priority class {quote(name)}", "invalid")
    fields: Fields = {"priority": spec["priority"]} if spec.get("priority") else {}
    if spec.get("preemptionPolicy") == "Never":
        fields["may_preempt"] = False
    return fields


def disruption_fields(pod: Object, annotated: Fields, dispatch: Dispatch) -> Fields:
    """Whether one of our pods may be evicted or moved. Nothing would bring a bare pod back, so it never moves."""
    free = not is_left_alone(pod)
    owned = has_controller(pod)
    preemptible = free and annotated.get("preemptible", owned or dispatch.preempt_bare_pods)
    movable = free and dispatch.moves and owned and annotated.get("movable", preemptible)
    return {"preemptible": preemptible, "movable": movable}


def is_understood(spec: Object) -> bool:
    return not _unknown_fields(spec)


def refuse_unknown_fields(spec: Object) -> None:
    if unknown := _unknown_fields(spec):
        raise UnmodelledError(f"Berth doesn't know what {quote('spec.' + unknown[0])} means for placement")


def _unknown_fields(spec: Object) -> list[str]:
    unknown = [] if spec.keys() <= _KNOWN_FIELDS else [key for key in spec if key not in _KNOWN_FIELDS and spec[key]]
    for name, affinity in (spec.get("affinity") or {}).items():
        if name in _AFFINITIES:
            unknown += [f"affinity.{name}.{key}" for key in affinity or () if key not in _TERMS]
        else:
            unknown.append(f"affinity.{name}")
    return unknown
