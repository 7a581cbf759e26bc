"""What a pod takes of its node, as the kubelet counts it."""

from collections.abc import Mapping

from instances.errors import quote
from instances.importers.kubernetes.objects import Object
from instances.importers.kubernetes.reading import Fields, UnmodelledError
from instances.quantities import milli

Thousandths = dict[str, int]  # by resource


def requests_of(pod: Object) -> Thousandths:
    spec, status = pod["spec"], pod.get("status") or {}
    granted = {
        each["name"]: each
        for field in ("containerStatuses", "initContainerStatuses")
        for each in status.get(field) or ()
    }
    total: Thousandths = {}
    peak: Thousandths = {}
    for container in spec.get("initContainers") or ():
        if container.get("restartPolicy") == "Always":
            total = _sum(total, _of_container(container, granted))
        else:
            peak = _larger(peak, _sum(total, _of_container(container, {})))
    for container in spec["containers"]:
        total = _sum(total, _of_container(container, granted))
    if peak:
        total = _larger(total, peak)
    if whole := spec.get("resources"):
        # A pod's limit stands in only where no container asks, and always for huge pages, which can't be overcommitted.
        limits = thousandths(whole.get("limits"))
        total |= {name: limit for name, limit in limits.items() if name not in total or name.startswith("hugepages-")}
        total |= _larger(thousandths(whole.get("requests")), _granted(status))
    return _sum(total, thousandths(spec["overhead"])) if spec.get("overhead") else total


def thousandths(quantities: Mapping[str, str | float] | None) -> Thousandths:
    amounts = {}
    for name, quantity in quantities.items() if quantities else ():
        try:
            amounts[name] = milli(quantity)
        except ValueError as error:
            raise UnmodelledError(f"{quote(name)}: {error}", "invalid") from None
        if amounts[name] < 0:
            raise UnmodelledError(f"{quote(name)}: must be 0 or more, not {quote(quantity)}", "invalid")
    return amounts


def as_fields(amounts: Thousandths) -> Fields:
    """`cpu`, `memory` and `resources`. Accelerators are among the last, until an aspect takes them out.

    As in Kubernetes, all but `cpu` are rounded up to whole units.
    """
    resources = {name: -(-amount // 1000) for name, amount in amounts.items() if amount and name != "cpu"}
    return {"cpu": in_units(amounts.get("cpu", 0)), "memory": resources.pop("memory", 0), "resources": resources}


def in_units(amount: int) -> float:
    """From thousandths. A whole number stays an integer, and so exact."""
    return amount / 1000 if amount % 1000 else amount // 1000


def _of_container(container: Object, statuses: Mapping[str, Object]) -> Thousandths:
    resources = container.get("resources") or {}
    asked = thousandths((resources.get("limits") or {}) | (resources.get("requests") or {}))
    status = statuses.get(container.get("name", ""))
    return _larger(asked, _granted(status)) if status else asked


def _granted(status: Object) -> Thousandths:
    """While a pod is resized in place, it may still hold more than its spec asks for."""
    in_force = (status.get("resources") or {}).get("requests")
    return _larger(thousandths(in_force), thousandths(status.get("allocatedResources")))


def _sum(first: Thousandths, second: Thousandths) -> Thousandths:
    return first | {name: first.get(name, 0) + amount for name, amount in second.items()} if first else second


def _larger(first: Thousandths, second: Thousandths) -> Thousandths:
    return first | {name: max(first.get(name, 0), amount) for name, amount in second.items()}
