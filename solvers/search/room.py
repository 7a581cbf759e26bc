"""What fits on a node, and what its free room is worth."""

from formulations.compiled import kernel
from formulations.problem import DEVICE, NONE
from solvers.search.sets import mark
from solvers.search.state import IN_USE, State

# The terms of `worth`.
_PIECES, _SERVED, _BLOCKS = 1.0, 0.4, 0.02
_BULK_BESIDE_GPUS, _BULK_ALONE = 0.1, 1.7
_SLIVER = 0.3  # of a device; much less than this is of little use


@kernel
def fits(s: State, part: int, node: int) -> bool:
    parts = s.layout.parts
    if not has_devices(s, parts.whole[part], parts.share[part], node):
        return False
    for resource in range(len(s.layout.resource_scale)):
        if parts.demand[part, resource] > max(s.free[node, resource], 0):
            return False
    return True


@kernel
def has_devices(s: State, whole: int, share: int, node: int) -> bool:
    return s.spare[node] >= whole and (s.gap[node] >= share or s.spare[node] > 0)


@kernel
def copies_that_fit(s: State, part: int, node: int) -> int:
    parts = s.layout.parts
    copies = parts.replicas[part]
    if parts.whole[part]:
        copies = min(copies, s.spare[node] // parts.whole[part])
    elif parts.share[part]:
        share = parts.share[part]
        copies = min(copies, s.spare[node] * (DEVICE // share) + int(s.loose[node] * DEVICE / share + 1e-6))
    for resource in range(len(s.layout.resource_scale)):
        if parts.demand[part, resource]:
            copies = min(copies, max(s.free[node, resource], 0) // parts.demand[part, resource])
    return copies


@kernel
def fits_back(s: State, part: int) -> bool:
    """May a pinned replica return? It may overfill what no newcomer takes."""
    parts = s.layout.parts
    node, device = parts.node[part], parts.device[part]
    if s.spare[node] < parts.whole[part] + int(device != NONE and s.device_fill[device] == 0):
        return False
    slot = s.first[node]
    while slot != NONE:
        other = s.part[slot]
        if parts.node[other] == NONE:
            if device != NONE and s.now.device[slot] == device and s.device_fill[device] + parts.share[part] > DEVICE:
                return False
            for resource in range(len(s.layout.resource_scale)):
                if parts.demand[other, resource] and parts.demand[part, resource] > max(s.free[node, resource], 0):
                    return False
        slot = s.following[slot]
    return True


@kernel
def tightest_device(s: State, share: int, node: int) -> int:
    """For a share that fits. An empty device that a running job may want back comes last."""
    best, best_fill = NONE, -2
    for device in range(s.layout.nodes.device_start[node], s.layout.nodes.device_start[node + 1]):
        fill = s.device_fill[device]
        if fill + share <= DEVICE:
            fill = fill if fill else -int(s.layout.home_device[device])
            if fill > best_fill:
                best, best_fill = device, fill
    return best


@kernel
def survey_devices(s: State, node: int) -> None:
    gap, loose, pieces = 0, 0.0, 0.0
    for device in range(s.layout.nodes.device_start[node], s.layout.nodes.device_start[node + 1]):
        fill = s.device_fill[device]
        if 0 < fill < DEVICE:
            left = 1 - fill * (1 / DEVICE)
            gap, loose, pieces = max(gap, DEVICE - fill), loose + left, pieces + _piece(left)
    s.gap[node], s.loose[node], s.loose_worth[node] = gap, loose, pieces


@kernel
def _piece(left: float) -> float:
    return left * left * (1 + _SLIVER) / (left + _SLIVER)


@kernel
def in_use(s: State, node: int) -> bool:
    return s.first[node] != NONE or s.layout.nodes.occupied[node]


@kernel
def worth(s: State, node: int, part: int, device: int) -> float:
    """How useful the node's free room is likely to be, after one more replica of `part` unless that is NONE.

    Room is worth more in one piece than in several, and a GPU is worth little without cores and memory beside it.
    """
    layout = s.layout
    spare, loose, pieces = float(s.spare[node]), s.loose[node], s.loose_worth[node]
    if part != NONE:
        spare -= layout.parts.whole[part]
        if device != NONE:
            share, left = layout.parts.share[part] * (1 / DEVICE), 1 - s.device_fill[device] * (1 / DEVICE)
            if not s.device_fill[device]:
                spare, loose, pieces = spare - 1, loose + 1, pieces + 1
            loose, pieces = loose - share, pieces - _piece(left) + _piece(left - share)
    served, bulk = spare + loose, 0.0
    for resource in range(len(layout.resource_scale)):
        free = max(s.free[node, resource] - (layout.parts.demand[part, resource] if part != NONE else 0), 0)
        bulk += (free * layout.resource_scale[resource]) ** 2
        if layout.appetite[resource]:
            served = min(served, free * layout.appetite[resource])
    gpus = _PIECES * (spare + pieces) + _SERVED * served + _BLOCKS * min(served, spare) ** 2
    return gpus + (_BULK_BESIDE_GPUS if len(s.device_fill) else _BULK_ALONE) * bulk


@kernel
def index_room(s: State, node: int) -> None:
    gauges, sets = s.layout.gauges, s.layout.sets
    for gauge in range(len(gauges.whole)):
        enough = has_devices(s, gauges.whole[gauge], gauges.share[gauge], node)
        for resource in range(len(s.layout.resource_scale)):
            enough &= gauges.demand[gauge, resource] <= max(s.free[node, resource], 0)
        mark(sets, s.room_for, gauge, node, enough)
    mark(sets, s.scope, IN_USE, node, in_use(s, node))
    s.worth[node] = worth(s, node, NONE, NONE)
