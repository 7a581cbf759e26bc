// Two jobs change seats: ../trading.py, with the same arithmetic in the same order.

static_assert(2 * PARTNERS <= LANES && !(PARTNERS & (PARTNERS - 1)), "two lanes per partner, one bit apart");

struct Offer {
    int option;
    double worth;
};

// Lanes may ask about different jobs, here and in the next two.
INLINE double lone_worth(const Tables& t, int taste, int option, int node_class) {
    const int entry = t.part_entry[t.lone_part[option]] + node_class;
    return worth_of_row(t, taste, t.option_cost, option) + worth_of_row(t, taste, t.entry_cost, entry);
}

INLINE bool fits_instead(const Tables& t, const Books& b, int part, int held, int slot) {
    const i64 share = t.part_share[part];
    if (t.part_whole[part] != t.part_whole[held] || (share > 0) != (t.part_share[held] > 0)) return false;
    if (share && device_fill(t, b, device_of(t, b, slot)) - t.part_share[held] + share > DEVICE) return false;
    const i64* row = node_row(t, b, node_of(t, b, slot));
    bool roomy = true;
    FOR (int resource = 0; resource < t.resources; ++resource) {
        const i64 free = max(row[FREE + resource] + t.part_demand[held * t.resources + resource], i64(0));
        roomy &= t.part_demand[part * t.resources + resource] <= free;
    }
    return roomy;
}

INLINE Offer in_place_of(const Tables& t, const Books& b, int taste, int job, int other) {
    const int family = t.family[option_of(t, b, job)], held = t.lone_part[option_of(t, b, other)];
    const int slot = t.slot_start[other], node = node_of(t, b, slot);
    Offer best = {NONE, infinity()};
    FOR (int at = t.family_start[family]; at < t.family_start[family + 1]; ++at) {
        const int option = t.family_option[at], part = t.lone_part[option], node_class = class_at(t, part, node);
        if (node_class == NONE || !t.allowed[t.part_entry[part] + node_class]) continue;
        const double worth = lone_worth(t, taste, option, node_class);
        if (worth < best.worth && fits_instead(t, b, part, held, slot)) best = {option, worth};
    }
    return best;
}

struct Trader { int job, from, to; };  // and its options

INLINE void exchange_seats(const Tables& t, Books& b, const Trader& first, const Trader& second) {
    const int slot = t.slot_start[first.job], other = t.slot_start[second.job];
    const int node = node_of(t, b, slot), device = device_of(t, b, slot);
    const int other_node = node_of(t, b, other), other_device = device_of(t, b, other);
    FOR (int turn = 0; turn < 2; ++turn) lift(t, b, turn ? second.job : first.job, turn ? second.from : first.from);
    FOR (int turn = 0; turn < 2; ++turn) {
        const int job = turn ? second.job : first.job, option = turn ? second.to : first.to;
        pick(t, b, option, 1);
        occupy(t, b, job, t.slot_start[job], t.lone_part[option], turn ? node : other_node,
               turn ? device : other_device, 1);
    }
}

// Keeps the exchange if the plan gains by it, and else makes it again the other way.
INLINE void try_exchange(const Tables& t, Books& b, int taste, Trader first, Trader second) {
    b.change = 0.0;
    FOR (bool undoing = false;; undoing = true) {
        exchange_seats(t, b, first, second);
        if (undoing) return;
        if (within_limits(t, b) && worth(t, taste, b.change) < -WORTHWHILE) break;
        first = {first.job, first.to, first.from}, second = {second.job, second.to, second.from};
    }
    b.total += b.change;
    once([&] { option_of(t, b, first.job) = first.to, option_of(t, b, second.job) = second.to; });
}

// Two lanes per partner: the lower prices the job in the partner's seat, and the upper the partner in the job's.
INLINE void trade(const Tables& t, const Anchor& anchor, Books& b, int job, int gene) {
    const int taste = t.gene_taste[gene], count = anchor.peer_count[job], option = option_of(t, b, job);
    if (!count || t.lone_part[option] == NONE) return;
    int other = NONE;
    Offer offer = {NONE, infinity()};
    double now = 0.0;
    if (lane() < 2 * PARTNERS && lane() % PARTNERS < count) {
        const int at = scattered(i64(job) * BYTES + gene, count) + lane() % PARTNERS;
        other = anchor.peer[anchor.peer_first[job] + (at < count ? at : at - count)];
        const int mover = lane() < PARTNERS ? job : other, holder = job + other - mover;
        const int node = node_of(t, b, t.slot_start[mover]), held = option_of(t, b, mover);
        if (t.lone_part[option_of(t, b, other)] != NONE && node != node_of(t, b, t.slot_start[holder])) {
            offer = in_place_of(t, b, taste, mover, holder);
            now = lone_worth(t, taste, held, class_at(t, t.lone_part[held], node));
        }
    }
    const double back = from_lane(offer.worth, lane() ^ PARTNERS), theirs_now = from_lane(now, lane() ^ PARTNERS);
    const double change = lane() < PARTNERS && offer.worth < now ? offer.worth + back - now - theirs_now : infinity();
    if (!lanes_where(change < -WORTHWHILE)) return;
    const int best = first_of(lanes_where(change == warp_min(change))), partner = from_lane(other, best);
    const int mine = from_lane(offer.option, best), theirs = from_lane(offer.option, best + PARTNERS);
    try_exchange(t, b, taste, {job, option, mine}, {partner, int(option_of(t, b, partner)), theirs});
}
