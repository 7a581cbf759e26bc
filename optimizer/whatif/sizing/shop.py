"""The machines on offer, and the instance that a mix of them makes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from instances.cluster import GpuType, Node
from instances.errors import InputError, quote
from instances.fields import numbered
from instances.importers.prices import Offer
from instances.instance import Instance
from instances.plan import Plan
from optimizer.whatif.buying import as_node, new_domain

Mix = tuple[int, ...]  # how many of each offer


@dataclass(frozen=True)
class Shop:
    instance: Instance
    offers: tuple[Offer, ...]
    nodes: tuple[Node, ...]  # one of each offer

    @classmethod
    def stocked(cls, instance: Instance, offers: Sequence[Offer], labels: Mapping[str, str]) -> "Shop":
        """Of machines that differ in nothing but price, only the cheapest."""
        if not offers:
            raise InputError("offers: there is none to choose from")
        if twice := [name for name, times in Counter(offer.name for offer in offers).items() if times > 1]:
            raise InputError(f"offers: more than one is named {quote(twice[0])}")
        cheapest: dict[object, Offer] = {}
        for offer in sorted(offers, key=lambda offer: (offer.price, offer.name)):
            cheapest.setdefault((offer.cpu, offer.memory, offer.gpus, offer.gpu_type, offer.terms == "spot"), offer)
        labels = new_domain(instance) | dict(labels)
        kept = tuple(cheapest.values())
        return cls(instance, kept, tuple(as_node(instance, offer, labels) for offer in kept))

    def price(self, mix: Mix) -> float:
        return sum(count * offer.price for offer, count in zip(self.offers, mix, strict=True))

    def with_mix(self, mix: Mix) -> Instance:
        added = [node.model_copy(update={"count": n}) for node, n in zip(self.nodes, mix, strict=True) if n]
        return self.instance.model_copy(update={"nodes": (*self.instance.nodes, *added)})

    def for_waiting(self, plan: Plan) -> "Shop":
        """With none of the cluster's own nodes, and only the jobs that the plan leaves waiting."""
        jobs = [self.instance.jobs_by_name[each.job].model_copy(update={"promised": None}) for each in plan.waiting]
        known = {node.gpu_type: GpuType() for node in self.instance.nodes if node.gpu_type} | self.instance.gpu_types
        alone = {"nodes": (), "jobs": tuple(jobs), "gpu_types": known, "budgets": ()}
        return replace(self, instance=self.instance.model_copy(update=alone))

    def used(self, mix: Mix, plan: Plan) -> tuple[Mix, Plan]:
        """The part of the mix that the plan uses, and the plan with those nodes numbered from 0 again."""
        launched, names, counts = set(plan.launches), dict[str, str](), []
        for node, count in zip(self.nodes, mix, strict=True):
            kept = [name for name in numbered(node.name, count) if name in launched]
            names.update(zip(kept, numbered(node.name, len(kept)), strict=True))
            counts.append(len(kept))
        document = plan.to_document()
        for part in ("placements", "moves", "resizes"):
            for replica in (replica for each in document.get(part, ()) for replica in each["replicas"]):
                replica["node"] = names.get(replica["node"], replica["node"])
        document["launches"] = [names.get(name, name) for name in plan.launches]
        return tuple(counts), Plan.model_validate(document | {"reservations": []})
