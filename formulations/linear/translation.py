"""Between an `Assignment`, which names jobs, and the model's columns, which count them."""

import numpy as np

from formulations.linear.algebra import Linear
from formulations.linear.devices import Devices
from formulations.linear.placements import Placements
from formulations.linear.scope import Scope, by_device
from formulations.problem import NONE, Assignment, Floats, Ints
from formulations.rows import groups
from formulations.valuation import Replicas


class Translation:
    def __init__(self, placements: Placements, devices: Devices, scope: Scope) -> None:
        self._problem, self._placements, self._devices, self._scope = placements.problem, placements, devices, scope
        self._decided = np.flatnonzero(placements.free & ~placements.pinned)

    def values(self, assignment: Assignment, column_count: int) -> Floats:
        """The columns that are decisions. The others are left at 0."""
        problem, placements, devices, decided = self._problem, self._placements, self._devices, self._decided
        values, choices = np.zeros(column_count), placements.choices
        _count(values, choices.picked, [np.arange(len(choices.pool))], [choices.of_jobs(assignment.option)])

        replicas = Replicas(problem, assignment)
        new = self._scope.free[replicas.job] & ~replicas.pinned
        lot, part = placements.lots.of_replicas(assignment.option, replicas)[new], replicas.part[new]
        device, named = devices.renumbered(replicas.device[new]), by_device(problem)[part]
        places = [placements.lot[decided], placements.node[decided], placements.device[decided]]
        _count(values, placements.placed, places, [lot, replicas.node[new], np.where(named, device, NONE)])
        loose = (device != NONE) & ~named
        _count(
            values, devices.dealt, [devices.device, devices.share], [device[loose], problem.parts.share[part[loose]]]
        )
        return values

    def assignment(self, values: Floats) -> Assignment:
        problem, placements, base, free = self._problem, self._placements, self._scope.base, self._scope.free
        choices, lots, parts = placements.choices, placements.lots, problem.parts
        option = np.empty_like(base.option)
        option[np.argsort(choices.job_pool, kind="stable")] = np.repeat(choices.option, _whole(choices.picked, values))

        held = np.repeat(~free, np.diff(problem.slot_start))
        assignment = Assignment(option, np.where(held, base.node, NONE), np.where(held, base.device, NONE))
        replicas = Replicas(problem, assignment)
        pins, new = free[replicas.job] & replicas.pinned, free[replicas.job] & ~replicas.pinned
        assignment.node[replicas.slot[pins]] = parts.node[replicas.part[pins]]
        assignment.device[replicas.slot[pins]] = parts.device[replicas.part[pins]]

        # Within a lot, replicas sorted by domain fall into whole gangs.
        at = np.repeat(self._decided, _whole(placements.placed, values))
        lot, node, device = placements.lot[at], placements.node[at], placements.device[at]
        level = np.where(lots.option_level != NONE, lots.option_level, lots.part_level)[lot]
        order = np.lexsort((problem.nodes.domain[np.maximum(level, 0), node], lot))
        share = parts.share[placements.part[at]]
        loose = np.flatnonzero((share > 0) & (device == NONE))
        dealt = self._devices.of_shares(_whole(self._devices.dealt, values))
        device[loose[np.lexsort((share[loose], node[loose]))]] = dealt
        slot = replicas.slot[new][np.argsort(lots.of_replicas(option, replicas)[new], kind="stable")]
        assignment.node[slot], assignment.device[slot] = node[order], device[order]
        return assignment


def _count(values: Floats, columns: Linear, keys: list[Ints], found: list[Ints]) -> None:
    """Sets each column to the number of times that its key is found."""
    first, group = groups(*(np.concatenate(pair) for pair in zip(keys, found, strict=True)))
    values[columns.column] = np.bincount(group[len(columns) :], minlength=len(first))[group[columns.row]]


def _whole(expressions: Linear, values: Floats) -> Ints:
    return expressions.at(values).astype(np.int64)
