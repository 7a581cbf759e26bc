// Entering a job in a plan's books, and taking it out again: ../books.py, with the same arithmetic in the same order.

// A lane per sum.
INLINE double largest_sum(const Tables& t, const Books& b, int group) {
    double largest = 0.0;
    FOR (int at = t.group_start[group] + lane(); at < t.group_start[group + 1]; at += LANES)
        largest = max(largest, sum_of(t, b, t.group_sum[at]));
    return -warp_min(-largest);
}

CALLED Books add_to_sum(Books b, int index, double amount) {
    const Tables& t = shared_tables;
    const int group = t.sum_group[index];
    const double largest = group != NONE ? largest_sum(t, b, group) : 0.0;
    const double before = sum_of(t, b, index), after = before + amount;
    b.broken += int(after > t.sum_cap[index]) - int(before > t.sum_cap[index]);
    once([&] { sum_of(t, b, index) = after; });
    if (group != NONE) b.change += (largest_sum(t, b, group) - largest) * own_cost(t, t.group_cost, group);
    return b;
}

// The job's entry in `option_of` is left to the caller, to write only once the job has moved for good.
INLINE void pick(const Tables& t, Books& b, int option, int sign) {
    b.change += sign * own_cost(t, t.option_cost, option);
    FOR (int term = t.option_sum_start[option]; term < t.option_sum_start[option + 1]; ++term)
        b = add_to_sum(b, t.sum_index[term], sign * t.sum_amount[term]);
}

// The node's GAP once `changed` has that fill. A lane per device.
INLINE i64 gap_after(const Tables& t, const Books& b, int node, int changed, i64 new_fill) {
    i64 least = DEVICE;
    FOR (int device = t.device_start[node] + lane(); device < t.device_start[node + 1]; device += LANES) {
        const i64 fill = device == changed ? new_fill : device_fill(t, b, device);
        if (fill) least = min(least, fill);
    }
    return DEVICE - i64(warp_min(u64(least)));
}

// Seats a replica, or with `sign` -1 unseats it. All that it needs is read first, so that the loads overlap.
INLINE void occupy(const Tables& t, Books& b, int job, int slot, int part, int node, int device, int sign) {
    i64* row = node_row(t, b, node);
    const i64 held = row[HELD], spare = row[SPARE];
    i64 devices = t.part_whole[part], new_fill = 0, gap = 0;
    double fill = devices;
    if (device != NONE) {
        const i64 share = t.part_share[part], old_fill = device_fill(t, b, device);
        const i64 others = old_fill - (sign < 0 ? share : 0);
        devices = others == 0;
        fill = min(share, max(DEVICE - others, i64(0))) * (1.0 / DEVICE);
        new_fill = old_fill + sign * share;
        gap = gap_after(t, b, node, device, new_fill);
    }
    double cost = own_cost(t, t.device_cost, node) * devices + own_cost(t, t.fill_cost, node) * fill;
    if (held == (sign < 0)) cost += own_cost(t, t.node_cost, node);
    if (t.part_view[part] != NONE) cost += own_cost(t, t.entry_cost, t.part_entry[part] + class_at(t, part, node));
    b.change += sign * cost;

    __syncwarp();
    FOR (int resource = lane(); resource < t.resources; resource += LANES)
        row[FREE + resource] -= sign * t.part_demand[part * t.resources + resource];
    if (lane() == 0) {
        row[SPARE] = spare - sign * devices, row[HELD] = held + sign;
        if (device != NONE) row[GAP] = gap, device_fill(t, b, device) = new_fill;
        node_of(t, b, slot) = sign > 0 ? node : NONE, device_of(t, b, slot) = sign > 0 ? device : NONE;
    }
    __syncwarp();
    if (has_ties(t, part)) b = count_in(b, job, slot, part, node, device, sign);
}

// The job may be seated only in part.
INLINE void lift(const Tables& t, Books& b, int job, int option) {
    FOR (int listed = t.option_part_start[option]; listed < t.option_part_start[option + 1]; ++listed) {
        const int part = t.option_part[listed], first = t.slot_start[job] + t.option_slot[listed];
        FOR (int slot = first; slot < first + t.part_replicas[part]; ++slot) {
            const int node = node_of(t, b, slot), device = device_of(t, b, slot);
            if (node != NONE) occupy(t, b, job, slot, part, node, device, -1);
        }
    }
    pick(t, b, option, -1);
}

// A lane per slot.
INLINE void remember_seats(const Tables& t, Books& b, int job) {
    const int first = t.slot_start[job], slots = t.slot_start[job + 1] - first;
    __syncwarp();
    FOR (int at = lane(); at < slots; at += LANES)
        old_node(t, b, at) = node_of(t, b, first + at), old_device(t, b, at) = device_of(t, b, first + at);
    __syncwarp();
}

INLINE void put_back(const Tables& t, Books& b, int job, int option) {
    pick(t, b, option, 1);
    FOR (int listed = t.option_part_start[option]; listed < t.option_part_start[option + 1]; ++listed) {
        const int part = t.option_part[listed], first = t.option_slot[listed];
        FOR (int at = first; at < first + t.part_replicas[part]; ++at)
            occupy(t, b, job, t.slot_start[job] + at, part, old_node(t, b, at), old_device(t, b, at), 1);
    }
}
