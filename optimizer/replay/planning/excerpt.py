"""A small instance that has the same best plans for a shortlist as the whole epoch has.

Of nodes that the jobs cannot tell apart it keeps as many as they could use. It keeps one of every sort even if it is
full, because a job that waits is scored on the best nodes for it. What cannot change on a node is one job.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from formulations.standing import standing
from instances.bulk import revised
from instances.cluster import Node
from instances.instance import Instance
from instances.jobs import HeldReplica, Job, Promise, Running
from instances.policy import Policy
from instances.quantities import milli
from instances.selectors import Toleration
from optimizer.replay.planning.queues import Accounts
from optimizer.replay.planning.shortlist import Shortlist
from optimizer.replay.scene import JobState, NodeState, Scene

_BLANK = Job(name="the rest")
_GOES_ANYWHERE = {"runtime": 0.0, "tolerations": (Toleration(operator="Exists"),)}
_MOST_KEPT = 64  # ways to sort the nodes


class Excerpts:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._sorts: dict[frozenset[str], list[int]] = {}
        self._folded: dict[int, tuple[Hashable, Job | None]] = {}
        self._stated: dict[tuple[int, int], Node] = {}
        self._holders = [index for index, node in enumerate(scene.instance.nodes) if node.datasets or node.images]

    def cut(self, short: Shortlist, policy: Policy, accounts: Accounts) -> Instance:
        scene, nodes = self._scene, self._nodes(short)
        shown, sharers = dict(short.victims), scene.sharers.sum(axis=1)
        for node in filter(sharers.__getitem__, nodes):
            shown |= {name: state for name, state in scene.residents[node].items() if _shares(state.job)}
        rest = filter(None, (self._rest(node, shown) for node in nodes))
        fields = {
            "nodes": tuple(map(self._node_now, nodes)),
            "jobs": (*rest, *map(scene.job_now, (*shown.values(), *short.jobs))),
            "queues": accounts.queues_for(list(shown)),
        }
        excerpt = scene.instance.model_copy(update=fields | {"policy": policy})
        if policy.weights.unfairness:
            standing(excerpt).fair_share = accounts.fair_share(excerpt)
        return excerpt

    def _nodes(self, short: Shortlist) -> list[int]:
        scene, seats = self._scene, short.seats.tolist()
        fetching = any(state.job.datasets or state.job.image for state in short.jobs)
        sort = self.sort(self._label_keys(short, fetching))
        chosen = {node for state in short.victims.values() for node in state.nodes}
        if any(need.shares for need in short.needs):
            chosen.update(np.flatnonzero((short.seats > 0) & scene.sharers.any(axis=1)).tolist())
        if fetching:
            chosen.update(node for node in self._holders if scene.state[node] <= NodeState.UP)

        # A lone replica pays the same on any node of a sort that is in use, so it is offered the tightest.
        lone = len(short.jobs) == 1 and short.needs[0].replicas == 1
        order = np.lexsort((scene.release_at, scene.free[:, 0], scene.free_gpus, short.seats == 0))
        order = order[(scene.usable & (scene.state <= NodeState.UP))[order]].tolist()
        booting = np.where(scene.state == NodeState.BOOTING, scene.ready_at, 0)
        state, ready_at, gpus, free = (a.tolist() for a in (scene.state, booting, scene.free_gpus, scene.free))
        taken: dict[Hashable, int] = {}
        for node in order:
            key: Hashable = sort[node], state[node], ready_at[node]
            if not seats[node] and key in taken:
                continue
            taken[key] = 0
            if seats[node] and node not in chosen:
                key = key, self._use(node), None if lone else (gpus[node], *free[node])
                taken[key] = taken.get(key, 0) + 1
            if taken[key] <= seats[node]:
                chosen.add(node)
        return sorted(chosen)

    def _node_now(self, index: int) -> Node:
        """One that neither boots nor closes is stated in the same way from epoch to epoch."""
        key = index, int(self._scene.state[index])
        if (node := self._stated.get(key)) is None:
            node = self._scene.node_now(index)
            if key[1] != NodeState.BOOTING and node.closes_in is None:
                self._stated[key] = node
        return node

    def _use(self, node: int) -> bool | None:
        """Does a job run on it yet? None if none is even promised there."""
        residents, now = self._scene.residents[node], self._scene.now
        return any(state.starts_at <= now for state in residents.values()) if residents else None

    def _label_keys(self, short: Shortlist, fetching: bool) -> frozenset[str]:
        keys = {key for need in short.needs for key in need.label_keys}
        keys.update(each.key for state in short.jobs for wish in state.job.prefer for each in wish.match)
        topology = self._scene.instance.topology
        if fetching or any(need.replicas > 1 for need in short.needs):
            keys.update(topology)
        depth = max((at + 1 for at, key in enumerate(topology) if key in keys), default=0)
        return frozenset((*keys, *topology[:depth]))

    def sort(self, label_keys: frozenset[str]) -> list[int]:
        """By node: a number that is equal for those that differ only in their names and in other labels."""
        if label_keys not in self._sorts:
            if len(self._sorts) >= _MOST_KEPT:
                self._sorts.clear()
            numbers: dict[Hashable, int] = {}
            traits = (
                (repr(vars(node) | {"name": None, "labels": None}), *map(node.labels.get, label_keys))
                for node in self._scene.instance.nodes
            )
            self._sorts[label_keys] = [numbers.setdefault(each, len(numbers)) for each in traits]
        return self._sorts[label_keys]

    def _rest(self, node: int, shown: dict[str, JobState]) -> Job | None:
        """One job that takes what the node's other residents do. Like them, it is only promised until one runs."""
        scene = self._scene
        states = [state for name, state in scene.residents[node].items() if name not in shown]
        runs = any(state.starts_at <= scene.now for state in states)
        key = runs, *[(state.name, state.replicas) for state in states]
        if node not in self._folded or self._folded[node][0] != key:
            self._folded[node] = key, _folded(scene, node, states, runs) if states else None
        rest = self._folded[node][1]
        while rest and (rest.name in scene.pending or rest.name in scene.running):
            rest = revised(rest, name=f"{rest.name}'")
        return rest


def _shares(job: Job) -> bool:
    return job.uses_gpus and job.gpus < 1


def _folded(scene: Scene, index: int, states: list[JobState], runs: bool) -> Job:
    node, devices, amounts = scene.instance.nodes[index], set[int](), Counter[str]()
    for job, replica in _replicas_on(node.name, states):
        devices.update(replica.gpus)
        for name, amount in (("cpu", job.cpu), ("memory", job.memory), *job.resources.items()):
            if amount:
                amounts[name] += milli(amount)
    resources = {name: amount / 1000 if amount % 1000 else amount // 1000 for name, amount in amounts.items()}
    fields: dict[str, Any] = {name: resources.pop(name) for name in ("cpu", "memory") if name in resources}
    if resources:
        fields["resources"] = resources
    replicas = (HeldReplica(node=node.name, gpus=tuple(sorted(devices))),)
    if runs:
        fields["running"] = Running(replicas=replicas)
    else:
        fields |= _GOES_ANYWHERE | {"promised": Promise(replicas=replicas)}
        if devices and node.gpu_type:
            fields["gpu_types"] = (node.gpu_type,)
    return revised(_BLANK, name=f"the rest of {node.name}", gpus=len(devices), **fields)


def _replicas_on(node: str, states: list[JobState]) -> Iterator[tuple[Job, HeldReplica]]:
    return ((state.job, each) for state in states for each in state.replicas if each and each.node == node)
