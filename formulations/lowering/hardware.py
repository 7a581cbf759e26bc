"""The kinds of node as arrays, and what each role takes of them."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np

from formulations.lowering.arrays import flags, floats, ints
from formulations.lowering.levels import Levels
from formulations.lowering.ways import Ways
from formulations.problem import NONE, Flags, Floats, Ints
from formulations.standing import Standing


class Hardware:
    """Arrays are by kind unless said otherwise."""

    def __init__(self, standing: Standing, levels: Levels, ways: Ways) -> None:
        self._standing, self._levels, self._ways = standing, levels, ways
        self.kinds = kinds = standing.cluster.kinds
        self.kind = standing.cluster.kind_index  # [node]
        self.gpus = ints(kind.node.gpus for kind in kinds)
        self.gpu_type = ints(ways.gpu_types.index(kind.node.gpu_type) for kind in kinds)
        self.takes_work = flags(kind.takes_work for kind in kinds)
        self.price = floats(kind.node.price for kind in kinds)
        self.kilowatts = floats(kind.node.power / 1000 for kind in kinds)
        self.interruptions = floats(kind.node.interruptions_per_hour for kind in kinds)
        self.cpu_speed = floats(kind.node.cpu_speed for kind in kinds)
        self.boot = floats(kind.boot for kind in kinds)
        self.resources = list({name: None for role in ways.roles for name in role.demand})
        self.role_uses_gpus = flags(role.uses_gpus for role in ways.roles)
        self.role_take = floats(role.take[name] for role in ways.roles for name in ways.gpu_types)
        self.role_take = self.role_take.reshape(-1, len(ways.gpu_types))  # [role, GPU type]

    @cached_property
    def admits(self) -> Flags:
        """[set of kinds, kind]"""
        kind_sets = self._ways.kind_sets
        admits = np.zeros((len(kind_sets), len(self.kinds)), bool)
        owner = np.repeat(np.arange(len(kind_sets)), ints(map(len, kind_sets)))
        admits[owner, ints(kind.index for kinds in kind_sets for kind in kinds)] = True
        return admits

    @cached_property
    def fraction(self) -> Floats:
        """[role, kind]: the largest fraction of the node that one replica takes, at most 1."""
        take = self.role_take[:, self.gpu_type]
        largest = np.divide(take, np.maximum(self.gpus, take), out=np.zeros_like(take), where=take > 0)
        for resource in self.resources:
            np.maximum(largest, self.fraction_of(resource), out=largest)
        return largest

    def fraction_of(self, resource: str) -> Floats:
        demand = floats(role.demand.get(resource, 0) for role in self._ways.roles)[:, None]
        capacity = floats(kind.capacity.get(resource, 0) for kind in self.kinds)
        return demand / np.maximum(np.maximum(capacity, demand), 1)

    def gpu_type_of(self, lots: Ints) -> Ints:
        """That of a pinned lot's node, and otherwise that of its way."""
        table = self._ways.lots
        gpu_type, node = self._ways.gpu_type[table.way[lots]], table.node[lots]
        gpu_type[node != NONE] = self.gpu_type[self.kind[node[node != NONE]]]
        return gpu_type

    def take_of(self, lots: Ints) -> Floats:
        """The GPUs that one replica of each takes."""
        return self.role_take[self._ways.lots.role[lots], self.gpu_type_of(lots)]

    @cached_property
    def pays_idle(self) -> Flags:
        """[node]: if it is in use after the plan."""
        standing, index = self._standing, self._levels.node_index
        held = np.bincount(standing.seating.node, minlength=len(index)) > 0
        held[[index[name] for name in standing.releasable]] = False
        return ((self.price > 0) | (self.kilowatts > 0))[self.kind] & ~held

    @cached_property
    def idles_by_cpu(self) -> Flags:
        """[node]: each replica lessens its idle term by the cores that it takes."""
        return self.pays_idle & flags(kind.capacity["cpu"] and not kind.node.gpus for kind in self.kinds)[self.kind]

    @cached_property
    def grade(self) -> Ints:
        """[node]: equal for nodes that admit the same lots at the same cost, data and wishes aside."""
        grades: dict[Hashable, int] = {}
        traits = (self.gpus, self.gpu_type, self.price, self.kilowatts, self.interruptions, self.cpu_speed, self.boot)
        keys = (
            (*numbers, *kind.capacity.items(), admitted.tobytes())
            for kind, numbers, admitted in zip(self.kinds, np.transpose(traits).tolist(), self.admits.T, strict=True)
        )
        return 2 * ints(grades.setdefault(key, len(grades)) for key in keys)[self.kind] + self.idles_by_cpu
