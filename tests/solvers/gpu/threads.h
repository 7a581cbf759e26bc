// What CUDA C needs to run on the host. Each thread of a block is a fibre that runs alone until it meets a barrier or a
// warp operation. The order in which they run keeps changing, so that code which lacks a barrier gives wrong answers.
#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __shared__ static  // blocks run one after another
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

struct Index { unsigned x; };
static Index threadIdx, blockIdx, blockDim, gridDim;

namespace shim {

constexpr unsigned WARP = 32, MOST_THREADS = 1024, STACK = 1 << 17;

[[noreturn]] inline void fail(const char* what, int line = 0) {
    fprintf(stderr, line ? "shim: %s (line %d)\n" : "shim: %s\n", what, line);
    _Exit(1);
}

enum State { READY, AT_WARP, AT_BLOCK, DONE };

struct Fibre {
    void* resume[5];
    const void* stack;
    size_t stack_size;
    State state;
    int line;
    uint64_t offered;
};

static Fibre fibres[MOST_THREADS], scheduler;
static uint64_t exchanged[MOST_THREADS], randomness = 88172645463325252;
static void (*body)();

UNCHECKED inline unsigned draw(unsigned below) {
    randomness ^= randomness << 13, randomness ^= randomness >> 7, randomness ^= randomness << 17;
    return (randomness >> 32) * below >> 32;
}

// swapcontext would make a system call at every switch, so it only starts the fibres.
UNCHECKED __attribute__((noipa)) static void jump(Fibre& to) { __builtin_longjmp(to.resume, 1); }

UNCHECKED __attribute__((noipa)) static void pass(Fibre& from, Fibre& to, ucontext_t* start = nullptr) {
    if (!__builtin_setjmp(from.resume)) {
        __sanitizer_start_switch_fiber(nullptr, to.stack, to.stack_size);
        if (start) setcontext(start);
        jump(to);
    }
    __sanitizer_finish_switch_fiber(nullptr, nullptr, nullptr);
}

UNCHECKED inline void wait(State state, int line) {
    Fibre& own = fibres[threadIdx.x];
    own.state = state, own.line = line;
    pass(own, scheduler);
}

static void live() {
    __sanitizer_finish_switch_fiber(nullptr, &scheduler.stack, &scheduler.stack_size);
    for (;;) body(), wait(DONE, 0);
}

UNCHECKED static void start(Fibre& fibre) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = mmap(nullptr, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fibre.stack = context.uc_stack.ss_sp, fibre.stack_size = context.uc_stack.ss_size = STACK;
    makecontext(&context, live, 0);
    pass(scheduler, fibre, &context);
}

// Takes every lane to its next meeting, from any lane and by any odd stride. They must all come to the same one.
UNCHECKED inline void step(unsigned warp) {
    Fibre* lanes = fibres + warp * WARP;
    for (unsigned turn = 0, lane = draw(WARP), stride = 2 * draw(WARP / 2) + 1; turn < WARP; ++turn) {
        lane = (lane + stride) % WARP;
        threadIdx.x = warp * WARP + lane;
        lanes[lane].stack ? pass(scheduler, lanes[lane]) : start(lanes[lane]);
    }
    for (unsigned lane = 0; lane < WARP; ++lane) {
        if (lanes[lane].state != lanes[0].state || lanes[lane].line != lanes[0].line)
            fail("the lanes of a warp wait at different places", lanes[0].line ? lanes[0].line : lanes[lane].line);
        exchanged[warp * WARP + lane] = lanes[lane].offered;
    }
}

UNCHECKED inline void run_block() {
    const unsigned warps = blockDim.x / WARP;
    do {
        unsigned running[MOST_THREADS / WARP], count = warps;
        for (unsigned warp = 0; warp < warps; ++warp) running[warp] = warp;
        while (count) {
            unsigned& warp = running[draw(count)];
            step(warp);
            if (fibres[warp * WARP].state != AT_WARP) warp = running[--count];
        }
        for (unsigned warp = 0; warp < warps; ++warp)
            if (fibres[warp * WARP].line != fibres[0].line) fail("the warps of a block wait at different barriers");
    } while (fibres[0].state != DONE);
}

inline void run_grid(unsigned blocks, unsigned threads, void (*kernel)()) {
    if (!blocks || !threads || threads % WARP || threads > MOST_THREADS) fail("a grid that is empty, or of odd blocks");
    gridDim.x = blocks, blockDim.x = threads, body = kernel;
    const bool backwards = draw(2);
    for (unsigned turn = 0; turn < blocks; ++turn) blockIdx.x = backwards ? blocks - 1 - turn : turn, run_block();
}

// Offers a value, waits for the whole warp, and gives what each lane offered.
template <class T> UNCHECKED const uint64_t* exchange(unsigned mask, T value, int line) {
    if (mask != 0xffffffffu) fail("only whole warps are supported", line);
    fibres[threadIdx.x].offered = 0;
    __builtin_memcpy(&fibres[threadIdx.x].offered, &value, sizeof value);
    wait(AT_WARP, line);
    return exchanged + threadIdx.x / WARP * WARP;
}

template <class T> UNCHECKED T as(uint64_t bits) {
    T value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

}  // namespace shim

#define HERE int line = __builtin_LINE()

inline void __syncthreads(HERE) { shim::wait(shim::AT_BLOCK, line); }
inline void __syncwarp(unsigned mask = 0xffffffffu, HERE) { shim::exchange(mask, 0, line); }

template <class T> T __shfl_sync(unsigned mask, T value, int lane, HERE) {
    if (lane < 0 || lane >= 32) shim::fail("a shuffle from no lane", line);
    return shim::as<T>(shim::exchange(mask, value, line)[lane]);
}

template <class T> T __shfl_xor_sync(unsigned mask, T value, int flip, HERE) {
    return __shfl_sync(mask, value, threadIdx.x % 32 ^ flip, line);
}

UNCHECKED inline unsigned __ballot_sync(unsigned mask, int holds, HERE) {
    const uint64_t* votes = shim::exchange(mask, holds != 0, line);
    unsigned ballot = 0;
    for (unsigned lane = 0; lane < 32; ++lane) ballot |= unsigned(votes[lane]) << lane;
    return ballot;
}

UNCHECKED inline unsigned __reduce_min_sync(unsigned mask, unsigned value, HERE) {
    const uint64_t* values = shim::exchange(mask, value, line);
    for (unsigned lane = 0; lane < 32; ++lane) value = values[lane] < value ? values[lane] : value;
    return value;
}

inline int __any_sync(unsigned mask, int holds, HERE) { return __ballot_sync(mask, holds, line) != 0; }
inline int __all_sync(unsigned mask, int holds, HERE) { return __ballot_sync(mask, holds, line) == mask; }

// A fibre is never interrupted, so this is atomic as it stands.
template <class T> T atomicAdd(T* place, T amount) { return (*place += amount) - amount; }
template <class T> T __ldg(const T* place) { return *place; }
template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> T max(T a, T b) { return a < b ? b : a; }
inline int __ffs(int word) { return __builtin_ffs(word); }
inline int __popc(unsigned word) { return __builtin_popcount(word); }
inline double __longlong_as_double(long long bits) { return shim::as<double>(bits); }
