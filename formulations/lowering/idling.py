"""A node without GPUs pays for its idle cores, and each replica's entry takes its own part off that.

Where running jobs overfill such a node this would go below 0, so a tally pays back the excess.
"""

import numpy as np

from formulations.lowering.hardware import Hardware
from formulations.lowering.levels import Levels
from formulations.lowering.menu import Menu
from formulations.lowering.tallies import TallySheet
from formulations.lowering.ways import Ways
from formulations.problem import EXCESS, NODE_LEVEL
from formulations.standing import Standing
from formulations.standing.times import HOUR


def write_overfilled_idling(
    standing: Standing, levels: Levels, hardware: Hardware, ways: Ways, menu: Menu, sheet: TallySheet
) -> None:
    if not standing.releasable:
        return
    cores = dict.fromkeys(standing.releasable, 0)
    for seat in standing.running_seats:
        if seat.node in cores:
            cores[seat.node] += seat.role.demand.get("cpu", 0)
    hours, lots = standing.policy.idle / HOUR, ways.lots
    for name in sorted(cores):
        node, kind = levels.node_index[name], standing.cluster.kind_of[name]
        if hardware.idles_by_cpu[node] and cores[name] > kind.capacity["cpu"]:
            level = levels.narrowed(NODE_LEVEL, levels.rows[NODE_LEVEL] == node)
            costs = {"cost": hardware.price[kind.index] * hours, "energy": hardware.kilowatts[kind.index] * hours}
            parts = np.flatnonzero(lots.node[menu.part_lot] == node)
            taken = hardware.fraction_of("cpu")[lots.role[menu.part_lot[parts]], kind.index]
            sheet.tie(parts, sheet.add(EXCESS, level, marks=np.ones(1), costs=costs), amount=taken)
