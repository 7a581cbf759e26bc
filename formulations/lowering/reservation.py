"""The reservation: what its nodes can spare at its time is further room, which only late newcomers take."""

import numpy as np

from formulations.lowering.forms import Action
from formulations.lowering.hardware import Hardware
from formulations.lowering.levels import Levels
from formulations.lowering.menu import Menu
from formulations.lowering.room import Room
from formulations.lowering.roster import Roster
from formulations.lowering.ways import Ways, change_of
from formulations.problem import Floats
from formulations.standing import Standing
from formulations.standing.times import TIME_TOLERANCE


def reserved_from(standing: Standing, roster: Roster, ways: Ways) -> Floats:
    """For each way, the finish past which its newcomers are held to what is spare."""
    threshold = np.full(len(ways.action), np.inf)
    if (reserved := standing.reserved) is None:
        return threshold
    for action in (Action.START, Action.MOVE, Action.GROW, Action.REPAIR):
        chosen = np.flatnonzero(ways.does(action))
        templates, position = np.unique(ways.template[chosen], return_inverse=True)
        limits = np.full(len(templates), np.inf)
        for at, job in enumerate(roster.leaders[template] for template in templates):
            if reserved.binds(job, standing.rank(job), change_of(action)):
                limits[at] = -1.0 if job.never_ends else reserved.starts_in + TIME_TOLERANCE
        threshold[chosen] = limits[position]
    return threshold


def add_spare_room(standing: Standing, levels: Levels, hardware: Hardware, ways: Ways, menu: Menu, room: Room) -> None:
    if (reserved := standing.reserved) is None or not menu.part_reserved.any():
        return
    nodes = [levels.node_index[name] for name in reserved.spare]
    for resource in hardware.resources:
        # Elsewhere the whole node is spare, which never binds.
        free = [hardware.kinds[kind].capacity.get(resource, 0) for kind in hardware.kind.tolist()]
        for node, spare in zip(nodes, reserved.spare.values(), strict=True):
            free[node] = spare.amounts.get(resource, 0)
        amounts, demand = room.scaled(resource, free)
        room.room.append(amounts)
        room.demand.append(demand * menu.part_reserved)

    lots = ways.lots
    demand = (lots.whole + (lots.share > 0))[menu.part_lot] * menu.part_reserved
    devices = hardware.gpus[hardware.kind] * room.most_replicas  # shares may outnumber devices
    devices[nodes] = [spare.devices for spare in reserved.spare.values()]
    room.room.append(devices)
    room.demand.append(demand)
