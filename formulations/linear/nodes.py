"""Room and devices: what fits, and what is in use."""

from typing import NamedTuple

import numpy as np

from formulations.linear.algebra import Linear, groups
from formulations.linear.builder import Builder
from formulations.linear.placements import Placements
from formulations.problem import DEVICE, DEVICE_LEVEL, NONE, Flags, Floats, Ints, ragged
from formulations.valuation import totals


class Load(NamedTuple):
    """Things that take room: `count` of them, each taking `amount` of `cell`."""

    cell: Ints
    amount: Ints
    count: Linear
    pinned: Flags


def nodes_in_use(builder: Builder, placements: Placements) -> Linear:
    node, occupied = placements.node, placements.problem.nodes.occupied
    at = np.arange(len(node))
    replicas = placements.count.into(node, len(occupied)) + occupied
    in_use = builder.positive("in_use", replicas, placements.most(at, node, len(occupied)) + occupied)

    # Implied, but without it the relaxation pays only for the part of a node that it takes.
    at = np.flatnonzero(in_use.constant[node] == 0)
    first, group = groups(placements.lots.pool[placements.lot[at]], node[at])
    most = placements.most(at, group, len(first))
    builder.at_most_zero("wakes", placements.count[at].into(group, len(first)) - in_use[node[at[first]]] * most)
    return in_use


def keep_room(builder: Builder, placements: Placements, in_use: Linear) -> None:
    problem = placements.problem
    for resource, room in enumerate(problem.nodes.room.T):
        demand = problem.parts.demand[placements.part, resource]
        at = np.flatnonzero(demand)
        load = Load(placements.node[at], demand[at], placements.count[at], placements.pinned[at])
        pins = at[load.pinned]
        pinned_most = placements.most(pins, placements.node[pins], len(room), demand[pins])
        _hold(builder, "room", load, room, pinned_most, in_use)


class Devices:
    """Whole devices are counted per node. Shares are pooled by size on each node, and then dealt to its devices."""

    def __init__(self, builder: Builder, placements: Placements, in_use: Linear) -> None:
        self._placements, nodes, parts = placements, placements.problem.nodes, placements.problem.parts
        count, held = np.diff(nodes.device_start), nodes.device_fill
        self.node = np.repeat(np.arange(len(count)), count)
        load, pinned_most = self._deal(builder)

        sharers = load.count.into(load.cell, len(held))
        shared = builder.positive("shared", sharers * (held == 0)) + in_use[self.node] * (held > 0)
        _hold(builder, "device", load, DEVICE - held, pinned_most, shared)
        self.blank = self._blank()
        blank = np.flatnonzero(self.blank & (builder.most(shared) > 0))
        follows = np.flatnonzero(np.diff(self.node[blank]) == 0)
        builder.at_most_zero("device_order", shared[blank[follows + 1]] - shared[blank[follows]])

        whole = (placements.count * parts.whole[placements.part]).into(placements.node, len(count))
        self.used = whole + shared.into(self.node, len(count))
        builder.at_most_zero("devices", self.used - in_use * count)

        taken = (load.count * (load.amount / DEVICE)).into(load.cell, len(held))
        spill = builder.surplus("spill", taken + (held / DEVICE - 1), (pinned_most + held) / DEVICE - 1, integer=False)
        self.fill = whole + (taken + in_use[self.node] * (held / DEVICE) - spill).into(self.node, len(count))

    def _deal(self, builder: Builder) -> tuple[Load, Floats]:
        """What the devices hold, and the most that pinned shares can take of each."""
        placements, nodes = self._placements, self._placements.problem.nodes
        share = placements.problem.parts.share[placements.part]
        loose = np.flatnonzero((share > 0) & (placements.device == NONE))
        first, heap = groups(placements.node[loose], share[loose])
        owner, self.device = ragged(nodes.device_start, placements.node[loose[first]])
        self.share = share[loose[first[owner]]]

        known = np.flatnonzero(placements.device != NONE)
        device, pinned = placements.device[known], placements.pinned[known]
        certain = totals(device, share[known] * ~placements.free[known], len(self.node)).astype(np.int64)
        fit = (DEVICE - nodes.device_fill - certain)[self.device] // self.share
        self.dealt = builder.columns("share", np.minimum(fit, placements.most(loose, heap, len(first))[owner]))
        builder.zero("all_shares", self.dealt.into(owner, len(first)) - placements.count[loose].into(heap, len(first)))
        load = Load(
            np.concatenate((device, self.device)),
            np.concatenate((share[known], self.share)),
            Linear.stack(placements.count[known], self.dealt),
            np.concatenate((pinned, np.zeros(len(owner), bool))),
        )
        return load, placements.most(known[pinned], device[pinned], len(self.node), share[known[pinned]])

    def _blank(self) -> Flags:
        """The devices that nothing tells apart from others of their node, so that they may be taken in order."""
        placements, problem = self._placements, self._placements.problem
        names_devices = np.diff(problem.tallies.mark_start) > 0
        names_devices[problem.templates.witness_tally] = True
        blank = (problem.nodes.device_fill == 0) & ~names_devices[problem.tallies.level == DEVICE_LEVEL].any()
        blank[placements.device[(placements.device != NONE) & (placements.pinned | ~placements.free)]] = False
        return blank


def _hold(builder: Builder, name: str, load: Load, room: Ints, pinned_most: Floats, in_use: Linear) -> None:
    """A cell holds no more than its room, unless all that it holds is pinned."""
    unit = np.zeros(len(room), np.int64)
    np.gcd.at(unit, load.cell, load.amount)
    unit = np.maximum(unit, 1)
    taken = (load.count * (load.amount // unit[load.cell])).into(load.cell, len(room))
    left = room // unit - taken.constant
    overfill = np.maximum(np.ceil(pinned_most / unit) - room // unit, 0.0)
    newcomers = (load.count * (~load.pinned & (overfill[load.cell] > 0))).into(load.cell, len(room))
    allowance = (1 - builder.positive("entered", newcomers)) * overfill
    limit = in_use * np.maximum(left, 0.0) + np.minimum(left, 0.0)
    builder.whole_at_most_zero(name, taken - taken.constant - limit - allowance)
