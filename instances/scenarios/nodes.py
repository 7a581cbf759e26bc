"""Changes to the cluster: more nodes, and other prices and risks."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import count, islice
from typing import Any

from instances.cluster import GpuType, Node
from instances.errors import InputError, quote
from instances.instance import Instance
from instances.limits import MAX_DEVICES, MAX_NODES
from instances.scenarios.catalogues import listed_price, own_gpu_type
from instances.scenarios.changes import Add, Price, Rate
from instances.scenarios.selecting import NODE_FIELDS, selected, stem
from instances.validation import validated

_HOSTNAME = "kubernetes.io/hostname"


def nodes_where(instance: Instance, where: Mapping[str, str]) -> list[Node]:
    return selected(instance.nodes, where, "node", NODE_FIELDS)


def add(instance: Instance, change: Add) -> Instance:
    if len(instance.nodes) + (change.count or 0) > MAX_NODES:
        raise InputError(f"makes more than the limit of {MAX_NODES:,} nodes")
    model = _model(instance, change)
    if model.gpus * (change.count or 0) > MAX_DEVICES:
        raise InputError(f"makes more than the limit of {MAX_DEVICES:,} GPUs")
    if change.name and change.count is None:
        if change.name in instance.nodes_by_name:
            raise InputError(f"there is a node called {quote(change.name)} already")
        names = [change.name]
    else:
        wanted = 1 if change.count is None else change.count
        names = list(islice(_free_names(model.name, instance.nodes_by_name), wanted))
    nodes = (*instance.nodes, *(_named(model, name) for name in names))
    types = _gpu_types(instance, model, change) if names else instance.gpu_types
    return instance.model_copy(update={"nodes": nodes, "gpu_types": types})


def price(instance: Instance, change: Price) -> Instance:
    if change.catalogue:
        where = {key: value for key, value in change.where.items() if key != "region"}
        nodes = nodes_where(instance, where)
        rented = [node for node in nodes if node.price and not where]  # a catalogue has no say on owned hardware
        return _updated(instance, rented or nodes, lambda node: {"price": listed_price(node, change)})
    nodes = nodes_where(instance, change.where)
    if change.factor is None:
        return _updated(instance, nodes, lambda node: {"price": change.value})
    return _scaled(instance, nodes, change.factor, ("price", "fixed_price"))


def risk(instance: Instance, change: Rate) -> Instance:
    """With no nodes named, of those that are spot or have a risk."""
    nodes = nodes_where(instance, change.where)
    if not change.where and not (nodes := [node for node in nodes if node.spot or node.interruptions_per_hour]):
        raise InputError("no node is spot or has interruptions_per_hour; say which nodes you mean")
    if change.factor is None:
        return _updated(instance, nodes, lambda node: {"interruptions_per_hour": change.value})
    return _scaled(instance, nodes, change.factor, ("interruptions_per_hour",))


def _model(instance: Instance, change: Add) -> Node:
    given = {field: getattr(change, field) for field in change.model_fields_set & Node.model_fields.keys()}
    if change.catalogue and change.gpu_type:
        given["gpu_type"] = own_gpu_type(instance, change.gpu_type)
    like = Node(name="added")
    if change.like is not None:
        like = nodes_where(instance, {"name": change.like})[0]
        fresh = {"state": "ready" if like.state == "cordoned" else like.state, "closes_in": None}
        like = like.model_copy(update=fresh | {"name": stem(like.name)})
    merged = {field: getattr(like, field) | given[field] for field in ("labels", "resources") if field in given}
    return like.model_copy(update=given | merged | {"name": change.name or like.name, "count": None})


def _free_names(name: str, taken: Collection[str]) -> Iterator[str]:
    return (numbered for index in count() if (numbered := f"{name}-{index}") not in taken)


def _named(model: Node, name: str) -> Node:
    labels = model.labels | {_HOSTNAME: name} if _HOSTNAME in model.labels else model.labels
    return model.model_copy(update={"name": name, "labels": labels})


def _gpu_types(instance: Instance, model: Node, change: Add) -> dict[str, GpuType]:
    """With the added nodes' type, if that is new. One that there is stays as it is, since other nodes have it."""
    given = {key: value for key, value in (("speed", change.gpu_speed), ("memory", change.gpu_memory)) if value}
    if not given:
        return instance.gpu_types
    if model.gpu_type is None:
        raise InputError("`gpu_speed` and `gpu_memory` describe a type, so they need a `gpu_type`")
    if model.gpu_type not in instance.gpu_types and all(node.gpu_type != model.gpu_type for node in instance.nodes):
        return instance.gpu_types | {model.gpu_type: GpuType(**given)}
    known = instance.gpu_types.get(model.gpu_type, GpuType())
    if other := [key for key, value in given.items() if getattr(known, key) != value]:
        raise InputError(f"the instance gives {quote(model.gpu_type)} another {other[0]}; name a new `gpu_type`")
    return instance.gpu_types


def _scaled(instance: Instance, nodes: list[Node], factor: float, fields: tuple[str, ...]) -> Instance:
    def scale(node: Node) -> dict[str, Any]:
        return {field: float(f"{value * factor:.12g}") for field in fields if (value := getattr(node, field))}

    if not any(map(scale, nodes)):
        raise InputError(f"{fields[0]} is 0 on all of these nodes, so a factor changes nothing; give a value")
    return _updated(instance, nodes, scale)


def _updated(instance: Instance, nodes: list[Node], update: Callable[[Node], dict[str, Any]]) -> Instance:
    updates = {node.name: update(node) for node in nodes}
    for fields in {tuple(each.items()) for each in updates.values()}:
        validated(Node, dict(fields, name="node"))  # a copy is not checked, and a product can pass the limits
    changed = (node.model_copy(update=updates[node.name]) if node.name in updates else node for node in instance.nodes)
    return instance.model_copy(update={"nodes": tuple(changed)})
