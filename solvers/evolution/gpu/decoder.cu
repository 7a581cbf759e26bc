// From a genome to a plan, a warp for each: ../decoder.py, with the same arithmetic in the same order.

static_assert(SHORTLIST < LANES, "a lane per place of a shortlist");

// What a node charges a replica that may open a shared device, and may be the only one there. A lane per channel.
INLINE double node_worth(const Tables& t, int taste, int part, int node, bool opens, bool wakes) {
    const double devices = t.part_whole[part] + opens, fill = t.part_whole[part] + t.part_share[part] * (1.0 / DEVICE);
    const double cost = own_cost(t, t.device_cost, node) * devices + own_cost(t, t.fill_cost, node) * fill;
    return worth(t, taste, cost + own_cost(t, t.node_cost, node) * wakes);
}

INLINE double newcomers_worth(const Tables& t, const Books& b, int taste, int option, int node) {
    const int part = t.option_part[t.option_part_start[option]];
    const i64* row = node_row(t, b, node);
    return t.part_replicas[part] * node_worth(t, taste, part, node, row[GAP] < t.part_share[part], row[HELD] == 0);
}

// What a job that is still seated costs: by itself, and with its nodes' costs.
struct Present { double own, in_all; };

INLINE Present present_worth(const Tables& t, const Books& b, int taste, int job, int option) {
    double own = worth(t, taste, own_cost(t, t.option_cost, option)), of_nodes = 0.0;
    FOR (int listed = t.option_part_start[option]; listed < t.option_part_start[option + 1]; ++listed) {
        const int part = t.option_part[listed], first = t.slot_start[job] + t.option_slot[listed];
        FOR (int slot = first; slot < first + t.part_replicas[part]; ++slot) {
            const int node = node_of(t, b, slot), device = device_of(t, b, slot);
            const bool opens = device != NONE && device_fill(t, b, device) == t.part_share[part];
            const bool wakes = node_row(t, b, node)[HELD] == 1;
            own += worth(t, taste, own_cost(t, t.entry_cost, t.part_entry[part] + class_at(t, part, node)));
            of_nodes += node_worth(t, taste, part, node, opens, wakes);
        }
    }
    return {own, own + of_nodes};
}

INLINE void lift_for_trial(const Tables& t, Books& b, int job, int option) {
    remember_seats(t, b, job);
    b.broken = 0, b.change = 0.0;
    lift(t, b, job, option);
}

// Seats the lifted job for good, or leaves it lifted. With a taste, the plan has to gain by it.
INLINE bool settles(const Tables& t, Books& b, int job, int option, int pool, int node, int taste) {
    const Books lifted = b;
    pick(t, b, option, 1);
    const bool valid = seat_all(t, b, job, option, pool, node) && b.broken == 0 && within_limits(t, b);
    if (valid && (taste == NONE || worth(t, taste, b.change) < -WORTHWHILE)) {
        b.total += b.change;
        once([&] { option_of(t, b, job) = option; });
        return true;
    }
    lift(t, b, job, option);
    b = lifted;
    return false;
}

INLINE int listed_place(const Tables& t, int option, int taste, int rank) {
    return t.shortlist[(t.family[option] * t.tastes + taste) * SHORTLIST + rank];
}

INLINE void relocate(const Tables& t, Books& b, int job, int gene, int old_option) {
    const int taste = t.gene_taste[gene], insisted = t.gene_rank[gene];
    // A lane per place: the whole shortlist is quoted at once.
    const bool listed = insisted == NONE ? lane() < SHORTLIST : lane() == insisted;
    const int own_place = listed ? listed_place(t, old_option, taste, lane()) : NONE;
    const double own_quote = own_place != NONE ? worth_of_row(t, taste, t.place_cost, own_place) : infinity();

    bool lifted = t.entangled[old_option];
    int home = NONE;
    if (lifted)
        lift_for_trial(t, b, job, old_option);
    else if (t.option_part_start[old_option] != t.option_part_start[old_option + 1])
        home = node_of(t, b, t.slot_start[job]);
    Present present = {infinity(), infinity()};
    if (insisted == NONE && lifted) present.in_all = -worth(t, taste, b.change);
    if (insisted == NONE && !lifted) present = present_worth(t, b, taste, job, old_option);
    const double bar = present.in_all - WORTHWHILE;
    const unsigned promising = lanes_where(own_quote < max(present.own, present.in_all) - WORTHWHILE);

    FOR (int rank = max(insisted, 0), tries = 0; promising >> rank & 1 && tries < TRIES; ++rank) {
        const int place = from_lane(own_place, rank), option = t.place_option[place], pool = t.place_pool[place];
        int node = NONE;
        if (t.place_entry[place] != NONE) {
            node = first_node(t, b, option, pool, i64(job) * BYTES + gene, home);
            if (node == NONE) continue;
            const double quote = from_lane(own_quote, rank);
            if (quote + newcomers_worth(t, b, taste, option, node) >= bar) continue;
        }
        if (!lifted) lift_for_trial(t, b, job, old_option);
        lifted = true, ++tries;
        if (settles(t, b, job, option, pool, node, insisted == NONE ? taste : NONE)) return;
    }
    if (lifted) put_back(t, b, job, old_option);
}

// Lanes may ask about different jobs.
INLINE bool needless(const Tables& t, const Books& b, int job, int option, int place) {
    if (place == NONE || t.place_option[place] != option) return place == NONE;
    if (t.place_entry[place] == NONE) return true;
    const int listed = t.option_part_start[option], part = t.option_part[listed];
    const int node = node_of(t, b, t.slot_start[job] + t.option_slot[listed]);
    return t.place_entry[place] == t.part_entry[part] + class_at(t, part, node);
}

// A lane per job finds those that are due. While jobs insist, none moves another, so that can be known ahead.
INLINE void take_turn(const Tables& t, const Anchor& anchor, Books& b, Table<u8> genes, bool insisting) {
    FOR (int start = 0; start < t.jobs; start += LANES) {
        int own_job = 0, own_gene = 0;
        bool due = start + lane() < t.jobs;
        if (due) {
            own_job = t.order[start + lane()], own_gene = genes[own_job];
            const int taste = t.gene_taste[own_gene], rank = t.gene_rank[own_gene];
            due = taste != NONE && (rank >= 0) == insisting && anchor.movable[own_job];
            if (due && insisting) {
                const int option = option_of(t, b, own_job);
                due = !needless(t, b, own_job, option, listed_place(t, option, taste, rank));
            }
        }
        FOR (unsigned waiting = lanes_where(due); waiting; waiting &= waiting - 1) {
            const int job = from_lane(own_job, first_of(waiting)), gene = from_lane(own_gene, first_of(waiting));
            if (t.gene_rank[gene] == TRADING)
                trade(t, anchor, b, job, gene);
            else
                relocate(t, b, job, gene, option_of(t, b, job));
        }
    }
}

// Each warp has a row of `ints` and of `reals` for its books. It decodes the genome of its own number, and then
// whichever is next, counted by `taken`, since some genomes take far longer than others.
extern "C" __global__ void __launch_bounds__(WARPS_PER_BLOCK * LANES, BLOCKS_PER_MULTIPROCESSOR)
decode(TABLE_PARAMETERS, int anchors, const i64* anchor_ints, const double* anchor_reals, const u8* movable,
       const int* peer, const int* peer_first, const int* peer_count, int warps, i64* ints, double* reals,
       int count, const u8* genomes, double* points, int* taken) {
    const Tables t = TABLE_ARGUMENTS;
    if (threadIdx.x == 0) shared_tables = t;
    __syncthreads();
    const int warp = blockIdx.x * WARPS_PER_BLOCK + threadIdx.x / LANES;
    if (warp >= warps) return;
    Books b = {ints + i64(warp) * t.book_ints, reals + i64(warp) * t.book_reals, 0.0, 0.0, 0};
    FOR (int row = warp; row < count; row = warps + from_lane(lane() == 0 ? atomicAdd(taken, 1) : 0, 0)) {
        const u8* genome = genomes + i64(row) * (1 + t.jobs);
        const i64 picked = genome[0] % anchors, at = picked * t.jobs;
        const Anchor anchor = {{movable + at}, {peer + at}, {peer_first + at}, {peer_count + at}};
        __syncwarp();
        copy_row(b.ints, anchor_ints + picked * t.anchor_ints, t.anchor_ints);
        copy_row(b.reals, anchor_reals + picked * t.book_reals, t.book_reals);
        __syncwarp();
        b.total = b.reals[channel(t)];
        FOR (int turn = 0; turn < 3; ++turn) take_turn(t, anchor, b, {genome + 1}, turn < 2);
        if (lane() < t.objectives) points[i64(row) * t.objectives + lane()] = b.total;
    }
}
