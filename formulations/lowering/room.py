"""What the nodes have left, and what the parts take of it, in units small enough for 64 bits."""

import math
from collections.abc import Sequence

import numpy as np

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

MOST_UNITS = 2**53  # What a double holds exactly, which the linear solvers need.


class Room:
    """`room` and `demand` list one column for each resource, and more may be added."""

    def __init__(
        self, standing: Standing, levels: Levels, roster: Roster, hardware: Hardware, ways: Ways, menu: Menu
    ) -> None:
        self._standing, self._levels, self._menu = standing, levels, menu
        self._role = ways.lots.role[menu.part_lot]
        self._roles = ways.roles
        self.most_replicas = int(ways.size.max(initial=0)) * len(roster.jobs)
        self.room: list[Ints] = []
        self.demand: list[Ints] = []

        left_out = standing.running_seats
        if len(roster.left_out) < len(standing.running):
            left_out = [seat for seat in left_out if seat.job.name in roster.left_out]
        nodes = [levels.node_index[seat.node] for seat in left_out]
        self._occupied = np.bincount(ints(nodes), minlength=len(hardware.kind)) > 0
        for resource in hardware.resources:
            capacities = [kind.capacity.get(resource, 0) for kind in hardware.kinds]
            free = list(map(capacities.__getitem__, standing.cluster.kind_index))
            for seat, node in zip(left_out, nodes, strict=True):
                free[node] -= seat.role.demand.get(resource, 0)
            room, demand = self.scaled(resource, free)
            self.room.append(room)
            self.demand.append(demand)

        first, gpu_type = levels.device_start.tolist(), standing.cluster.gpu_type_of
        fill = [0] * first[-1]
        for seat, node in zip(left_out, nodes, strict=True):
            share = devices_taken(seat.role, gpu_type[seat.node])[1] if seat.role.shares else DEVICE
            for device in seat.devices:
                fill[first[node] + device] += share
        self.device_fill = np.minimum(ints(fill), DEVICE)

    def scaled(self, resource: str, free: Sequence[int]) -> tuple[Ints, Ints]:
        """These amounts and each part's demand, in the demands' common unit. Rounding room down loses nothing."""
        demands = [role.demand.get(resource, 0) for role in self._roles]
        unit = math.gcd(*demands)
        if min(max(free, default=0), max(demands) * self.most_replicas) // unit >= MOST_UNITS:
            raise InputError([self._too_fine(resource, demands)])
        units = {amount: max(-1, min(amount // unit, MOST_UNITS)) for amount in {*free, *demands}}
        by_role = ints(map(units.__getitem__, demands))
        return ints(map(units.__getitem__, free)), by_role[self._role] * self._menu.part_real

    def _too_fine(self, resource: str, demands: Sequence[int]) -> Flaw:
        """Names the job whose amount is the least round."""
        largest = max(demands)
        role = self._roles[min(range(len(demands)), key=lambda at: math.gcd(demands[at], largest))]
        name = next(name for name, shape in self._standing.shapes.items() if role in shape.roles)
        cause = f"the jobs' amounts of {quote(resource)} are too finely divided for nodes this large; round this one up"
        return Flaw(f"job {quote(name)}", cause, ("jobs",))

    def nodes(self) -> Nodes:
        levels = self._levels
        room = _side_by_side(self.room, len(self._occupied))
        return Nodes(room, self._occupied, levels.device_start, self.device_fill, np.array(levels.rows, np.int64))

    def demands(self) -> Ints:
        return _side_by_side(self.demand, len(self._role))


def _side_by_side(columns: Sequence[Ints], rows: int) -> Ints:
    return np.stack(columns, axis=1) if columns else np.zeros((rows, 0), np.int64)
