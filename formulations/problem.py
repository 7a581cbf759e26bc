"""The `Problem`: one epoch as arrays, which is all that a solver sees.

Each job picks one *option* of its *template*. An option has *parts*, each a number of like replicas to put on nodes.
Nodes have room and devices. *Tallies* count replicas per domain, and *sums* add up over the options picked.
Amounts are integers, so whether something fits is never a matter of rounding. Costs are doubles.

Ragged lists are stored flat: item `i` owns `start[i]:start[i + 1]`. Every integer array is int64 unless said otherwise.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

NONE = -1
DEVICE = 10**12  # One device. Shares are rounded down to this unit, so that those that add up to 1 always fit.
TIER_TOLERANCE = 5e-7  # Tiers are compared to six decimals.
LIMIT_TOLERANCE = 1e-6  # Of the limit, or of 1 if that is more.

NODE_LEVEL = 0  # The row of `Nodes.domain` in which each node is its own domain.
DEVICE_LEVEL = -2  # For tallies alone: a share's domain is its device, and other replicas are in none.

# What a tally asks of each replica that watches it. `count` is the sum of its members' amounts in the replica's domain.
AT_MOST = 0  # Fails if the others there count more than `limit`. Holds outside any domain.
COMPANY = 1  # A job counts once per domain. Fails unless another job is there, and outside any domain.
COMPANY_OR_FIRST = 2  # As COMPANY, but also holds for a member in a domain when all domains together count just 1.
SKEW = 3  # Fails if count - the least count of a marked domain (0 if none is) > `limit`, and outside any domain.
PER_OTHER = 4  # Soft only: the watcher's weight is paid for each other member there.
EXCESS = 5  # Has no watchers: it costs the sum over domains of max(0, count - the domain's mark).


class Nodes(NamedTuple):
    """The cluster, less what is held by running jobs that the Problem leaves out because nothing can change them."""

    room: Ints  # [node, resource]; below 0 where overfilled
    occupied: Flags  # a job left out runs here, so the node is in use whatever is decided
    device_start: Ints
    device_fill: Ints  # [device]; what the jobs left out take, at most DEVICE
    domain: Ints  # [level, node]; numbered from 0 within each level, or NONE


class Views(NamedTuple):
    """Partitions of the nodes into classes that cost the same to a part, so that no table is jobs × nodes."""

    node_class: NDArray[np.int32]  # [view, node]; NONE where the view leaves the node out
    class_count: Ints


class Templates(NamedTuple):
    """What jobs that are alike in every way have in common."""

    option_start: Ints
    fallback: Ints  # the option that changes nothing: wait, or stay. All fallbacks together are always valid.
    rank: Ints  # what another option's `clout` must exceed to justify one of this template's `needs_cause` options
    witness_start: Ints
    witness_tally: Ints  # a count above 0 in any of these (tally, domain) cells justifies it too
    witness_domain: Ints


class Options(NamedTuple):
    """The things that a job may do.

    An option's costs are exact for the placements that it is meant for, and too high for those that a cheaper option
    also allows (a gang that turns out closer, or quicker, than the option asks), so the optimum is the true one.
    """

    part_start: Ints
    part: Ints  # indices into `Parts`, in the replicas' rank order; options may share parts
    level: Ints  # all replicas that aren't pinned share one domain of this level, or NONE
    tier: Ints  # [option, 3]; the tiers that it adds to, ascending, padded with NONE
    tier_cost: Floats  # [option, 3]; never below 0
    clout: Ints  # NONE if it justifies no eviction
    needs_cause: Flags  # needs a witness, or an unpinned replica with enough clout on a node that its fallback pins
    sum_start: Ints
    sum_index: Ints
    sum_amount: Floats


class Parts(NamedTuple):
    """Like replicas of an option.

    A *pinned* part is a single replica that is on `node` already. It has no view, and its costs are in its option's.
    Pinned replicas may overfill a resource or a device, provided that no unpinned replica there takes any of it.
    Whole devices are only counted, pinned or not: on each node, the devices taken whole and those with any fill
    number at most its devices. A running job whose whole device is shared with another, against the rules, is given
    one pinned part with `share` DEVICE for each such device.
    """

    replicas: Ints
    demand: Ints  # [part, resource], per replica
    whole: Ints  # devices that each replica holds alone
    share: Ints  # or what it takes of one device
    view: Ints
    entry: Ints  # where its row starts in `Problem.allowed` and `Costs.entry`, one entry per class; rows may be shared
    level: Ints  # its replicas share one domain of this level, or NONE
    node: Ints  # NONE unless pinned
    device: Ints  # for a pinned share: its index in `Nodes.device_fill`
    tie_start: Ints


class Ties(NamedTuple):
    """How each replica of a part stands to a tally. A part has at most one tie to a tally."""

    tally: Ints
    amount: Floats  # what it adds to the count: 0 if it is no member, else 1, or any positive amount for EXCESS
    weight: Floats  # what failing costs, before `Costs.tally`
    hard: Flags  # it may not fail


class Tallies(NamedTuple):
    """Counts per domain. In a COMPANY tally, either all the parts of an option are members or none is."""

    kind: Ints
    level: Ints
    limit: Ints
    mark_start: Ints
    mark: Floats  # one per domain, for SKEW (1 if marked, else 0) and EXCESS; none for the other kinds


class Sums(NamedTuple):
    """`base` plus the amounts of the options picked."""

    base: Floats
    cap: Floats  # hard, to within 1e-9; may be infinite
    group: Ints  # a group costs max(0, the largest of its sums); NONE if it is in none


class Leftovers(NamedTuple):
    """*Probes*: replicas that may come later, by which what a node has left is judged. Smaller ones come first.

    A probe that fits on a node could use its empty devices and, if it is a share, the rest of each device with room for
    it. Of those, any beyond what the node's free resources feed count half. The node *strands* its free devices' worth,
    less what each probe could use times its chance.
    """

    row: Ints  # [node]; NONE if it strands nothing. Empty if no node does
    chance: Floats  # [row, probe]; at most 1 together
    appetite: Floats  # [row, resource]; the devices that one unit feeds, or 0 if they need none
    demand: Ints  # [probe, resource]
    whole: Ints
    share: Ints


_NO_INTS = np.zeros(0, np.int64)
NO_LEFTOVERS = Leftovers(_NO_INTS, np.zeros((0, 0)), np.zeros((0, 0)), np.zeros((0, 0), np.int64), _NO_INTS, _NO_INTS)


class Costs(NamedTuple):
    """A measure of an assignment: what each primitive adds to it. Arrays may be read-only broadcasts of zero."""

    constant: float
    option: Floats  # for picking it
    entry: Floats  # per replica on a node of that class; finite, and 0 where not allowed
    node: Floats  # if the node is in use; the next two are paid only then, and count what the jobs left out take too
    device: Floats  # [node]; per device taken whole or with any fill. Never below 0
    fill: Floats  # [node]; per device's worth taken, each device counting at most 1. Never above 0
    tally: Floats  # per unit of its penalty. Never below 0
    group: Floats  # per unit of its cost. Never below 0
    stranded: Floats = np.broadcast_to(0.0, 1)  # one number: per device's worth stranded. Never below 0


class Assignment(NamedTuple):
    """An answer. Job `j` lists its replicas from `Problem.slot_start[j]`, part by part, pinned ones included."""

    option: Ints  # [job]
    node: Ints  # [slot]; NONE where unused
    device: Ints  # [slot]; a share's index in `Nodes.device_fill`, else NONE


@dataclass(frozen=True)
class Problem:
    """Minimise the *goals* in order: the excess over `limits`, then each tier, then the score."""

    nodes: Nodes
    views: Views
    template: Ints  # [job]
    templates: Templates
    options: Options
    parts: Parts
    allowed: Flags  # [entry]
    ties: Ties
    tallies: Tallies
    sums: Sums
    tiers: tuple[str, ...]  # the measure that each tier is a part of
    measures: Mapping[str, Costs]  # "waiting", and at least those that have a weight or a limit
    weights: Mapping[str, float]  # the score is the weighted sum of these measures
    limits: Mapping[str, float]  # the excess is the sum of (measure - limit) / max(1, limit) over those unmet
    leftovers: Leftovers = NO_LEFTOVERS

    @property
    def goal_count(self) -> int:
        return len(self.tiers) + 2

    @cached_property
    def score(self) -> Costs:
        return self.combine(self.weights)

    def combine(self, weights: Mapping[str, float]) -> Costs:
        constant, *arrays = self.measures["waiting"]
        constant, totals = 0.0, [np.zeros(np.shape(array)) for array in arrays]
        for name, weight in weights.items():
            if weight:
                constant += weight * self.measures[name].constant
                for total, array in zip(totals, self.measures[name][1:], strict=True):
                    if array.strides != (0,):
                        total += weight * array
        return Costs(constant, *totals)

    @cached_property
    def option_replicas(self) -> Ints:
        running_total = starts(self.parts.replicas[self.options.part])
        return np.diff(running_total[self.options.part_start])

    @cached_property
    def slot_start(self) -> Ints:
        """Each job has as many slots as its largest option has replicas."""
        if not len(self.template):
            return np.zeros(1, np.int64)
        return starts(np.maximum.reduceat(self.option_replicas, self.templates.option_start[:-1])[self.template])

    def fallback(self) -> Assignment:
        """The assignment that changes nothing."""
        option = self.templates.fallback[self.template]
        job, listed = ragged(self.options.part_start, option)
        slot = self.slot_start[job] + listed - self.options.part_start[option[job]]
        node, device = np.full((2, self.slot_start[-1]), NONE, np.int64)
        node[slot] = self.parts.node[self.options.part[listed]]
        device[slot] = self.parts.device[self.options.part[listed]]
        return Assignment(option, node, device)


def starts(lengths: "Ints | Flags | list[int]") -> Ints:
    """Where each of a ragged list's items starts, and where the last ends."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def ragged(start: Ints, items: Ints) -> tuple[Ints, Ints]:
    """For all that `items` own in a ragged list: the owner's position in `items`, and the flat index."""
    return spans(start[items], start[items + 1] - start[items])


def spans(first: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """The ranges `first[i]:first[i] + lengths[i]` end to end: each element's `i`, and the element."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) + (first - starts(lengths)[:-1])[owner]
