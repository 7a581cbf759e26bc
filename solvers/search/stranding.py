"""The GPUs that a node strands: `formulations.leftovers`, a node at a time."""

import math

from formulations.compiled import kernel
from formulations.problem import DEVICE, NONE
from solvers.search.state import State


@kernel
def stranded(s: State, node: int, part: int, device: int) -> float:
    """After one more replica of `part`, on that device, unless `part` is NONE."""
    leftovers, parts = s.layout.leftovers, s.layout.parts
    row, spare, share = leftovers.row[node], s.spare[node], 0
    if row == NONE:
        return 0.0
    if part != NONE:
        share = parts.share[part]
        spare -= parts.whole[part] + int(device != NONE and s.device_fill[device] == 0)
    unused = spare + _in_pieces_of(s, node, 1, device, share)
    if unused <= 0:
        return 0.0
    fed = math.inf
    for resource in range(len(s.probed)):
        s.probed[resource] = max(s.free[node, resource] - (parts.demand[part, resource] if part != NONE else 0), 0)
        if leftovers.appetite[row, resource]:
            fed = min(fed, s.probed[resource] * leftovers.appetite[row, resource])

    sizes = s.layout.probe_start
    for size in range(len(sizes) - 1):
        whole, piece = leftovers.whole[sizes[size]], leftovers.share[sizes[size]]
        fitting = spare + _in_pieces_of(s, node, piece, device, share) if piece else float(spare * (spare >= whole))
        if fitting <= 0:  # nor does any larger size fit
            break
        chance = 0.0
        for probe in range(sizes[size], sizes[size + 1]):
            enough = True
            for resource in range(len(s.probed)):
                enough &= leftovers.demand[probe, resource] <= s.probed[resource]
            chance += leftovers.chance[row, probe] * enough
        unused -= chance * (fitting + min(fitting, fed)) / 2
    return unused


@kernel
def _in_pieces_of(s: State, node: int, piece: int, device: int, share: int) -> float:
    """What is free on the shared devices that have that much, with `share` more on `device`."""
    if not share and s.gap[node] < piece:
        return 0.0
    free = 0
    for each in range(s.layout.nodes.device_start[node], s.layout.nodes.device_start[node + 1]):
        fill = s.device_fill[each] + share * (each == device)
        free += (DEVICE - fill) * (0 < fill <= DEVICE - piece)
    return free * (1 / DEVICE)
