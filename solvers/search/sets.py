"""Sets of nodes, as lists and as sparse bit sets. Like nodes get neighbouring bits, so a set has few words."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulations.compiled import by_reference, entry, kernel
from formulations.problem import NONE, Ints, Problem, starts

_ORDERING_VIEWS = 6


class NodeSets(NamedTuple):
    """Each class of each view, then each domain of each level."""

    bit: Ints  # [node]
    node_at: Ints  # [bit]
    view_base: Ints  # the set that is a view's class 0
    level_base: Ints
    member_start: Ints
    member: NDArray[np.int32]
    word_start: Ints
    word_end: Ints
    word: NDArray[np.int32]
    mask: Ints


def node_sets(problem: Problem) -> NodeSets:
    views, domain = problem.views, problem.nodes.domain
    popular = np.argsort(-np.bincount(problem.parts.view + 1, minlength=len(views.class_count) + 1)[1:], kind="stable")
    node_at = np.lexsort((np.arange(domain.shape[1]), *views.node_class[popular[:_ORDERING_VIEWS]][::-1]))
    counts = np.concatenate((views.class_count, domain.max(axis=1, initial=NONE) + 1))
    base = starts(counts)
    rows = [*views.node_class, *domain]
    member_start = starts(
        np.concatenate([np.bincount(r + 1, minlength=n + 1)[1:] for r, n in zip(rows, counts, strict=True)])
    )
    word_start = starts(np.minimum(np.diff(member_start), word_count(len(node_at))))
    sets = by_reference(
        NodeSets(
            bit=np.argsort(node_at),
            node_at=node_at,
            view_base=base[: len(views.class_count)],
            level_base=base[len(views.class_count) :],
            member_start=member_start,
            member=np.empty(member_start[-1], np.int32),
            word_start=word_start,
            word_end=word_start[:-1].copy(),
            word=np.empty(word_start[-1], np.int32),
            mask=np.zeros(word_start[-1], np.int64),
        )
    )
    _enlist(sets, np.concatenate((views.node_class, domain), dtype=np.int32), base, member_start.copy())
    return sets


def word_count(nodes: int) -> int:
    return (nodes + 63) // 64


@kernel
def has(sets: NodeSets, bit_sets: Ints, row: int, node: int) -> bool:
    bit = sets.bit[node]
    return (bit_sets[row, bit >> 6] >> (bit & 63)) & 1 != 0


@kernel
def mark(sets: NodeSets, bit_sets: Ints, row: int, node: int, present: bool) -> None:
    bit = sets.bit[node]
    bit_sets[row, bit >> 6] = bit_sets[row, bit >> 6] & ~(1 << (bit & 63)) | (int(present) << (bit & 63))


@entry
def _enlist(sets: NodeSets, partitions: NDArray[np.int32], base: Ints, next_member: Ints) -> None:
    for row in range(len(partitions)):
        for bit in range(len(sets.node_at)):
            node = sets.node_at[bit]
            if partitions[row, node] == NONE:
                continue
            group = base[row] + partitions[row, node]
            sets.member[next_member[group]] = node
            next_member[group] += 1
            end = sets.word_end[group]
            if end == sets.word_start[group] or sets.word[end - 1] != bit >> 6:
                sets.word[end] = bit >> 6
                end = sets.word_end[group] = end + 1
            sets.mask[end - 1] |= 1 << (bit & 63)
