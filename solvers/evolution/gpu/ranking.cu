// Non-dominated sorting of distinct points in lexicographic order, where only an earlier point can dominate a later.
// A point's rank is one more than the highest among those that dominate it, so ranks are settled a tile at a time:
// the work doesn't depend on the number of fronts, nothing is quadratic in memory, and the host never waits.
// ranking.py defines TILE and MOST_OBJECTIVES.

struct Tile {
    double value[MOST_OBJECTIVES][TILE];
    int rank[TILE];
};

// The first objective is left out: the order has settled it.
__device__ __forceinline__ bool dominates(const Tile& tile, int other, const double* own, int objectives) {
    bool no_worse = true;
#pragma unroll
    for (int k = 1; k < MOST_OBJECTIVES; ++k)
        if (k < objectives) no_worse &= tile.value[k][other] <= own[k];
    return no_worse;
}

// A thread per point, from tile `first` on. All take account of the tile before, which the last launch settled,
// and the first block then settles its own.
extern "C" __global__ void __launch_bounds__(TILE)
rank_tile(const double* __restrict__ columns, int count, int objectives, int first, int* ranks) {
    __shared__ Tile tile;
    const int thread = threadIdx.x, point = (first + blockIdx.x) * TILE + thread;
    const bool real = point < count;
    double own[MOST_OBJECTIVES];
#pragma unroll
    for (int k = 1; k < MOST_OBJECTIVES; ++k)
        own[k] = real && k < objectives ? columns[(long long)k * count + point] : 0;
    int rank = real ? ranks[point] : 0;

    if (first > 0) {
        const int settled = (first - 1) * TILE + thread;
        for (int k = 1; k < objectives; ++k) tile.value[k][thread] = columns[(long long)k * count + settled];
        tile.rank[thread] = ranks[settled];
        __syncthreads();
        for (int other = 0; other < TILE; ++other)
            if (tile.rank[other] >= rank && dominates(tile, other, own, objectives)) rank = tile.rank[other] + 1;
        __syncthreads();
    }
    if (blockIdx.x == 0) {
#pragma unroll
        for (int k = 1; k < MOST_OBJECTIVES; ++k) tile.value[k][thread] = own[k];
        const int size = min(TILE, count - first * TILE);
        for (int other = 0; other < size; ++other) {
            if (thread == other) tile.rank[other] = rank;
            __syncthreads();
            if (thread > other && tile.rank[other] >= rank && dominates(tile, other, own, objectives))
                rank = tile.rank[other] + 1;
        }
    }
    if (real) ranks[point] = rank;
}
