"""A cluster's objects as one instance."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from types import MappingProxyType

from instances.collector import collector_paused
from instances.importers.kubernetes import rules
from instances.importers.kubernetes.budgets import Budgets
from instances.importers.kubernetes.devices.accelerators import Accelerators
from instances.importers.kubernetes.fleet import Fleet
from instances.importers.kubernetes.gangs import Gangs
from instances.importers.kubernetes.likeness import without_idle_labels
from instances.importers.kubernetes.objects import BUDGET, NODE, PRIORITY_CLASS, Object, Objects
from instances.importers.kubernetes.pools import as_it_would_be
from instances.importers.kubernetes.promises import with_promises
from instances.importers.kubernetes.reading import Aspect, Reading
from instances.importers.kubernetes.roster import GATED, Roll, Roster
from instances.importers.kubernetes.salvage import Salvage
from instances.importers.kubernetes.settings import Settings
from instances.jobs import HeldReplica
from instances.policy import Policy
from instances.policy_files import with_policy

Holds = Mapping[str, Sequence[HeldReplica]]


class Reader:
    """Keeps what it has read of each object, so a later reading costs little. For one thread at a time.

    With `scheduler_name` None, every scheduler's pods are its own.
    """

    def __init__(self, settings: Settings, scheduler_name: str | None = "berth") -> None:
        self.settings, self.scheduler_name = settings, scheduler_name
        self.policy: Policy | None = None  # laid over that of the settings
        launchable = [as_it_would_be(name, pool) for name, pool in settings.pools.items()]
        self.accelerators = Accelerators(settings.gpu_types, launchable)
        self._aspects: list[Aspect] = [*rules.aspects(), self.accelerators]  # which come last
        self._fleet = Fleet(settings, self._aspects)
        self._roster = Roster(settings, scheduler_name, self._aspects, self._fleet)
        self._budgets, self._neighbours = Budgets(), rules.Neighbours()
        self._gangs = Gangs(settings)
        self._priority_classes: Mapping[str, Object] = {}

    def read(
        self, objects: Objects, now: float, holds: Holds = MappingProxyType({}), without_nodes: Collection[str] = ()
    ) -> Reading:
        """`holds` is room promised to pending jobs; `without_nodes` are launchable nodes or pools given up on."""
        with collector_paused():
            fleet, roll = self._fleet, self._roll(objects, now)
            residents = {node: [each.job for each in on if each.job] for node, on in roll.residents.items()}
            fleet.settle(residents, roll.closed, {each.node for held in holds.values() for each in held}, without_nodes)
            nodes = fleet.columns
            joined, pods_joined, refused = self._gangs.assemble(roll.members, objects, fleet.topology, now)
            everyone = chain(roll.members, *roll.residents.values())
            nodes, jobs, pods = self._neighbours.settle(nodes, fleet.topology, joined, pods_joined, everyone)
            budgets, jobs = self._budgets.apply(objects[BUDGET], jobs, pods)
            rest = self.settings.instance_fields() | {"budgets": budgets, "topology": fleet.topology}
            rest |= {"gpu_types": self.accelerators.gpu_types(), "images": fleet.images}
            salvage = Salvage(nodes, with_promises(without_idle_labels(jobs), holds, nodes), pods, refused)
            instance = salvage.instance(rest)
            if self.policy is not None:
                instance = with_policy(instance, self.policy)
            refused = {key: reason for key, reason in salvage.refused.items() if reason is not GATED}
            return Reading(instance, salvage.pods, refused, fleet.faults | roll.closed | salvage.closed)

    def _roll(self, objects: Objects, now: float) -> Roll:
        outdated = [aspect.refresh(objects) for aspect in self._aspects]  # each must be asked
        if any(outdated):
            self._fleet.forget()
            self._roster.forget()
        if objects[PRIORITY_CLASS] != self._priority_classes:
            self._priority_classes = dict(objects[PRIORITY_CLASS])
            self._roster.forget()
        self._fleet.follow(objects[NODE])
        return self._roster.call(objects, now, self.accelerators.gpu_types())
