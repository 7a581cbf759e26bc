"""Crossover and mutation, on NumPy's arrays or CuPy's. Random numbers come from counters, so both give the same."""

import math
from typing import Any

from solvers.evolution.genome import BYTES, IMPROVE, INSIST, STAY

_BITS = 24  # of a draw; the low eight make a byte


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
    traits = (draws(xp, (5, count, 1), seed, 1) >> xp.uint32(8)).astype(xp.int32)
    # Each child's rates are drawn from all scales: a half, a quarter and so on, down to about one gene.
    scales = max(genes.bit_length(), 2)
    crossing = ((1 << _BITS) >> (1 + traits[0] % scales)) * (traits[0] >> (_BITS - 1))
    converting = crossing + ((1 << _BITS) >> (1 + traits[1] % scales)) * (traits[1] >> (_BITS - 1))
    resting = converting + ((1 << _BITS) >> (1 + traits[2] % scales)) * (traits[2] >> (_BITS - 2) == 0)
    mutating = resting + (1 << _BITS) // genes * (1 << traits[3] % 4)
    shared_taste = (IMPROVE + traits[4] % (INSIST - IMPROVE)).astype(xp.uint8)
    child = xp.where(chance < mutating, byte, first)
    child = xp.where(chance < resting, xp.uint8(STAY), child)
    child = xp.where(chance < converting, shared_taste, child)
    child = xp.where(chance < crossing, second, child)
    child[:, 0] = first[:, 0]
    return child
