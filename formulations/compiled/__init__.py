"""How hot loops are compiled: with numba, over structures that are passed by reference."""

from formulations.compiled.kernels import compiling_announced, entry, kernel, lowest_bit, summing_kernel
from formulations.compiled.references import by_reference

__all__ = ["by_reference", "compiling_announced", "entry", "kernel", "lowest_bit", "summing_kernel"]
