"""Could the difference between two snapshots spoil a plan? It is far cheaper to tell than to check the plan."""

from collections.abc import Collection, Mapping

from instances.importers.kubernetes.objects import BUDGET, NODE, POD, Kind, Object, Objects


def harmless(old: Objects, new: Objects, sent: Mapping[str, str], evicted: Collection[str]) -> bool:
    """The plan's own doing is no harm: `sent` has the node of each pod that it has bound. Both are by UID."""
    for kind, items in new.items():
        before = old[kind]
        if items is before or kind == BUDGET:  # budgets are read afresh before evicting
            continue
        if not before.keys() <= items.keys() and any(
            before[key]["metadata"].get("uid") not in evicted for key in before.keys() - items.keys()
        ):
            return False
        for key, item in items.items():
            if (was := before.get(key)) is item or item["metadata"].get("uid") in evicted:
                continue
            if not _alike(kind, was, item, sent):
                return False
    return True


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
    metadata, finished = pod["metadata"], pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
    return metadata["uid"], metadata.get("labels"), metadata.get("deletionTimestamp"), finished


def _node_facts(node: Object) -> tuple[object, ...]:
    metadata, status = node["metadata"], node.get("status", {})
    conditions = {each["type"]: each["status"] for each in status.get("conditions") or ()}
    named = (metadata.get(field) for field in ("uid", "labels", "annotations", "deletionTimestamp"))
    return *named, node.get("spec"), status.get("allocatable"), conditions
