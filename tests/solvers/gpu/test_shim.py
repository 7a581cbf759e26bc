"""The shim has to catch the faults that it is there for."""

import numpy as np
import pytest

from solvers.evolution.gpu.kernels import compiled, source
from tests.solvers.gpu.host_cupy import HostCupy, KernelError

SOUND, NO_WARP_BARRIER, NO_BLOCK_BARRIER, OVERRUN, DIVERGENT, OVERFLOW = map(np.int32, range(6))
FAULTY = """
extern "C" __global__ void faulty(int fault, int* out, u64* least) {
    __shared__ int board[64];
    const int thread = threadIdx.x;
    board[thread] = 0;
    __syncthreads();
    board[thread] = thread;
    if (fault != 1) __syncwarp();
    const int in_warp = board[thread ^ 1];
    if (fault != 2) __syncthreads();
    out[thread + (fault == 3)] = in_warp + board[thread ^ 32] + (fault == 5) * 0x7fffffff;
    if (fault == 4 && thread == 5) return;
    least[thread] = warp_min(least[thread]);
}
"""
EXPECTED = (np.arange(64) ^ 1) + (np.arange(64) ^ 32)


@pytest.fixture(scope="module")
def old_card(card, tmp_path_factory):
    """Before sm_80, so that the minimum by shuffles is run too."""
    old = HostCupy(tmp_path_factory.mktemp("old"), architecture=75)
    yield old
    old.close()


def run(card, fault):
    kernel = compiled(card, source("warp.cu") + FAULTY, "faulty")
    words = np.random.default_rng(0).integers(2**34, size=(2, 32), dtype=np.uint64)
    out, least = card.zeros(64, np.int32), card.asarray(words)
    kernel((1,), (64,), (fault, out, least))
    assert (least.get() == words.min(axis=1, keepdims=True)).all()
    return out.get()


def test_only_a_kernel_with_all_its_barriers_is_right(old_card):
    for fault in (SOUND, NO_WARP_BARRIER, NO_BLOCK_BARRIER):
        assert all(np.array_equal(run(old_card, fault), EXPECTED) for _ in range(20)) == (fault == SOUND)


@pytest.mark.parametrize(
    ("fault", "report"),
    [
        (OVERRUN, "heap-buffer-overflow"),
        (DIVERGENT, "wait at different places"),
        (OVERFLOW, "signed integer overflow"),
        (np.int64(0), "an argument of the wrong type"),
    ],
)
def test_a_fault_stops_the_kernel(old_card, fault, report):
    with pytest.raises(KernelError, match=report):
        run(old_card, fault)
