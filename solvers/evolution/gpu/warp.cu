// Operations on a whole warp. All 32 lanes must reach each of them together.

typedef long long i64;
typedef unsigned long long u64;
typedef unsigned char u8;

#define INLINE __device__ __forceinline__
#define CALLED __device__ __noinline__
#define FOR _Pragma("unroll 1") for  // most loops run once or twice, and unrolling them only doubles the code

constexpr int LANES = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;

INLINE int lane() { return threadIdx.x % LANES; }
INLINE double infinity() { return __longlong_as_double(0x7ff0000000000000); }

template <class T> INLINE T from_lane(T value, int source) { return __shfl_sync(ALL_LANES, value, source); }
INLINE unsigned lanes_where(bool holds) { return __ballot_sync(ALL_LANES, holds); }
INLINE int first_of(unsigned lanes) { return __ffs(lanes) - 1; }

template <class T> INLINE T warp_min(T value) {
#pragma unroll
    for (int flip = LANES / 2; flip; flip /= 2) value = min(value, __shfl_xor_sync(ALL_LANES, value, flip));
    return value;
}

#if __CUDA_ARCH__ >= 800
INLINE unsigned warp_min(unsigned value) { return __reduce_min_sync(ALL_LANES, value); }
#endif

INLINE u64 warp_min(u64 value) {
    const unsigned own = value >> 32, high = warp_min(own);
    return u64(high) << 32 | warp_min(own == high ? unsigned(value) : ~0u);
}

// Lane 0 runs `write`, after every lane's earlier reads and before their later ones.
template <class Write> INLINE void once(Write write) {
    __syncwarp();
    if (lane() == 0) write();
    __syncwarp();
}

template <class T> struct alignas(16) Pair { T first, second; };

// Sixteen bytes to a lane, with several loads in flight. Both rows are aligned, and their length is even.
template <class T> INLINE void copy_row(T* __restrict__ to, const T* __restrict__ from, int length) {
#pragma unroll 4
    for (int at = lane(); at < length / 2; at += LANES)
        reinterpret_cast<Pair<T>*>(to)[at] = reinterpret_cast<const Pair<T>*>(from)[at];
}

// An array that no kernel writes, read through the read-only cache.
template <class T> struct Table {
    const T* items;
    INLINE T operator[](int at) const { return __ldg(items + at); }
};
