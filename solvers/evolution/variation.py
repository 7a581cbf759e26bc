"""Crossover and mutation, on NumPy's arrays or CuPy's. Random numbers come from counters, so both give the same."""

import math
from typing import Any

from solvers.evolution.genome import BYTES, IMPROVE, INSIST

_HALF = 1 << 23  # as a chance, which is the high 24 bits of a draw; the low eight make a byte
# Of eight equally likely recipes, those that take genes from the second parent, give many jobs one new taste, and
# draw a few genes afresh.
_CROSSES, _CONVERTS, _MUTATES = 0b00111111, 0b01110000, 0b10101000
_FEWEST_CROSSED, _MOST_MUTATED = 3, 6  # genes, on average


def draws(xp: Any, shape: tuple[int, ...], seed: int, stream: int = 0) -> Any:
    """Unsigned 32-bit numbers: the finaliser of MurmurHash3 on a Weyl sequence."""
    offset = (seed * 0x632BE5AB + stream * 0x7F4A7C15 + 0x1B873593) % 2**32
    mixed = xp.arange(math.prod(shape), dtype=xp.uint32) * xp.uint32(0x9E3779B1) + xp.uint32(offset)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        mixed ^= mixed >> xp.uint32(shift)
        mixed *= xp.uint32(factor)
    return (mixed ^ (mixed >> xp.uint32(16))).reshape(shape)


def vary(xp: Any, first: Any, second: Any, seed: int) -> Any:
    """A child of each pair of parents. It has the first one's anchor, and most of its genes."""
    count, genes = first.shape
    roll = draws(xp, (count, genes), seed)
    chance, byte = (roll >> xp.uint32(8)).astype(xp.int32), (roll & xp.uint32(BYTES - 1)).astype(xp.uint8)
    recipe, *scale, taste = (draws(xp, (5, count, 1), seed, 1) >> xp.uint32(8)).astype(xp.int32)
    # Rates are drawn from all scales: a half, a quarter and so on, down to about one gene.
    rate = [_HALF >> (each % max(genes.bit_length(), 2)) for each in scale]
    differing = (first != second).sum(axis=1, keepdims=True).astype(xp.int32)
    crosses, converts, mutates = (((recipes >> (recipe % 8)) & 1) for recipes in (_CROSSES, _CONVERTS, _MUTATES))
    crossing = crosses * xp.maximum(rate[0], xp.minimum(_HALF, 2 * _FEWEST_CROSSED * _HALF // (differing + 1)))
    converting = crossing + converts * rate[1]
    mutating = converting + mutates * xp.minimum(rate[2], 2 * _MOST_MUTATED * _HALF // genes)
    shared_taste = (IMPROVE + taste % (INSIST - IMPROVE)).astype(xp.uint8)
    child = xp.where(chance < mutating, byte, first)
    child = xp.where(chance < converting, shared_taste, child)
    child = xp.where(chance < crossing, second, child)
    child[:, 0] = first[:, 0]
    return child
