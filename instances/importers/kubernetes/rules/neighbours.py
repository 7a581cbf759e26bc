"""Finishes the rules about other pods, once all jobs and nodes are known.

Kubernetes judges one pod at a time, and Berth the state after a whole plan. The rules are narrowed here until any plan
that meets them could also have been reached pod by pod.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from instances.cluster import Node
from instances.columns import Columns
from instances.importers.kubernetes.objects import Object, key_of
from instances.importers.kubernetes.reading import Member
from instances.importers.kubernetes.rules.domains import Domains, label_of
from instances.importers.kubernetes.rules.gangs import Mixed, harmless_within, identity, joined
from instances.importers.kubernetes.rules.marks import BOUND, EVERYWHERE, GANG, is_bound
from instances.importers.kubernetes.rules.spread import Spreading
from instances.jobs import Job
from instances.selectors import Expression, JobSelector, NearRule, Rule

Pods = Mapping[str, tuple[Object, ...]]  # by job
R = TypeVar("R", bound=Rule)
_IS_BOUND, _IS_PENDING = Expression(key=BOUND, operator="Exists"), Expression(key=BOUND, operator="DoesNotExist")


class Neighbours:
    """Keeps the nodes that it has labelled, so that they stay the same objects while nothing changes."""

    def __init__(self) -> None:
        self._last: tuple[Columns[Node], Mapping[str, Mapping[str, str]], Columns[Node]] | None = None

    def settle(
        self,
        nodes: Columns[Node],
        topology: Sequence[str],
        jobs: Sequence[Job],
        pods: Pods,
        members: Iterable[Member],
    ) -> tuple[Columns[Node], Sequence[Job], Pods]:
        """`members` include the bound pods that are in no job. Those that a rule concerns become jobs of no size."""
        members = [member for member in members if member.job]
        if not any(map(_has_rules, members)):
            return nodes, jobs, pods
        domains = Domains(nodes.rows, topology)
        settled = _Settling(domains, jobs, pods, members).jobs()
        if added := {job.name for job in settled[len(jobs) :]}:
            pods = {**pods, **{each.job.name: (each.pod,) for each in members if each.job and each.job.name in added}}
        return self._labelled(nodes, domains.added), settled, pods

    def _labelled(self, nodes: Columns[Node], added: Mapping[str, Mapping[str, str]]) -> Columns[Node]:
        def labelled(node: Node) -> Node:
            more = {label: values[node.name] for label, values in added.items() if node.name in values}
            return node.model_copy(update={"labels": node.labels | more})

        if not added:
            return nodes
        if not (self._last and self._last[0] is nodes and self._last[1] == added):
            self._last = nodes, added, Columns(tuple(map(labelled, nodes.rows)))
        return self._last[2]


def _has_rules(member: Member) -> bool:
    job = member.job
    return bool(job and (job.near or job.apart or (member.ours and "topologySpreadConstraints" in member.pod["spec"])))


class _Settling:
    def __init__(self, domains: Domains, jobs: Sequence[Job], pods: Pods, members: Sequence[Member]) -> None:
        self._domains, self._pods = domains, pods
        self._by_key = {member.job.name: member.job for member in members if member.job}
        parts = {
            name: [self._by_key[key] for key in map(key_of, own) if key in self._by_key]
            for name, own in pods.items()
            if len(own) > 1
        }
        parts = self._parts = {name: own for name, own in parts.items() if own}
        self._jobs = {
            job.name: job.model_copy(update=joined(job, parts[job.name])) if job.name in parts else job for job in jobs
        }
        self._mixed = Mixed(self._jobs, {name: own for name, own in parts.items() if name in self._jobs})
        self._spreading = Spreading(domains, self._mixed, self._hosts)
        self._selected: dict[Any, list[Job]] = {}

    def jobs(self) -> list[Job]:
        jobs = list(map(self._settled, self._jobs.values()))
        return jobs + [self._settled(job) for job in self._bystanders(jobs)]

    def _settled(self, job: Job) -> Job:
        arriving = [pod for pod in self._pods.get(job.name, ()) if job.movable or not is_bound(pod)]
        if spreading := [pod for pod in arriving if pod["spec"].get("topologySpreadConstraints")]:
            job = self._spreading.constrained(job, spreading)
        if not (job.near or job.apart):
            return job
        near, apart = self._near(job)
        apart = [each for rule in (*job.apart, *apart) for each in self._apart(job, rule)]
        changes = {"near": tuple(map(self._keyed, near)), "apart": tuple(map(self._keyed, apart))}
        return job if (job.near, job.apart) == tuple(changes.values()) else job.model_copy(update=changes)

    def _keyed(self, rule: R) -> R:
        key = self._domains.key(rule.in_)
        return rule if key == rule.in_ else rule.model_copy(update={"in_": key})

    def _apart(self, job: Job, rule: Rule) -> Iterator[Rule]:
        """A gang is kept away whole if any of its pods is."""
        yield rule
        missed = self._mixed.missed(rule) if rule.weight is None else []
        if job.name in missed and harmless_within(rule, self._parts[job.name]):
            missed.remove(job.name)
        if missed:
            yield rule.model_copy(update={"labels": {}, "match": (_gangs("In", missed),)})

    def _near(self, job: Job) -> tuple[list[NearRule], list[Rule]]:
        """Its `near` rules, and the `apart` rule that lets only one job a plan be the first of its kind."""
        hard = [rule for rule in job.near if rule.weight is None]
        soft = [rule.model_copy(update={"first": True}) for rule in job.near if rule.weight is not None]
        near: list[NearRule] = []
        apart: list[Rule] = []
        for rule in hard:
            if self._stands_alone(job, rule, [label_of(other.in_) for other in hard if _alike(rule, other)]):
                own = {"labels": {GANG: job.name}, "match": ()} if GANG in job.labels else {}
                near.append(rule.model_copy(update={**own, "first": True}))
                rivals = (*rule.match, _IS_PENDING, *([_gangs("NotIn", [job.name])] if own else ()))
                apart += [Rule.model_validate({"labels": rule.labels, "match": rivals, "in": EVERYWHERE})]
            else:
                unsure = [_gangs("NotIn", names)] if (names := self._mixed.overrated(rule)) else []
                near.append(rule.model_copy(update={"match": (*rule.match, _IS_BOUND, *unsure)}))
        return near + soft, apart

    def _stands_alone(self, job: Job, rule: NearRule, keys: Sequence[str]) -> bool:
        """The first-pod rule: one of its own pods matches, and no other job's does on a node with one of the keys."""
        own = {key_of(pod) for pod in self._pods.get(job.name, ())}
        if not any(rule.selects(self._by_key[key].labels) for key in own if key in self._by_key):
            return False
        others = (self._domains.by_name.get(_host(other)) for other in self._bound(rule) if other.name not in own)
        return not any(node and key in node.labels for node in others for key in keys)

    def _hosts(self, selector: JobSelector) -> Iterator[str]:
        return (_host(job) for job in self._bound(selector) if job.running and not job.running.exiting)

    def _bound(self, selector: JobSelector) -> list[Job]:
        """The bound pods that it selects."""
        if (key := identity(selector)) not in self._selected:
            having = (self._by_label.get(label, []) for label in (*selector.labels.items(), (BOUND, "")))
            found = min(having, key=len)
            self._selected[key] = [job for job in found if BOUND in job.labels and selector.selects(job.labels)]
        return self._selected[key]

    @cached_property
    def _by_label(self) -> Mapping[tuple[str, str], list[Job]]:
        index = defaultdict(list)
        for job in self._by_key.values():
            for label in job.labels.items() if job.running else ():
                index[label].append(job)
        return index

    def _bystanders(self, jobs: Sequence[Job]) -> Iterator[Job]:
        """Pods of DaemonSets and the like, whose room is already taken off their nodes."""
        arriving = filter(_may_arrive, jobs)
        rules = {identity(rule): rule for job in arriving for rule in (*job.near, *job.apart, *job.spread)}
        concerned = {job.name for rule in rules.values() for job in self._bound(rule)}
        concerned.update(key for key, job in self._by_key.items() if job.running and job.apart)
        if concerned := concerned - self._jobs.keys():
            concerned -= {key_of(pod) for own in self._pods.values() for pod in own}
        for job in map(self._by_key.__getitem__, sorted(concerned)):
            if job.running and _host(job) in self._domains.by_name:
                running = {"replicas": [{"node": _host(job)}], "exiting": job.running.exiting}
                apart = [rule for rule in job.apart if rule.weight is None]
                yield Job.model_validate({"name": job.name, "labels": job.labels, "apart": apart, "running": running})


def _may_arrive(job: Job) -> bool:
    return job.running is None or job.movable or job.damaged


def _host(job: Job) -> str:
    replica = job.running.replicas[0] if job.running else None
    return replica.node if replica else ""


def _alike(one: JobSelector, other: JobSelector) -> bool:
    return identity(one) == identity(other)


def _gangs(operator: Any, names: Iterable[str]) -> Expression:
    return Expression(key=GANG, operator=operator, values=tuple(names))
