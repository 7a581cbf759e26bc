"""Could the difference between two snapshots spoil a plan? It is far cheaper to tell than to check the plan."""

from collections.abc import Collection, Mapping, Sequence

from instances.importers.kubernetes.objects import BUDGET, NODE, POD, Kind, Object, Objects
from instances.importers.kubernetes.pods import has_finished


def touched(old: Objects, new: Objects, sent: Mapping[str, str], evicted: Collection[str]) -> set[str] | None:
    """The names of the nodes, and the UIDs of the pods, that have changed. None if a change may reach further.

    The plan's own doing is no change: `sent` has the node of each pod that it has bound. Both are by UID.
    """
    found: set[str] = set()
    for kind, items in new.items():
        before = old[kind]
        if items is before or kind == BUDGET:  # budgets are read afresh before evicting
            continue
        changed = [key for key, item in items.items() if before.get(key) is not item]
        for key in (*changed, *(before.keys() - items.keys())):
            was, item = before.get(key), items.get(key)
            versions = [each for each in (was, item) if each]
            if versions[-1]["metadata"].get("uid") in evicted or (item and _alike(kind, was, item, sent)):
                continue
            if not _is_local(kind, versions):
                return None
            found.update([key] if kind == NODE else (mark for pod in versions for mark in _marks(pod)))
    return found


def _is_local(kind: Kind, versions: Sequence[Object]) -> bool:
    """Does it leave alone the pods on other nodes, as long as those have no rules of their own?"""
    if kind == NODE:
        return bool(versions[0]["metadata"].get("labels") == versions[-1]["metadata"].get("labels"))
    return kind == POD and not any("podAntiAffinity" in (pod["spec"].get("affinity") or {}) for pod in versions)


def _marks(pod: Object) -> list[str]:
    return [str(mark) for mark in (pod["metadata"]["uid"], pod["spec"].get("nodeName"), _nominated(pod)) if mark]


def _alike(kind: Kind, old: Object | None, new: Object, sent: Mapping[str, str]) -> bool:
    if old is None:
        return kind == POD and not (new["spec"].get("nodeName") or _nominated(new))
    if kind != POD:
        return _node_facts(old) == _node_facts(new) if kind == NODE else old == new
    if _pod_facts(old) != _pod_facts(new):
        return False
    if node := sent.get(new["metadata"]["uid"]):
        return bool({**old["spec"], "nodeName": node} == new["spec"])
    annotated = old["metadata"].get("annotations") == new["metadata"].get("annotations")
    return bool(annotated and old["spec"] == new["spec"] and _nominated(old) == _nominated(new))


def _nominated(pod: Object) -> object:
    """Another scheduler's nomination takes room."""
    return None if pod["spec"].get("nodeName") else pod.get("status", {}).get("nominatedNodeName")


def _pod_facts(pod: Object) -> tuple[object, ...]:
    metadata = pod["metadata"]
    return metadata["uid"], metadata.get("labels"), metadata.get("deletionTimestamp"), has_finished(pod)


def _node_facts(node: Object) -> tuple[object, ...]:
    metadata, status = node["metadata"], node.get("status", {})
    conditions = {each["type"]: each["status"] for each in status.get("conditions") or ()}
    named = (metadata.get(field) for field in ("uid", "labels", "annotations", "deletionTimestamp"))
    return *named, node.get("spec"), status.get("allocatable"), conditions
