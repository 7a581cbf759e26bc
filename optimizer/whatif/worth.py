"""What one more GPU of each type is worth to an epoch, found by solving it with that GPU."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from formulations.standing import standing
from instances.cluster import Node
from instances.errors import InputError
from instances.importers.prices import Offer
from instances.instance import Instance
from instances.plan import Plan
from instances.policy_files import in_its_case
from optimizer.batches import Runner
from optimizer.solving import check_amounts
from optimizer.whatif.buying import as_node, new_domain, unknown_types, unused_name
from optimizer.whatif.trials import Effort, Trial, attempt

_NOTHING = 1e-6
_WITHOUT_EXPECTED = "The epoch was solved without `expected`: stranded GPUs don't compare between unlike clusters."


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)


class Addition(_Part):
    """One more node with `gpus` GPUs. Money is for one GPU: `price` for an hour, and `worth` for the epoch.

    The true worth lies from `low` to `high`; they are None where the solver proved too little to say.
    """

    gpu_type: str | None
    gpus: int
    like: str  # the node or the offer that it is modelled on
    price: float
    worth: float
    low: float | None
    high: float | None
    certainty: Literal["proved", "bounded", "estimate"]
    used: bool
    more_started: int
    changes: dict[str, float]  # of each objective, with the whole node


class Worth(_Part):
    version: int = 1
    additions: tuple[Addition, ...]
    notes: tuple[str, ...] = ()
    plan: Plan  # with nothing added

    def to_document(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


def gpu_worth(
    instance: Instance,
    offers: Sequence[Offer] = (),
    *,
    work_limit: float | None = None,
    seed: int = 0,
    runner: Runner | None = None,
) -> Worth:
    """For each GPU type, what the plan gains from one more GPU, and from one more whole node, after paying for its use.

    The gain is in money: the score, and the ranked objectives at the policy's weights. A type's node is the cheapest
    by the GPU among `offers`, or else like the cluster's commonest.
    """
    check_amounts(None, work_limit=work_limit)
    # An added node brings free GPUs of its own and changes every shape's chance, so `stranding` would count against it.
    notes = [_WITHOUT_EXPECTED] if instance.expected else []
    instance = instance.model_copy(update={"expected": ()}) if instance.expected else instance
    name = unused_name(instance, "one-more")
    added = [
        (model.name, _slice(model, name, n)) for model in _models(instance, offers) for n in sorted({1, model.gpus})
    ]
    if not added:
        raise InputError("no node has GPUs, and no price catalogue offers any")
    held = in_its_case(instance)
    larger = [held.model_copy(update={"nodes": (*instance.nodes, node)}) for _, node in added]
    effort = Effort(work_limit=work_limit, seed=seed)
    with runner or Runner() as runner:
        [first] = runner.map(attempt, [Trial(instance, effort)])
        if first.unmet:
            raise InputError(f"{first.unmet}. A GPU's worth needs a plan to set out from; sizing can meet a limit")
        # The base goes on from its first plan like the others, or more search would pass for the GPU's worth.
        base, *others = runner.map(attempt, [Trial(each, effort, first.plan) for each in (instance, *larger)])
    additions = (
        _addition(like, node, (instance, base.plan), (changed, other.plan))
        for (like, node), changed, other in zip(added, larger, others, strict=True)
    )
    notes += unknown_types(instance, [node for _, node in added])
    return Worth(additions=tuple(additions), notes=tuple(notes), plan=base.plan)


def _models(instance: Instance, offers: Sequence[Offer]) -> Iterator[Node]:
    nodes = [node for node in instance.nodes if node.gpus]
    alike = Counter((node.gpu_type, node.gpus, node.price, node.spot) for node in nodes)
    nodes.sort(key=lambda node: (node.spot, -alike[node.gpu_type, node.gpus, node.price, node.spot]))
    own = {node.gpu_type: node for node in reversed(nodes)}
    offered: dict[str | None, Node] = {}
    domain = new_domain(instance)
    for offer in sorted((o for o in offers if o.gpus), key=lambda o: (round(o.price / o.gpus, 4), -o.gpus, o.name)):
        node = as_node(instance, offer, domain)
        if beside := own.get(node.gpu_type):
            node = node.model_copy(update={"labels": beside.labels, "taints": beside.taints})
        offered.setdefault(node.gpu_type, node)
    return (node for _, node in sorted((own | offered).items(), key=lambda each: each[0] or ""))


def _slice(model: Node, name: str, gpus: int) -> Node:
    """With its part of the node's cpu, memory and price. It has nothing cached, and is there at once."""
    part = gpus / model.gpus
    scaled = {field: round(getattr(model, field) * part, 3) for field in ("cpu", "memory")}
    scaled |= {field: getattr(model, field) * part for field in ("price", "power")}
    fresh = {"state": "launchable", "boot_time": 0.0, "closes_in": None, "datasets": (), "images": ()}
    return model.model_copy(update={"name": name, "gpus": gpus, **scaled, **fresh})


def _addition(like: str, node: Node, before: tuple[Instance, Plan], after: tuple[Instance, Plan]) -> Addition:
    (_, old), (_, new) = before, after
    used = node.name in new.launches
    gain = _in_money(*before) - _in_money(*after) if used else 0.0
    gaps = _gap(*before), _gap(*after)
    low = high = None
    if gaps[0] is not None and gaps[1] is not None:
        low, high = (gain - gaps[0] * used) / node.gpus, (gain + gaps[1]) / node.gpus
    proved = old.status == new.status == "optimal"
    changes = {name: value - old.objectives.get(name, 0.0) for name, value in new.objectives.items()}
    return Addition(
        gpu_type=node.gpu_type,
        gpus=node.gpus,
        like=like,
        price=node.price / node.gpus,
        worth=gain / node.gpus,
        low=low,
        high=high,
        certainty="estimate" if low is None else "proved" if proved else "bounded",
        used=used,
        more_started=(len(new.placements) - len(old.placements)) * used,
        changes={name: change for name, change in changes.items() if used and abs(change) > _NOTHING},
    )


def _in_money(instance: Instance, plan: Plan) -> float:
    weights = dict(instance.policy_in_force.weights)
    return plan.score + sum(weights[name] * plan.objectives[name] for name in instance.policy_in_force.ranking)


def _gap(instance: Instance, plan: Plan) -> float | None:
    """How much better in money the best plan may be. The score's bound says nothing until every tier is proved."""
    if plan.bounds.score is None or plan.unmet_limits:
        return None
    open_tiers = [name for name in instance.policy_in_force.ranking if plan.objectives[name] > _NOTHING]
    if plan.status != "optimal" and open_tiers:
        one_level = len(standing(instance).tiers(["waiting"])) == 1
        reached = (plan.bounds.waiting or 0.0) >= plan.objectives["waiting"] - _NOTHING
        if not (open_tiers == ["waiting"] and one_level and reached):
            return None
    return max(plan.score - plan.bounds.score, 0.0)
