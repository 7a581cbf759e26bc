"""The labels that Berth adds to jobs and nodes so that its own rules can say what those of Kubernetes do."""

from collections.abc import Sequence
from typing import Any

from instances.importers.kubernetes.objects import Object
from instances.importers.kubernetes.reading import Fields

MARK = "berth:"  # no label in Kubernetes has a colon, so none can pass for one of these
NAMESPACE_LABEL = f"{MARK}namespace"
BOUND = f"{MARK}bound"  # on a job whose pods all have a node
GANG = f"{MARK}gang"  # on a job of several pods: its name
EVERYWHERE = f"{MARK}cluster"  # on nodes: one domain that holds them all
BY_VALUE = f"{MARK}by/"  # on nodes, before a key: a copy of that label, free of what the key means to Berth

Alternatives = Sequence[Sequence[Any]]  # a job's `node_affinity`, as fields or as models


def is_bound(pod: Object) -> bool:
    return bool(pod["spec"].get("nodeName"))


def may_arrive(fields: Fields) -> bool:
    """A plan may give it a node, so all its rules count."""
    return "running" not in fields or bool(fields.get("movable"))


def is_stored(pod: Object) -> bool:
    """It has been through the API server's admission, unlike a manifest."""
    return bool(pod["metadata"].get("resourceVersion"))


def domain_key(topology_key: str) -> str:
    """To Kubernetes `node` and `gpu` are labels like any other."""
    return BY_VALUE + topology_key if topology_key in ("node", "gpu") else topology_key


def add_rule(fields: Fields, kind: str, rule: Fields) -> None:
    if rule not in (rules := fields.get(kind, ())):
        fields[kind] = [*rules, rule]


def both(these: Alternatives, those: Alternatives) -> list[Any]:
    """The node affinity of the nodes that meet two. An empty one admits every node."""
    return [(*one, *other) for one in these or [()] for other in those or [()]] if these or those else []


def take(fields: Fields, held: list[str], clashing: list[str], domain: str = "node") -> None:
    """The pod holds the things named by `held`, and can't join a domain where one of `clashing` is held."""
    fields["labels"] = {**fields.get("labels", {}), **dict.fromkeys(held, "")}
    if may_arrive(fields):
        for label in clashing:
            add_rule(fields, "apart", {"labels": {label: ""}, "in": domain})
