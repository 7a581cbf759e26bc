// One plan's books, as in ../tables.py, kept by one warp. layout.py declares `Tables` and the constants.
//
// Every lane follows the same path with the same values, except where a comment says what a lane stands for.
// The books are written only between two __syncwarp(), so any lane may read them at any other time.

struct Books {
    i64* ints;
    double* reals;
    double total, change;  // a lane per channel; the lanes left over repeat the last
    int broken;
};

// What a genome's anchor says beside its books.
struct Anchor {
    Table<u8> movable;
    Table<int> peer, peer_first, peer_count;
};

// For the few functions that are called and not inlined, to keep the kernel small: they can't see its parameters.
__shared__ Tables shared_tables;

INLINE i64* node_row(const Tables& t, const Books& b, int node) { return b.ints + node * (FREE + t.resources); }
INLINE i64& device_fill(const Tables& t, const Books& b, int device) { return b.ints[t.fills_at + device]; }
INLINE i64& option_of(const Tables& t, const Books& b, int job) { return b.ints[t.options_at + job]; }
INLINE i64& node_of(const Tables& t, const Books& b, int slot) { return b.ints[t.nodes_at + slot]; }
INLINE i64& device_of(const Tables& t, const Books& b, int slot) { return b.ints[t.devices_at + slot]; }
INLINE i64& cell_key(const Tables& t, const Books& b, int at) { return b.ints[t.keys_at + at]; }
INLINE i64& old_node(const Tables& t, const Books& b, int at) { return b.ints[t.anchor_ints + 2 * at]; }
INLINE i64& old_device(const Tables& t, const Books& b, int at) { return b.ints[t.anchor_ints + 2 * at + 1]; }
INLINE double& sum_of(const Tables& t, const Books& b, int index) { return b.reals[t.channels + index]; }
INLINE double* cell_row(const Tables& t, const Books& b, int cell) { return b.reals + t.cells_at + cell * CELL_WIDTH; }

INLINE int channel(const Tables& t) { return min(lane(), t.channels - 1); }
INLINE double own_cost(const Tables& t, Table<double> costs, int row) { return costs[row * t.channels + channel(t)]; }

INLINE bool has_ties(const Tables& t, int part) { return t.tie_start[part] != t.tie_start[part + 1]; }
INLINE int domain_at(const Tables& t, int level, int node) { return t.domain[level * t.nodes + node]; }
INLINE int class_at(const Tables& t, int part, int node) { return t.node_class[t.part_view[part] * t.nodes + node]; }
