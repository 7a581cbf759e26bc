"""Pods, gangs and nodes that come and go. The seed decides each step, but timing decides what it meets."""

import itertools
from random import Random

from deploy.local.cluster import repeating
from tests.kube.auditor import gang_of, is_live, node_of
from tests.kube.objects import GPU_TYPE, job, node, pod, priority_class

TYPES = ("A100", "T4")
PRIORITIES = {"low": -10, "usual": 0, "high": 10}
NODES, PODS, GANGS = 6, 24, 3  # about how many there are at a time
ASIDE = "aside"  # begins the names of what is left alone


class Churn:
    def __init__(self, cluster, auditor, seed):
        self._cluster, self._auditor, self._random = cluster, auditor, Random(seed)
        self._serial = itertools.count()
        for name, value in PRIORITIES.items():
            cluster.create(priority_class(name, value))
        for kind in TYPES * (NODES // 2):
            self.add_node(kind)

    def running(self):
        steps = {self._submit_pod: 8, self._end_pod: 3, self._submit_gang: 2, self._replace_node: 1, self._cordon: 1}

        def step():
            self._random.choices(list(steps), list(steps.values()))[0]()

        return repeating(step, lambda: self._random.expovariate(8))

    def add_node(self, kind, prefix="node", **fields):
        added = node(
            f"{prefix}-{next(self._serial)}", gpu_type=kind, **{"gpus": 8, "cpu": 24, "memory": "64Gi"} | fields
        )
        self._auditor.nodes[added["metadata"]["name"]] = added
        self._cluster.create(added)

    def _needs(self):
        draw = self._random.choice
        return {
            "gpus": draw([0, 1, 1, 2, 4]),
            "cpu": draw(["500m", 2, 8]),
            "memory": draw(["1Gi", "20Gi"]),
            "priorityClassName": draw(list(PRIORITIES)),
            "nodeSelector": draw([{}, {}, {GPU_TYPE: draw(TYPES)}]),
        }

    def _submit_pod(self):
        self._cluster.create(pod(f"pod-{next(self._serial)}", **self._needs()))
        if len(lone := self._lone_pods()) > PODS:
            self._cluster.delete(self._random.choice(lone), grace=30)

    def _end_pod(self):
        if bound := list(filter(node_of, self._lone_pods())):
            self._cluster.finish(self._random.choice(bound))

    def _submit_gang(self):
        self._cluster.create(job(f"gang-{next(self._serial)}", self._random.randint(2, 5), **self._needs()))
        if len(gangs := self._ours("jobs")) > GANGS:
            self._cluster.delete(self._random.choice(gangs))

    def _replace_node(self):
        self.add_node(self._random.choice(TYPES))
        self._cluster.delete(self._random.choice(self._ours("nodes")))

    def _cordon(self):
        chosen = self._random.choice(self._ours("nodes"))
        self._cluster.patch(chosen, {"spec": {"unschedulable": not chosen["spec"].get("unschedulable")}})

    def _lone_pods(self):
        return [each for each in self._ours("pods") if is_live(each) and not gang_of(each)]

    def _ours(self, kind):
        return [each for each in self._cluster.list(kind) if not each["metadata"]["name"].startswith(ASIDE)]
