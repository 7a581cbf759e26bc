"""Follows every revision of a cluster's pods, and notes each bind that breaks a rule. It uses none of Berth's code."""

import threading
import time
from collections import Counter

from kubernetes.utils import parse_quantity

from deploy.local.client import RefusedError
from deploy.local.cluster import TRANSIENT

GANG, SIZE = "kueue.x-k8s.io/pod-group-name", "kueue.x-k8s.io/pod-group-total-count"


def node_of(pod):
    return pod["spec"].get("nodeName")


def has_ended(pod):
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def is_live(pod):
    return not has_ended(pod) and "deletionTimestamp" not in pod["metadata"]


def gang_of(pod):
    return pod["metadata"].get("labels", {}).get(GANG)


def has_condition(pod, kind, status):
    return any((each["type"], each["status"]) == (kind, status) for each in pod["status"].get("conditions", ()))


def half_bound(pods):
    members = [pod for pod in pods if gang_of(pod) and is_live(pod) and node_of(pod)]
    bound = Counter(map(gang_of, members))
    return {gang_of(pod) for pod in members if bound[gang_of(pod)] < int(pod["metadata"]["annotations"][SIZE])}


def waiting(pods):
    return [pod for pod in pods if is_live(pod) and not node_of(pod)]


def untold(pods):
    return {pod["metadata"]["name"] for pod in waiting(pods) if not has_condition(pod, "PodScheduled", "False")}


class Auditor:
    """Nodes are made known to it before they are created, and their names are never used again."""

    def __init__(self, cluster):
        self.nodes, self.faults = {}, []
        self.binds, self.evicted = 0, set()
        self.on_bind = lambda pod: None
        self._cluster, self._pods, self._over = cluster, {}, False
        self._version = self._newest()
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._over = True
        self._thread.join()

    def catch_up(self):
        """Waits until it has seen a change that is made now."""
        probe = {"containers": [{"name": "main", "image": "none"}], "schedulerName": "nobody"}
        pod = self._cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}, "spec": probe})
        self._cluster.delete(pod)
        self._cluster.until(lambda: self._version >= int(pod["metadata"]["resourceVersion"]))

    def _follow(self):
        while not self._over:
            try:
                self._watch()
            except TRANSIENT:
                time.sleep(0.1)

    def _watch(self):
        for event in self._cluster.watch("pods", self._version, seconds=1):
            pod = event["object"]
            if event["type"] == "ERROR":
                self._replay()
                return
            self._version = int(pod["metadata"]["resourceVersion"])
            self._see(pod)
            if event["type"] == "DELETED":
                del self._pods[pod["metadata"]["uid"]]

    def _replay(self):
        """A restarted API server can't watch from before its start, but etcd still has each revision."""
        for version in range(self._version + 1, self._newest() + 1):
            try:
                path = f"/api/v1/pods?resourceVersionMatch=Exact&resourceVersion={version}"
                pods = {pod["metadata"]["uid"]: pod for pod in self._cluster.request("GET", path)["items"]}
            except RefusedError as error:
                if error.status == 410:  # compacted
                    continue
                raise
            self._pods = {uid: pod for uid, pod in self._pods.items() if uid in pods}
            for pod in sorted(pods.values(), key=lambda pod: int(pod["metadata"]["resourceVersion"])):
                self._see(pod)
            self._version = version

    def _newest(self):
        return int(self._cluster.request("GET", "/api/v1/pods?limit=1")["metadata"]["resourceVersion"])

    def _see(self, pod):
        before, self._pods[pod["metadata"]["uid"]] = self._pods.get(pod["metadata"]["uid"]), pod
        if has_condition(pod, "DisruptionTarget", "True"):
            self.evicted.add(pod["metadata"]["uid"])
        if node_of(pod) and not (before and node_of(before)):
            self.on_bind(pod)
            self.binds += 1
            self.faults += [f"{pod['metadata']['name']} on {node_of(pod)}: {fault}" for fault in self._judge(pod)]

    def _judge(self, pod):
        node, used = self.nodes[node_of(pod)], Counter()
        if not pod["spec"].get("nodeSelector", {}).items() <= node["metadata"]["labels"].items():
            yield "its selector doesn't match"
        # A pod that is being deleted keeps its room until it has ended.
        for other in self._pods.values():
            if node_of(other) == node_of(pod) and not has_ended(other):
                asked = other["spec"]["containers"][0]["resources"]["requests"]
                used.update({"pods": 1} | {resource: parse_quantity(amount) for resource, amount in asked.items()})
        for resource, amount in used.items():
            if amount > parse_quantity(node["status"]["allocatable"].get(resource, 0)):
                yield f"{resource} is overfilled"
