"""Topology spread constraints, which depend on the nodes and on where other pods are."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from typing import NamedTuple

from instances.cluster import Node
from instances.errors import quote
from instances.importers.kubernetes.objects import Object, Objects
from instances.importers.kubernetes.reading import Fields, UnmodelledError
from instances.importers.kubernetes.rules.affinity import namespace_of, pod_conditions, selecting
from instances.importers.kubernetes.rules.domains import Domains
from instances.importers.kubernetes.rules.gangs import Mixed, identity
from instances.importers.kubernetes.rules.marks import BOUND, MARK, NAMESPACE_LABEL, both, domain_key, may_arrive
from instances.importers.kubernetes.selection import selection_fields
from instances.jobs import Demand, Job
from instances.selectors import Expression, JobSelector, Rule, SpreadRule, Toleration

SOFT_WEIGHT = 1.0  # as much as a preferred term of full weight


class _View(NamedTuple):
    """The nodes whose pods a constraint counts."""

    key: str
    keys: tuple[str, ...]  # a node must have those of all the pod's constraints that are as hard as this one
    selector: tuple[tuple[str, str], ...]
    affinity: tuple[tuple[Expression, ...], ...]
    tolerations: tuple[Toleration, ...] | None

    def includes(self, node: Node) -> bool:
        return (
            all(key in node.labels for key in self.keys)
            and _admits(self.selector, self.affinity, node)
            and (self.tolerations is None or _tolerated(self.tolerations, node))
        )


class _Constraint(NamedTuple):
    rule: SpreadRule
    view: _View
    min_domains: int


class Spread:
    """Only sees to it that a pending pod's constraints can be read. `Spreading` applies them, once jobs are known."""

    def refresh(self, objects: Objects) -> bool:
        return False

    def node(self, node: Object, fields: Fields) -> None:
        pass

    def pod(self, pod: Object, fields: Fields) -> None:
        if pod["spec"].get("topologySpreadConstraints") and may_arrive(fields):
            list(_constraints(pod))


class Spreading:
    """`hosts` gives the node of each bound pod that a selector picks and that is not terminating."""

    def __init__(self, domains: Domains, mixed: Mixed, hosts: Callable[[JobSelector], Iterable[str]]) -> None:
        self._domains, self._mixed, self._hosts = domains, mixed, hosts
        self._views: dict[_View, tuple[str, Mapping[str, str]]] = {}
        self._reached: dict[object, tuple[int, bool]] = {}
        self._counts: dict[object, Counter[str]] = {}

    def constrained(self, job: Job, pods: Iterable[Object]) -> Job:
        constraints: list[_Constraint] = []
        for pod in pods:
            constraints += [each for each in _constraints(pod) if each not in constraints]
        hard = [each for each in constraints if each.rule.weight is None]
        # One stepwise constraint narrows the job's nodes, and with them the domains that the others would compare.
        if not all(self._is_expressible(job, each) for each in hard):
            job = reduce(self._stepwise, hard, job)
            constraints = [each for each in constraints if each not in hard]
        rules = [each.rule.model_copy(update={"in_": self._seen(each.view)[0]}) for each in constraints]
        return job.model_copy(update={"spread": tuple(rules)})

    def _seen(self, view: _View) -> tuple[str, Mapping[str, str]]:
        """A key that only the view's nodes have, and their values for it."""
        if view not in self._views:
            values = {node.name: node.labels[view.key] for node in self._domains.nodes if view.includes(node)}
            if len(values) == len(self._domains.values(view.key)):
                key = self._domains.key(domain_key(view.key))
            else:
                key = f"{MARK}spread/{view.key}/{hashlib.sha256(repr(view).encode()).hexdigest()[:12]}"
                self._domains.added[key] = values
            self._views[view] = key, values
        return self._views[view]

    def _is_expressible(self, job: Job, constraint: _Constraint) -> bool:
        """Berth's rule takes the least count over the domains that the job can reach, and counts whole jobs."""
        count, reaches_all = self._reach(job, constraint.view)
        misjudged = self._mixed.missed(constraint.rule) or self._mixed.overrated(constraint.rule)
        return reaches_all and count >= constraint.min_domains and not misjudged

    def _reach(self, job: Demand, view: _View) -> tuple[int, bool]:
        """How many domains the view has, and whether the job's selectors admit a node in each."""
        selector = tuple(job.node_selector.items())
        if (key := (view, selector, job.node_affinity)) not in self._reached:
            nodes = self._present(view)
            every = {node.labels[view.key] for node in nodes}
            reached = {node.labels[view.key] for node in nodes if _admits(selector, job.node_affinity, node)}
            self._reached[key] = len(every), reached == every
        return self._reached[key]

    def _present(self, view: _View) -> list[Node]:
        nodes = map(self._domains.by_name.__getitem__, self._seen(view)[1])
        return [node for node in nodes if node.state != "launchable"]

    def _stepwise(self, job: Job, constraint: _Constraint) -> Job:
        """Rules out the domains that are full now, and lets no other counted newcomer into the one that it takes."""
        rule, view = constraint.rule, constraint.view
        counts = self._count(rule, view)
        least = min(counts.values()) if len(counts) >= constraint.min_domains else 0
        counted = rule.selects(job.labels) or job.name in self._mixed.missed(rule)
        needs = [Expression(key=view.key, operator="Exists")]
        if full := sorted(value for value, count in counts.items() if count + counted - least > rule.max_skew):
            needs.append(Expression(key=view.key, operator="NotIn", values=tuple(full)))
        newcomers = (*rule.match, Expression(key=BOUND, operator="DoesNotExist"))
        alone = Rule.model_validate({"labels": rule.labels, "match": newcomers, "in": domain_key(view.key)})
        affinity = tuple(both(job.node_affinity, [needs]))
        return job.model_copy(update={"node_affinity": affinity, "apart": (*job.apart, alone)})

    def _count(self, rule: SpreadRule, view: _View) -> Counter[str]:
        if (key := (identity(rule), view)) not in self._counts:
            values = self._seen(view)[1]
            counts = self._counts[key] = Counter({values[node.name]: 0 for node in self._present(view)})
            counts.update(values[node] for node in self._hosts(rule) if node in values)
        return self._counts[key]


def _constraints(pod: Object) -> Iterator[_Constraint]:
    written = pod["spec"].get("topologySpreadConstraints") or ()
    for each in written:
        if (hardness := each.get("whenUnsatisfiable")) not in ("DoNotSchedule", "ScheduleAnyway"):
            raise UnmodelledError(f"Berth doesn't know the value {quote(hardness)} of `whenUnsatisfiable`")
        keys = sorted({other["topologyKey"] for other in written if other.get("whenUnsatisfiable") == hardness})
        # Unlike an affinity term's, an empty selector here counts nobody.
        wanted = pod_conditions(each, pod["metadata"].get("labels") or {}) or pod_conditions({}, {})
        rule = {
            **selecting([{"key": NAMESPACE_LABEL, "operator": "In", "values": [namespace_of(pod)]}, *wanted]),
            "in": each["topologyKey"],
            "max_skew": each["maxSkew"],
            "weight": SOFT_WEIGHT if hardness == "ScheduleAnyway" else None,
        }
        view = _view(pod["spec"], each, keys)
        yield _Constraint(SpreadRule.model_validate(rule), view, int(each.get("minDomains") or 1))


def _view(spec: Object, constraint: Object, keys: list[str]) -> _View:
    fields = selection_fields(spec)
    fields.pop("prefer", None)
    own = Demand.model_validate({"name": "pod", **fields})
    tolerations = own.tolerations if constraint.get("nodeTaintsPolicy") == "Honor" else None
    if constraint.get("nodeAffinityPolicy") == "Ignore":
        return _View(constraint["topologyKey"], tuple(keys), (), (), tolerations)
    selector = tuple(sorted(own.node_selector.items()))
    return _View(constraint["topologyKey"], tuple(keys), selector, own.node_affinity, tolerations)


def _admits(selector: Iterable[tuple[str, str]], affinity: tuple[tuple[Expression, ...], ...], node: Node) -> bool:
    return all(node.labels.get(key) == value for key, value in selector) and any(
        all(expression.holds(node.labels) for expression in term) for term in affinity or [()]
    )


def _tolerated(tolerations: tuple[Toleration, ...], node: Node) -> bool:
    return all(any(each.tolerates(taint) for each in tolerations) for taint in node.taints if taint.forbids)
