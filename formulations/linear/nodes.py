"""Which nodes are in use, and what fits on them."""

from typing import NamedTuple

import numpy as np

from formulations.linear.algebra import Linear, maxima
from formulations.linear.builder import Builder
from formulations.linear.placements import Placements
from formulations.problem import DEVICE, Flags, Floats, Ints, starts
from formulations.rows import groups
from formulations.valuation import totals


class Load(NamedTuple):
    """Things that take room: a `number` of them, each taking `amount` of `cell`."""

    cell: Ints
    amount: Ints
    number: Linear
    pinned: Flags


def nodes_in_use(builder: Builder, placements: Placements) -> Linear:
    node, nodes = placements.node, placements.problem.nodes
    could_pay = np.diff(starts(nodes.device_fill)[nodes.device_start]) > 0
    for costs in placements.problem.measures.values():
        could_pay |= costs.node < 0
    replicas = placements.count.into(node, len(nodes.occupied)) + nodes.occupied
    in_use = builder.positive("in_use", replicas, forced=False, earned=could_pay)

    # With one row a node, the relaxation would pay only for the part of it that is taken.
    at = np.flatnonzero(in_use.constant[node] == 0)
    first, group = groups(placements.lots.pool[placements.lot[at]], node[at])
    most = placements.most(at, group, len(first))
    builder.at_most_zero("wakes", placements.count[at].into(group, len(first)) - in_use[node[at[first]]] * most)
    return in_use


def keep_room(builder: Builder, placements: Placements, in_use: Linear) -> None:
    problem = placements.problem
    for resource, room in enumerate(problem.nodes.room.T):
        demand = problem.parts.demand[placements.part, resource]
        at = np.flatnonzero((demand > 0) & (_most_taken(placements, demand) > room)[placements.node])
        load = Load(placements.node[at], demand[at], placements.count[at], placements.pinned[at])
        pins = at[load.pinned]
        pinned_most = placements.most(pins, placements.node[pins], len(room), demand[pins])
        hold(builder, "room", load, room, pinned_most, in_use)


def _most_taken(placements: Placements, demand: Ints) -> Floats:
    """A bound on each node's load. Devices often run out before a resource can, and then its row isn't needed."""
    parts, node, devices = placements.problem.parts, placements.node, np.diff(placements.problem.nodes.device_start)
    taken = parts.whole[placements.part] + parts.share[placements.part] * ~placements.pinned / DEVICE
    by_devices = placements.free & (taken > 0)
    left = devices - totals(node, taken * ~placements.free, len(devices))
    rate = maxima(node[by_devices], demand[by_devices] / taken[by_devices], len(devices))
    rest = totals(node, demand * (placements.upper * ~by_devices).astype(float), len(devices))
    return np.floor((rate * left + rest) * (1 + 1e-12))


def hold(builder: Builder, name: str, load: Load, room: Ints, pinned_most: Floats, in_use: Linear) -> None:
    """A cell holds no more than its room, unless all that it holds is pinned."""
    unit = np.zeros(len(room), np.int64)
    np.gcd.at(unit, load.cell, load.amount)
    unit = np.maximum(unit, 1)
    taken = (load.number * (load.amount // unit[load.cell])).into(load.cell, len(room))
    left = room // unit - taken.constant
    overfill = np.maximum(np.ceil(pinned_most / unit) - room // unit, 0.0)
    newcomers = (load.number * (~load.pinned & (overfill[load.cell] > 0))).into(load.cell, len(room))
    allowance = (1 - builder.positive("entered", newcomers)) * overfill
    limit = in_use * np.maximum(left, 0.0) + np.minimum(left, 0.0)
    builder.whole_at_most_zero(name, taken - taken.constant - limit - allowance)
