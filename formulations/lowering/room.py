"""What the nodes have left, and what the parts take of it, in units small enough for 64 bits."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from formulations.lowering.arrays import ints
from formulations.lowering.forms import devices_taken
from formulations.lowering.hardware import Hardware
from formulations.lowering.levels import Levels
from formulations.lowering.menu import Menu
from formulations.lowering.roster import Roster
from formulations.lowering.ways import Ways
from formulations.problem import DEVICE, Ints, Nodes
from formulations.standing import Standing
from instances.errors import Flaw, InputError, quote
from instances.quantities import milli

MOST_UNITS = 2**53  # What a double holds exactly, which the linear solvers need.


class Room:
    """`room` and `demand` list one column for each resource, and more may be added."""

    def __init__(
        self,
        standing: Standing,
        levels: Levels,
        roster: Roster,
        hardware: Hardware,
        ways: Ways,
        menu: Menu,
        probed: Mapping[str, Sequence[int]],
    ) -> None:
        """The `probed` resources get a unit that divides those amounts too, and leaves no node's room rounded."""
        self._standing, self._levels, self._menu = standing, levels, menu
        self._role = ways.lots.role[menu.part_lot]
        self._roles = ways.roles
        self.most_replicas = int(ways.size.max(initial=0)) * len(roster.jobs)
        self.room: list[Ints] = []
        self.demand: list[Ints] = []
        self.exact_columns: dict[str, tuple[int, int]] = {}  # for each probed resource: its column and unit

        included = [standing.index[name] for name in roster.names if name in standing.running]
        left_out = standing.seating.where(~np.isin(standing.seating.job, included))
        self._occupied = np.bincount(left_out.node, minlength=len(hardware.kind)) > 0
        for resource in dict.fromkeys((*hardware.resources, *probed)):
            free = _exact([kind.capacity.get(resource, 0) for kind in hardware.kinds])[hardware.kind]
            taken = _exact([role.demand.get(resource, 0) for role in left_out.roles])[left_out.role]
            np.subtract.at(free, left_out.node, taken)
            unit = 0
            if resource in probed:
                unit = math.gcd(*probed[resource], *free.tolist(), *self._demands(resource))
                self.exact_columns[resource] = len(self.room), unit
            room, demand = self.scaled(resource, free.tolist(), unit)
            self.room.append(room)
            self.demand.append(demand)

        types = len(ways.gpu_types)
        shares = ints(
            devices_taken(role, name)[1] if role.shares else DEVICE
            for role in left_out.roles
            for name in ways.gpu_types
        )
        share = shares[left_out.role * types + hardware.gpu_type[hardware.kind[left_out.node]]]
        device = np.repeat(levels.device_start[left_out.node], left_out.device_count) + left_out.devices
        fill = np.zeros(levels.device_start[-1], np.int64)
        np.add.at(fill, device, np.repeat(share, left_out.device_count))
        self.device_fill = np.minimum(fill, DEVICE)

    def scaled(self, resource: str, free: Sequence[int], unit: int = 0) -> tuple[Ints, Ints]:
        """These amounts and each part's demand, in the demands' common unit. Rounding room down loses nothing."""
        demands = self._demands(resource)
        unit = unit or math.gcd(*demands)
        if min(max(free, default=0), max(demands, default=0) * self.most_replicas) // unit >= MOST_UNITS:
            raise InputError([self._too_fine(resource, unit)])
        units = {amount: max(-1, min(amount // unit, MOST_UNITS)) for amount in {*free, *demands}}
        by_role = ints(map(units.__getitem__, demands))
        return ints(map(units.__getitem__, free)), by_role[self._role] * self._menu.part_real

    def _demands(self, resource: str) -> list[int]:
        return [role.demand.get(resource, 0) for role in self._roles]

    def _too_fine(self, resource: str, unit: int) -> Flaw:
        """Names the entry whose amount is the least round, among those that the unit had to divide."""
        shapes, instance = self._standing.shapes, self._standing.instance
        amounts = {
            (f"job {quote(name)}", "jobs"): math.gcd(*(role.demand.get(resource, 0) for role in shape.roles))
            for name, shape in shapes.items()
        }
        if unit != math.gcd(*self._demands(resource)):  # it divides what is expected and what is free, too
            for index, expected in enumerate(instance.expected):
                amounts[f"expected[{index}]", "expected"] = milli(getattr(expected, resource))
            for kind in self._standing.cluster.kinds:
                amounts[f"node {quote(kind.node.name)}", "nodes"] = kind.capacity.get(resource, 0)
        largest = max(self._demands(resource))
        place, section = min(amounts, key=lambda entry: math.gcd(amounts[entry], largest))
        cause = f"the amounts of {quote(resource)} are too finely divided for nodes this large; round this one"
        return Flaw(place, cause, (section,))

    def nodes(self) -> Nodes:
        levels = self._levels
        room = _side_by_side(self.room, len(self._occupied))
        return Nodes(room, self._occupied, levels.device_start, self.device_fill, np.array(levels.rows, np.int64))

    def demands(self) -> Ints:
        return _side_by_side(self.demand, len(self._role))


def _exact(amounts: Sequence[int]) -> NDArray[np.object_]:
    """Thousandths of a byte may pass 64 bits."""
    return np.array(amounts, object)


def _side_by_side(columns: Sequence[Ints], rows: int) -> Ints:
    return np.stack(columns, axis=1) if columns else np.zeros((rows, 0), np.int64)
