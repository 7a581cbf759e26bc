"""A scenario's changes, made one after another."""

from collections.abc import Callable
from typing import Any

from instances.errors import Flaw, InputError, printable, quote
from instances.instance import Instance
from instances.policy import Policy
from instances.policy_files import with_policy
from instances.quotas import Queue
from instances.scenarios import demand, losses, nodes
from instances.scenarios.changes import PolicyChange, Quota, Scenario
from instances.scenarios.origins import refusal
from instances.scenarios.selecting import nearest
from instances.scenarios.sources import with_sources
from instances.validation import validated


def apply(instance: Instance, scenario: Scenario) -> Instance:
    """No file is read. A change that matches nothing, or leaves the instance inconsistent, is an `InputError`."""
    for index, change in enumerate(scenario.changes):
        try:
            instance = _MAKERS[change.verb](instance, getattr(with_sources(change, None), change.verb))
        except InputError as error:
            place = f"scenario {quote(scenario.name)}"
            if len(scenario.changes) > 1 or not scenario.name.startswith(change.verb):
                place += f": {printable(str(change))}"
            raise refusal(scenario, index, [Flaw(place, str(flaw)) for flaw in error.flaws]) from None
    return instance


def _quota(instance: Instance, change: Quota) -> Instance:
    if change.queue not in instance.queues:
        raise InputError(f"no queue is called {quote(change.queue)}{nearest(change.queue, instance.queues)}")
    queue, given = instance.queues[change.queue], change.model_dump(exclude={"queue"})
    fields = queue.model_dump() | given
    if "guaranteed" not in given:  # the part that is of no type stays as it was
        raised = (gpus - queue.guaranteed_types.get(name, 0) for name, gpus in change.guaranteed_types.items())
        fields["guaranteed"] = round(queue.guaranteed + sum(raised), 3)
    types = {*instance.gpu_types, *queue.guaranteed_types, *queue.max_types}
    types |= {node.gpu_type for node in instance.nodes if node.gpu_type}
    for field in ("guaranteed_types", "max_types"):
        if unknown := sorted(given.get(field, {}).keys() - types):
            raise InputError(f"no GPU type is called {quote(unknown[0])}{nearest(unknown[0], types)}")
        merged = getattr(queue, field) | given.get(field, {})
        fields[field] = {name: gpus for name, gpus in merged.items() if gpus is not None}
    return instance.model_copy(update={"queues": instance.queues | {change.queue: validated(Queue, fields)}})


def _policy(instance: Instance, change: PolicyChange) -> Instance:
    return with_policy(instance, validated(Policy, change.model_dump(mode="json", exclude={"use"})))


_MAKERS: dict[str, Callable[[Instance, Any], Instance]] = {
    "add": nodes.add,
    "remove": losses.remove,
    "lose": losses.lose,
    "price": nodes.price,
    "risk": nodes.risk,
    "demand": demand.scale,
    "quota": _quota,
    "policy": _policy,
}
