"""Pod affinity and anti-affinity as `near` and `apart`. What depends on other pods is left to `neighbours`."""

from collections.abc import Iterable, Mapping

from instances.importers.kubernetes.objects import NAMESPACE, Object, Objects
from instances.importers.kubernetes.reading import Fields
from instances.importers.kubernetes.rules.marks import (
    BOUND,
    NAMESPACE_LABEL,
    add_rule,
    domain_key,
    is_bound,
    is_stored,
    may_arrive,
)
from instances.importers.kubernetes.selection import FULL_WEIGHT, PREFERRED, REQUIRED
from instances.selectors import JobSelector

_NOBODY = {"key": NAMESPACE_LABEL, "operator": "In", "values": [""]}


def conditions(selector: Object) -> list[Fields]:
    """A label selector as a list of expressions."""
    equal = [_among(key, [value]) for key, value in sorted((selector.get("matchLabels") or {}).items())]
    return equal + [
        {"key": each["key"], "operator": each["operator"], "values": each.get("values") or []}
        for each in selector.get("matchExpressions") or ()
    ]


def pod_conditions(term: Object, own: Mapping[str, str]) -> list[Fields]:
    """What a term or a spread constraint asks of other pods' labels. A null selector picks nobody."""
    if (selector := term.get("labelSelector")) is None:
        return [_NOBODY]
    return conditions(selector) + [
        {"key": key, "operator": operator, "values": [own[key]]}
        for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
        for key in term.get(field) or ()
        if key in own
    ]


def selecting(expressions: Iterable[Fields]) -> Fields:
    """A rule's `labels` and `match`. Jobs are indexed by label, so as much as possible goes there."""
    labels: dict[str, str] = {}
    match = []
    for each in expressions:
        values = each.get("values", ())
        plain = each["operator"] == "In" and len(values) == 1 and labels.setdefault(each["key"], values[0]) == values[0]
        if not plain and each not in match:
            match.append(each)
    return {"labels": labels, "match": match}


def namespace_of(pod: Object) -> str:
    return pod["metadata"].get("namespace") or "default"


def _among(key: str, values: list[str]) -> Fields:
    return {"key": key, "operator": "In", "values": values}


def _chooser(selector: Object) -> JobSelector:
    return JobSelector.model_validate({"match": conditions(selector)})


def _widened(term: Object) -> Object:
    """To kube-scheduler 1.34, a newcomer's selector that a namespace without labels meets picks all namespaces."""
    selector = term.get("namespaceSelector")
    return term | {"namespaceSelector": {}} if selector and _chooser(selector).selects({}) else term


class Affinity:
    """Also gives each job the labels that rules select it by."""

    def __init__(self) -> None:
        self._namespaces: Mapping[str, dict[str, str]] = {}
        self._consulted = False

    def refresh(self, objects: Objects) -> bool:
        before = self._namespaces
        self._namespaces = {name: each["metadata"].get("labels") or {} for name, each in objects[NAMESPACE].items()}
        if stale := self._consulted and self._namespaces != before:
            self._consulted = False
        return stale

    def node(self, node: Object, fields: Fields) -> None:
        pass

    def pod(self, pod: Object, fields: Fields) -> None:
        labels = {**(pod["metadata"].get("labels") or {}), **fields.get("labels", {})}
        labels[NAMESPACE_LABEL] = namespace_of(pod)
        fields["labels"] = {**labels, BOUND: ""} if is_bound(pod) else labels
        if affinity := pod["spec"].get("affinity"):
            self._rules(pod, fields, affinity.get("podAffinity") or {}, affinity.get("podAntiAffinity") or {})

    def _rules(self, pod: Object, fields: Fields, near: Object, apart: Object) -> None:
        for term in apart.get(REQUIRED) or ():
            add_rule(fields, "apart", self._rule(pod, term, [term if is_bound(pod) else _widened(term)]))
        if not may_arrive(fields):
            return
        for term in (together := near.get(REQUIRED) or []):
            add_rule(fields, "near", self._rule(pod, term, together))  # only a pod that meets every term counts
        for kind, section in (("near", near), ("apart", apart)):
            for wish in section.get(PREFERRED) or ():
                rule = self._rule(pod, wish["podAffinityTerm"], [wish["podAffinityTerm"]])
                fields[kind] = [*fields.get(kind, ()), {**rule, "weight": wish["weight"] / FULL_WEIGHT}]

    def _rule(self, pod: Object, term: Object, selecting_terms: list[Object]) -> Fields:
        # The API server merges `matchLabelKeys` into the selector once, so a label that changes later has no say.
        own = {} if is_stored(pod) else pod["metadata"].get("labels") or {}
        wanted = [each for term in selecting_terms for each in (*pod_conditions(term, own), *self._places(term, pod))]
        return {**selecting(wanted), "in": domain_key(term["topologyKey"])}

    def _places(self, term: Object, pod: Object) -> list[Fields]:
        """The namespaces that the term lists, and those that it selects."""
        names = set(term.get("namespaces") or ())
        if (selector := term.get("namespaceSelector")) is None:
            return [_among(NAMESPACE_LABEL, sorted(names) or [namespace_of(pod)])]
        if not (chooser := _chooser(selector)).match:
            return []
        self._consulted = True
        names.update(name for name, labels in self._namespaces.items() if chooser.selects(labels))
        if chooser.selects({}):  # as in Kubernetes, a namespace that is not known has no labels
            others = sorted(self._namespaces.keys() - names)
            return [{"key": NAMESPACE_LABEL, "operator": "NotIn", "values": others}] if others else []
        return [_among(NAMESPACE_LABEL, sorted(names)) if names else _NOBODY]
