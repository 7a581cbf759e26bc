"""Which nodes a pod may use, and which it prefers."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from instances.errors import quote
from instances.importers.kubernetes.objects import Object
from instances.importers.kubernetes.reading import Fields, UnmodelledError
from instances.jobs import Job
from instances.selectors import Expression, Preference, Taint, Toleration

# Labels that the reader gives to nodes. No label in Kubernetes has a colon, so none can pass for one of these.
NAME_LABEL = "berth:node"
POOL_LABEL = "berth:pool"
AVOID_LABEL = "berth:avoid/"  # before the key of a PreferNoSchedule taint

HOSTNAME = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
FULL_WEIGHT = 100  # of a preferred term

_NOWHERE = [{"key": NAME_LABEL, "operator": "DoesNotExist"}]
_TOLERATION_FIELDS = ("key", "operator", "value", "effect")


def labels_of(node: Object) -> dict[str, str]:
    """Its own, and its name as one more, by which `matchFields` select it."""
    return (node["metadata"].get("labels") or {}) | {NAME_LABEL: node["metadata"]["name"]}


def selection_fields(spec: Object) -> Fields:
    fields: Fields = {}
    if selector := spec.get("nodeSelector"):
        fields["node_selector"] = dict(selector)
    if tolerations := spec.get("tolerations"):
        fields["tolerations"] = [_toleration(*map(each.get, _TOLERATION_FIELDS)) for each in tolerations]
    if not (affinity := (spec.get("affinity") or {}).get("nodeAffinity")):
        return fields
    if (required := affinity.get(REQUIRED)) is not None:
        fields["node_affinity"] = alternatives(required)
    fields["prefer"] = [
        {"weight": term["weight"] / FULL_WEIGHT, "match": match}
        for term in affinity.get(PREFERRED) or ()
        if (match := _expressions(term.get("preference") or {}))
    ]
    return fields


def alternatives(node_selector: Object) -> list[list[Fields]]:
    """A NodeSelector as a job's `node_affinity`. An empty term matches no node, and nor does an empty list of terms."""
    return list(filter(None, map(_expressions, node_selector.get("nodeSelectorTerms") or ()))) or [list(_NOWHERE)]


def _expressions(term: Object) -> list[Fields]:
    """None at all for a term that can't hold."""
    expressions = [_expression(each["key"], each) for each in term.get("matchExpressions") or ()]
    for each in term.get("matchFields") or ():
        if each["key"] != "metadata.name":
            raise UnmodelledError(f"Berth can't select nodes by the field {quote(each['key'])}")
        expressions.append(_expression(NAME_LABEL, each))
    comparisons = (each["values"] for each in expressions if each["operator"] in ("Gt", "Lt"))
    return expressions if all(map(_is_one_number, comparisons)) else []


def _expression(key: str, requirement: Object) -> Fields:
    return {"key": key, "operator": requirement["operator"], "values": requirement.get("values") or []}


def _is_one_number(values: Iterable[str]) -> bool:
    return [value.isascii() and value.isdigit() and int(value) < 2**63 for value in values] == [True]


@lru_cache(maxsize=1 << 10)
def _toleration(key: str | None, operator: str | None, value: str | None, effect: str | None) -> Toleration:
    """Nearly every pod has the same two."""
    if operator not in (None, "", "Equal", "Exists"):
        raise UnmodelledError(f"Berth can't model a toleration with the operator {quote(operator)}")
    given = zip(_TOLERATION_FIELDS, (key, operator, value, effect), strict=True)
    return Toleration.model_validate({name: each for name, each in given if each})


def aversions(job: Job, soft_taints: Mapping[str, Sequence[Taint]]) -> tuple[Preference, ...]:
    """A PreferNoSchedule taint that it doesn't tolerate weighs as much as the strongest preferred term."""
    return tuple(
        _aversion(key)
        for key, taints in soft_taints.items()
        if not all(any(each.tolerates(taint) for each in job.tolerations) for taint in taints)
    )


@lru_cache(maxsize=1 << 10)
def _aversion(key: str) -> Preference:
    return Preference(weight=1, match=(Expression(key=AVOID_LABEL + key, operator="DoesNotExist"),))
