// Tallies in a plan's books: ../cells.py, with the same arithmetic in the same order.

constexpr int FIRST = 6;
constexpr unsigned WELCOME = 0, PENALISED = 1, FORBIDDEN = 2;

struct Failures { double soft, hard; };

INLINE i64 key_of(const Tables& t, int tally, int domain) { return i64(domain + 1) * t.tallies + tally; }

// Lanes may ask for different cells.
INLINE int find_cell(const Tables& t, const Books& b, int tally, int domain) {
    if (t.mark_start[tally] != t.mark_start[tally + 1]) return t.mark_start[tally] + domain;
    const i64 key = key_of(t, tally, domain);
    const int wrap = t.hashed_cells - 1;
    int at = ((key & 0x7FFFFFFF) * 0x9E3779B1LL >> 20) & wrap;
    while (cell_key(t, b, at) != NONE && cell_key(t, b, at) != key) at = (at + 1) & wrap;
    return t.marks + at;
}

INLINE int domain_of(const Tables& t, int tally, int node, int device) {
    const int level = t.tally_level[tally];
    return level == DEVICE_LEVEL ? device : domain_at(t, level, node);
}

// A lane per slot.
INLINE bool job_is_there(const Tables& t, const Books& b, int job, int but, int tally, int domain) {
    bool there = false;
    FOR (int slot = t.slot_start[job] + lane(); slot < t.slot_start[job + 1] && !there; slot += LANES) {
        const int node = node_of(t, b, slot);
        there = slot != but && node != NONE && domain_of(t, tally, node, device_of(t, b, slot)) == domain;
    }
    return lanes_where(there);
}

// A lane per cell; the few that are over are then added in order.
CALLED Failures skewed(Books b, int tally) {
    const Tables& t = shared_tables;
    const int first = t.mark_start[tally], end = t.mark_start[tally + 1];
    double least = infinity();
    FOR (int cell = first + lane(); cell < end; cell += LANES)
        if (t.mark[cell] != 0) least = min(least, cell_row(t, b, cell)[COUNT]);
    least = warp_min(least);
    const double most = t.tally_limit[tally] + (least < infinity() ? least : 0.0);
    Failures failing = {0.0, 0.0};
    FOR (int start = first; start < end; start += LANES) {
        unsigned over = lanes_where(start + lane() < end && cell_row(t, b, start + lane())[COUNT] > most);
        FOR (; over; over &= over - 1) {
            const double* row = cell_row(t, b, start + first_of(over));
            failing.soft += row[SOFT] + row[SOFT + 1];
            failing.hard += row[HARD] + row[HARD + 1];
        }
    }
    return failing;
}

INLINE Failures failures(const Tables& t, const Books& b, int tally, int kind, int cell) {
    if (kind == SKEW) return skewed(b, tally);
    const double* row = cell_row(t, b, cell);
    const double count = row[COUNT], limit = t.tally_limit[tally];
    if (kind == EXCESS) return {max(0.0, count - t.mark[cell]), 0.0};
    double outsiders = count < 1, members = count < 2;
    if (kind == AT_MOST) outsiders = count > limit, members = count - 1 > limit;
    if (kind == PER_OTHER) outsiders = count, members = count - 1;
    if (kind == FIRST) outsiders = 0.0, members = -1.0 * (count == 1);
    return {outsiders * row[SOFT] + members * row[SOFT + 1], outsiders * row[HARD] + members * row[HARD + 1]};
}

INLINE void charge(const Tables& t, Books& b, int tally, double soft, double hard) {
    b.broken += int(hard);
    b.change += soft * own_cost(t, t.tally_cost, tally);
}

INLINE void enter(const Tables& t, Books& b, int tie, int kind, int domain, double amount, int sign) {
    const int tally = t.tie_tally[tie], member = t.tie_amount[tie] > 0, cell = find_cell(t, b, tally, domain);
    const Failures before = failures(t, b, tally, kind, cell);
    once([&] {
        if (cell >= t.marks) cell_key(t, b, cell - t.marks) = key_of(t, tally, domain);
        double* row = cell_row(t, b, cell);
        row[COUNT] += sign * amount;
        row[SOFT + member] += sign * t.tie_weight[tie];
        row[HARD + member] += sign * t.tie_hard[tie];
    });
    const Failures after = failures(t, b, tally, kind, cell);
    charge(t, b, tally, after.soft - before.soft, after.hard - before.hard);
}

CALLED Books count_in(Books b, int job, int slot, int part, int node, int device, int sign) {
    const Tables& t = shared_tables;
    FOR (int tie = t.tie_start[part]; tie < t.tie_start[part + 1]; ++tie) {
        const int tally = t.tie_tally[tie], kind = t.tally_kind[tally], domain = domain_of(t, tally, node, device);
        if (domain == NONE) {
            if (COMPANY <= kind && kind <= SKEW) charge(t, b, tally, sign * t.tie_weight[tie], sign * t.tie_hard[tie]);
            continue;
        }
        const bool by_job = kind == COMPANY || kind == COMPANY_OR_FIRST;
        const double amount = by_job && job_is_there(t, b, job, slot, tally, domain) ? 0.0 : t.tie_amount[tie];
        enter(t, b, tie, kind, domain, amount, sign);
        if (kind == COMPANY_OR_FIRST) enter(t, b, tie, FIRST, NONE, amount, sign);
    }
    return b;
}

// Lanes may ask about different nodes.
CALLED unsigned reception(Books b, int part, int node) {
    const Tables& t = shared_tables;
    unsigned worst = WELCOME;
    FOR (int tie = t.tie_start[part]; tie < t.tie_start[part + 1]; ++tie) {
        const int tally = t.tie_tally[tie], kind = t.tally_kind[tally], level = t.tally_level[tally];
        const bool hard = t.tie_hard[tie] != 0;
        if (kind > COMPANY || level == DEVICE_LEVEL || !(hard || t.tie_weight[tie] != 0)) continue;
        const int domain = domain_at(t, level, node);
        const double count = domain != NONE ? cell_row(t, b, find_cell(t, b, tally, domain))[COUNT] : 0.0;
        if (kind == AT_MOST ? count > t.tally_limit[tally] : count < 1)
            worst = max(worst, hard ? FORBIDDEN : PENALISED);
    }
    return worst;
}
