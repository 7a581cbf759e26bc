"""Finding seats for a lifted job in one place."""

from formulations.compiled import kernel
from formulations.problem import DEVICE, NODE_LEVEL, NONE
from solvers.evolution.books import seat
from solvers.evolution.cells import FORBIDDEN, WELCOME, reception
from solvers.evolution.tables import FREE, GAP, HELD, SPARE, WINDOW, Books, Tables

_UNFIT = 1 << 50


@kernel
def scattered(salt: int, size: int) -> int:
    """Below `size`, and far from what the next salt gives."""
    return ((salt * 0x9E3779B1 >> 12) & 0xFFFFF) * size >> 20


@kernel
def first_node(t: Tables, b: Books, place: int, salt: int, but: int) -> int:
    """For the place's first replica: the best node in one window on its pool. `salt` says where that starts."""
    option, pool = t.place_option[place], t.place_pool[place]
    part, size = t.option_part[t.option_part_start[option]], t.pool_start[pool + 1] - t.pool_start[pool]
    start = scattered(salt, size) if size > WINDOW else 0
    packed = t.option_level[option] == NODE_LEVEL or t.part_level[part] == NODE_LEVEL
    return _best_in_window(t, b, option, part, t.part_replicas[part] if packed else 1, pool, start, NONE, NONE, but)


@kernel
def seat_all(t: Tables, b: Books, job: int, place: int, leader: int) -> bool:
    """The first replica goes on `leader`, and the others in its pool while that has room. It may fail midway."""
    option = t.place_option[place]
    first = t.option_part_start[option]
    for listed in range(first, t.option_part_start[option + 1]):
        part, slot = t.option_part[listed], t.slot_start[job] + t.option_slot[listed]
        sibling = NONE
        for replica in range(t.part_replicas[part]):
            node = leader
            if replica or listed > first:
                pool = t.place_pool[place] if listed == first else NONE
                node = _follower(t, b, option, part, pool, leader, sibling)
            if node == NONE:
                return False
            seat(t, b, job, slot + replica, part, node, _device(t, b, part, node))
            sibling = node
    return True


@kernel
def _follower(t: Tables, b: Books, option: int, part: int, pool: int, leader: int, sibling: int) -> int:
    level, beside = t.option_level[option], leader
    if t.part_level[part] != NONE and sibling != NONE:
        level, beside = t.part_level[part], sibling
    if pool != NONE and level != NODE_LEVEL:
        node = _best_in_first_window(t, b, option, part, pool, leader, sibling)
        if node != NONE:
            return node
    domain = t.level_pool[level] + t.domain[level, beside] if level != NONE else 0
    return _best_in_first_window(t, b, option, part, domain, leader, sibling)


@kernel
def _best_in_first_window(t: Tables, b: Books, option: int, part: int, pool: int, leader: int, sibling: int) -> int:
    """The first window that has a node with room."""
    for start in range(0, t.pool_start[pool + 1] - t.pool_start[pool], WINDOW):
        node = _best_in_window(t, b, option, part, 1, pool, start, leader, sibling, NONE)
        if node != NONE:
            return node
    return NONE


@kernel
def _best_in_window(
    t: Tables, b: Books, option: int, part: int, copies: int, pool: int, start: int, leader: int, sibling: int, but: int
) -> int:
    """The window wraps round the end of the pool. Of equals, the first."""
    first, size = t.pool_start[pool], t.pool_start[pool + 1] - t.pool_start[pool]
    whole, share = t.part_whole[part] * copies, t.part_share[part]
    best, least = NONE, _UNFIT
    for at in range(start, start + min(size, WINDOW)):
        node = t.pool_node[first + (at if at < size else at - size)]
        spare, gap = b.nodes[node, SPARE], b.nodes[node, GAP]
        if spare < whole + (gap < share) or node == but:
            continue
        # Best fit: a node in use before an empty one, a shared device before an empty one, then the least left over.
        left = (gap - share) >> 20 if 0 < share <= gap else min(spare, 1 << 19) << 20
        key = int(b.nodes[node, HELD] == 0) << 40 | left
        if key < least and _has_room(t, b, part, copies, node) and _may_go(t, option, part, node, leader, sibling):
            verdict = reception(t, b, part, node) if t.tie_start[part] != t.tie_start[part + 1] else WELCOME
            if verdict != FORBIDDEN and verdict << 41 | key < least:
                best, least = node, verdict << 41 | key
    return best


@kernel
def _has_room(t: Tables, b: Books, part: int, copies: int, node: int) -> bool:
    for resource in range(t.resources):
        demand, free = t.part_demand[part, resource], max(b.nodes[node, FREE + resource], 0)
        if demand > (free if copies == 1 else free // copies):
            return False
    return True


@kernel
def _may_go(t: Tables, option: int, part: int, node: int, leader: int, sibling: int) -> bool:
    node_class = t.node_class[t.part_view[part], node]
    if node_class == NONE or not t.allowed[t.part_entry[part] + node_class]:
        return False
    return _together(t, t.option_level[option], node, leader) and _together(t, t.part_level[part], node, sibling)


@kernel
def _together(t: Tables, level: int, node: int, other: int) -> bool:
    if level == NONE:
        return True
    return t.domain[level, node] != NONE and (other == NONE or t.domain[level, node] == t.domain[level, other])


@kernel
def _device(t: Tables, b: Books, part: int, node: int) -> int:
    """For a share: the fullest device that has room for it, and of equals the first."""
    best, most, share = NONE, -1, t.part_share[part]
    for device in range(t.device_start[node], t.device_start[node + 1] if share else 0):
        if most < b.device_fill[device] <= DEVICE - share:
            best, most = device, b.device_fill[device]
    return best
