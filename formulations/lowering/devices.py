"""Real device numbers for newcomers. The Problem only counts whole devices, and takes all empty ones for alike."""

from collections.abc import Sequence

import numpy as np

from formulations.lowering.arrays import flags
from formulations.lowering.levels import Levels
from formulations.problem import NONE, Flags, Ints, spans, starts
from formulations.standing import Seat
from formulations.standing.seating import Seating


def devices_given(
    levels: Levels,
    node: Ints,
    whole: Ints,
    shared: Ints,
    stayers: Seating,
    held: Sequence[Seat],
    leaving: Sequence[Seat],
) -> list[tuple[int, ...]]:
    """Each newcomer's devices, handed out so that as few as possible have to wait for a job to leave.

    Newcomers on one node must be next to each other. Each takes `whole` devices, or is on the Problem's `shared` one.
    `stayers` are the jobs that don't change, and `held` the replicas that the others keep.
    """
    start = levels.device_start
    taken, vacated = _under(levels, held), _under(levels, leaving)
    in_shares = _under(levels, [seat for seat in held if seat.role.shares])
    under_stayers = np.repeat(start[stayers.node], stayers.device_count) + stayers.devices
    is_share = np.repeat(flags(role.shares for role in stayers.roles)[stayers.role], stayers.device_count)
    taken[under_stayers] = in_shares[under_stayers[is_share]] = True
    sharers = np.flatnonzero(shared != NONE)
    wished = shared[sharers]
    granted = (in_shares | ~(taken | vacated))[wished]
    taken[wished[granted]] = True
    _, first, alike = np.unique(wished[~granted], return_index=True, return_inverse=True)
    renumbered = sharers[~granted]

    drawn = whole.copy()
    drawn[renumbered[first]] = 1
    free = np.flatnonzero(~taken)
    free_node = np.searchsorted(start, free, side="right") - 1
    free = free[np.argsort(2 * free_node + vacated[free], kind="stable")]
    before = starts(drawn)[:-1]
    before -= np.maximum.accumulate(before * (np.diff(node, prepend=NONE) != 0))
    next_free = np.searchsorted(free_node, node) + before

    device = shared.copy()
    device[renumbered] = free[next_free[renumbered[first]]][alike]
    holder, at = spans(next_free, whole)
    holder, given = np.concatenate([holder, sharers]), np.concatenate([free[at], device[sharers]])
    numbers = tuple((given - start[node[holder]])[np.lexsort((given, holder))].tolist())
    bounds = starts(np.bincount(holder, minlength=len(node))).tolist()
    return list(map(numbers.__getitem__, map(slice, bounds, bounds[1:])))


def _under(levels: Levels, seats: Sequence[Seat]) -> Flags:
    """By device of the cluster: is one of these replicas on it?"""
    start, index = levels.device_start.tolist(), levels.node_index
    under = np.zeros(start[-1], bool)
    under[[start[index[seat.node]] + device for seat in seats for device in seat.devices]] = True
    return under
