"""Whole devices are counted per node. Shares are pooled by size on each node, and then dealt to its devices.

Devices that nothing tells apart are *blank*. Where the sizes of a node's shares divide each other, as halves and
quarters do, packing them is only a matter of their total, and its blank devices are one *bank*, named by the first.
"""

import numpy as np

from formulations.linear.algebra import Linear, maxima
from formulations.linear.builder import Builder
from formulations.linear.nodes import Load, hold
from formulations.linear.placements import Placements
from formulations.problem import DEVICE, DEVICE_LEVEL, NONE, Flags, Floats, Ints, ragged, starts
from formulations.rows import groups
from formulations.valuation import totals


class Devices:
    """`used` and `fill` are each node's devices taken whole or with any fill, and its devices' worth taken.

    `spare` and `unused` are what those two leave, and `left` is what is free on each device that has a share.
    """

    def __init__(self, builder: Builder, placements: Placements, in_use: Linear) -> None:
        self._placements, nodes, parts = placements, placements.problem.nodes, placements.problem.parts
        count, held = np.diff(nodes.device_start), nodes.device_fill
        self._node = np.repeat(np.arange(len(count)), count)
        self._share = parts.share[placements.part]
        self._loose = np.flatnonzero((self._share > 0) & (placements.device == NONE))
        self._blank = self._find_blanks()
        self._bank, self._capacity = self._find_banks()
        self._bank_size = np.bincount(self._bank, minlength=len(held))

        load, pinned_most = self._deal(builder)
        taken = (load.number * (load.amount / DEVICE)).into(load.cell, len(held))
        opened = self._shared(builder, load)
        shared = opened + in_use[self._node] * (held > 0)
        hold(builder, "device", load, self._capacity - held, pinned_most, shared)

        whole = (placements.count * parts.whole[placements.part]).into(placements.node, len(count))
        self.used = whole + shared.into(self._node, len(count))
        builder.at_most_zero("devices", self.used - in_use * count)
        spill = builder.surplus("spill", taken + (held / DEVICE - 1), (pinned_most + held) / DEVICE - 1, integer=False)
        self.fill = whole + (taken + in_use[self._node] * (held / DEVICE) - spill).into(self._node, len(count))
        self.spare = count - whole - (opened + (held > 0)).into(self._node, len(count))
        self.unused = count - whole - (taken + held / DEVICE - spill).into(self._node, len(count))
        self.left = opened + (held > 0) - taken - held / DEVICE

    def renumbered(self, device: Ints) -> Ints:
        """Where the model has shares that are on these devices: in their bank, or on the first of the blank ones."""
        blank = np.flatnonzero(self._blank)
        number = np.append(self._bank, NONE)
        number[blank[np.lexsort((~np.isin(blank, device), self._node[blank]))]] = self._bank[blank]
        return number[device]

    def of_shares(self, dealt: Ints) -> Ints:
        """From the values of `dealt`, the device of each pooled share, ordered by node and then size."""
        device, share = np.repeat(self.device, dealt), np.repeat(self.share, dealt)
        banked = np.flatnonzero(self._bank_size[device] > 1)
        banked = banked[np.lexsort((-share[banked], device[banked]))]
        bank, before = device[banked], starts(share[banked])[:-1]
        filled = (before - before[np.searchsorted(bank, bank)]) // self._capacity[bank]
        blank = np.flatnonzero(self._blank)
        device[banked] = blank[np.searchsorted(blank, bank) + np.minimum(filled, self._bank_size[bank] - 1)]
        return device

    def _find_blanks(self) -> Flags:
        placements, problem = self._placements, self._placements.problem
        names_devices = np.diff(problem.tallies.mark_start) > 0
        names_devices[problem.templates.witness_tally] = True
        blank = (problem.nodes.device_fill == 0) & ~names_devices[problem.tallies.level == DEVICE_LEVEL].any()
        blank[placements.device[(placements.device != NONE) & (placements.pinned | ~placements.free)]] = False
        return blank

    def _find_banks(self) -> tuple[Ints, Ints]:
        """Each device's bank, which is itself if it is in none, and how much of it shares can fill."""
        placements, count = self._placements, len(self._placements.problem.nodes.occupied)
        at = self._loose[groups(placements.node[self._loose], self._share[self._loose])[0]]
        node, share = placements.node[at], self._share[at]
        largest = maxima(node, share, count).astype(np.int64)
        waste = DEVICE % np.maximum(largest, 1)
        simple = (largest > 0) & (not len(placements.problem.leftovers.row))  # which look at each device
        simple[node[1:][(np.diff(node) == 0) & (share[1:] % share[:-1] != 0)]] = False
        simple[node[waste[node] >= share]] = False
        simple[placements.node[(placements.device != NONE) & placements.free & ~placements.pinned]] = False

        banked = np.flatnonzero(self._blank & simple[self._node])
        bank, capacity = np.arange(len(self._node)), np.full(len(self._node), DEVICE)
        bank[banked] = banked[np.searchsorted(self._node[banked], self._node[banked])]
        capacity[banked] -= waste[self._node[banked]]
        return bank, capacity

    def _deal(self, builder: Builder) -> tuple[Load, Floats]:
        """What the devices hold, and the most that pinned shares can take of each."""
        placements, nodes, share, loose = self._placements, self._placements.problem.nodes, self._share, self._loose
        first, heap = groups(placements.node[loose], share[loose])
        owner, self.device = ragged(nodes.device_start, placements.node[loose[first]])
        self.share = share[loose[first[owner]]]

        known = np.flatnonzero(placements.device != NONE)
        device, pinned = placements.device[known], placements.pinned[known]
        certain = totals(device, share[known] * ~placements.free[known], len(self._node)).astype(np.int64)
        fit = (DEVICE - nodes.device_fill - certain)[self.device] // self.share * self._bank_size[self.device]
        self.dealt = builder.columns("share", np.minimum(fit, placements.most(loose, heap, len(first))[owner]))
        builder.zero("all_shares", self.dealt.into(owner, len(first)) - placements.count[loose].into(heap, len(first)))
        load = Load(
            np.concatenate((device, self.device)),
            np.concatenate((share[known], self.share)),
            Linear.stack(placements.count[known], self.dealt),
            np.concatenate((pinned, np.zeros(len(owner), bool))),
        )
        return load, placements.most(known[pinned], device[pinned], len(self._node), share[known[pinned]])

    def _shared(self, builder: Builder, load: Load) -> Linear:
        """For each device that starts empty, or bank, how many devices have a share."""
        count, alone = len(self._node), self._bank_size == 1
        sharers = load.number.into(load.cell, count)
        single = builder.positive("shared", sharers * (alone & (self._placements.problem.nodes.device_fill == 0)))
        blank = np.flatnonzero(self._blank & (builder.most(single) > 0))
        follows = np.flatnonzero(np.diff(self._node[blank]) == 0)
        builder.at_most_zero("device_order", single[blank[follows + 1]] - single[blank[follows]])

        taken = (load.number * load.amount).into(load.cell, count)
        most = np.minimum(self._bank_size, np.ceil(builder.most(taken) / self._capacity)) * ~alone
        opened = builder.columns("opened", most, lambda values: np.ceil(taken.at(values) / self._capacity))
        return single + opened
