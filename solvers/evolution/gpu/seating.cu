// Finding seats for a lifted job in one place: ../seating.py.

static_assert(WINDOW == LANES, "a lane per node of a window");

constexpr unsigned UNFIT = ~0u;

// A replica that wants a node. `leader` and `sibling` are the nodes of its option's and its part's earlier replicas.
struct Wish { int option, part, copies, leader, sibling, shunned; };

INLINE int scattered(i64 salt, int size) { return ((u64(salt) * 0x9E3779B1u >> 12) & 0xFFFFF) * size >> 20; }

INLINE bool together(const Tables& t, int level, int node, int other) {
    if (level == NONE) return true;
    const int domain = domain_at(t, level, node);
    return domain != NONE && (other == NONE || domain == domain_at(t, level, other));
}

INLINE bool may_go(const Tables& t, const Wish& wish, int node) {
    const int node_class = class_at(t, wish.part, node);
    return node_class != NONE && t.allowed[t.part_entry[wish.part] + node_class] &&
           together(t, t.option_level[wish.option], node, wish.leader) &&
           together(t, t.part_level[wish.part], node, wish.sibling);
}

INLINE bool has_room(const Tables& t, const Wish& wish, const i64* row) {
    bool roomy = true;
    FOR (int resource = 0; resource < t.resources; ++resource) {
        const i64 free = max(row[FREE + resource], i64(0));
        roomy &= t.part_demand[wish.part * t.resources + resource] <= (wish.copies == 1 ? free : free / wish.copies);
    }
    return roomy;
}

// Orders nodes as the CPU's key does, in 23 bits, so that one instruction finds the best of a window.
INLINE unsigned misfit(const Tables& t, const Books& b, const Wish& wish, int node) {
    const i64* row = node_row(t, b, node);
    const i64 spare = row[SPARE], gap = row[GAP], held = row[HELD], share = t.part_share[wish.part];
    if (spare < t.part_whole[wish.part] * wish.copies + (gap < share) || node == wish.shunned) return UNFIT;
    if (!has_room(t, wish, row) || !may_go(t, wish, node)) return UNFIT;
    const unsigned verdict = has_ties(t, wish.part) ? reception(b, wish.part, node) : WELCOME;
    const unsigned devices_left = spare ? 1 << 20 | min(spare, i64(1) << 19) : 0;
    const unsigned left = 0 < share && share <= gap ? (gap - share) >> 20 : devices_left;
    return verdict == FORBIDDEN ? UNFIT : verdict << 22 | (held == 0) << 21 | left;
}

// A lane per node.
INLINE int best_in_window(const Tables& t, const Books& b, const Wish& wish, int pool, int start) {
    const int first = t.pool_start[pool], size = t.pool_start[pool + 1] - first, at = start + lane();
    int node = NONE;
    unsigned key = UNFIT;
    if (lane() < size) {
        node = t.pool_node[first + (at < size ? at : at - size)];
        key = misfit(t, b, wish, node);
    }
    const unsigned least = warp_min(key == UNFIT ? UNFIT : key * LANES + lane());
    return least == UNFIT ? NONE : from_lane(node, least % LANES);
}

INLINE int best_in_first_window(const Tables& t, const Books& b, const Wish& wish, int pool) {
    int node = NONE;
    FOR (int start = 0; node == NONE && start < t.pool_start[pool + 1] - t.pool_start[pool]; start += WINDOW)
        node = best_in_window(t, b, wish, pool, start);
    return node;
}

INLINE int first_node(const Tables& t, const Books& b, int option, int pool, i64 salt, int but) {
    const int part = t.option_part[t.option_part_start[option]], size = t.pool_start[pool + 1] - t.pool_start[pool];
    const int start = size > WINDOW ? scattered(salt, size) : 0;
    const bool packed = t.option_level[option] == NODE_LEVEL || t.part_level[part] == NODE_LEVEL;
    return best_in_window(t, b, {option, part, packed ? t.part_replicas[part] : 1, NONE, NONE, but}, pool, start);
}

INLINE int follower(const Tables& t, const Books& b, const Wish& wish, int pool) {
    int level = t.option_level[wish.option], beside = wish.leader;
    if (t.part_level[wish.part] != NONE && wish.sibling != NONE) level = t.part_level[wish.part], beside = wish.sibling;
    const int node = pool != NONE && level != NODE_LEVEL ? best_in_first_window(t, b, wish, pool) : NONE;
    if (node != NONE) return node;
    return best_in_first_window(t, b, wish, level != NONE ? t.level_pool[level] + domain_at(t, level, beside) : 0);
}

// A lane per device. What is left of one takes 40 bits, and its number on the node the other 24.
INLINE int device_for(const Tables& t, const Books& b, int part, int node) {
    const i64 share = t.part_share[part];
    if (!share) return NONE;
    const int first = t.device_start[node], count = t.device_start[node + 1] - first;
    u64 least = ~u64(0);
    FOR (int at = lane(); at < count; at += LANES) {
        const i64 left = DEVICE - device_fill(t, b, first + at);
        if (left >= share) least = min(least, u64(left) << 24 | at);
    }
    least = warp_min(least);
    return least == ~u64(0) ? NONE : first + int(least & 0xFFFFFF);
}

INLINE bool seat_all(const Tables& t, Books& b, int job, int option, int pool, int leader) {
    const int first = t.option_part_start[option];
    FOR (int listed = first; listed < t.option_part_start[option + 1]; ++listed) {
        const int part = t.option_part[listed], slot = t.slot_start[job] + t.option_slot[listed];
        FOR (int replica = 0, sibling = NONE; replica < t.part_replicas[part]; ++replica) {
            int node = leader;
            if (replica || listed > first)
                node = follower(t, b, {option, part, 1, leader, sibling, NONE}, listed == first ? pool : NONE);
            if (node == NONE) return false;
            occupy(t, b, job, slot + replica, part, node, device_for(t, b, part, node), 1);
            sibling = node;
        }
    }
    return true;
}
