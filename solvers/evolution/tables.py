"""All that the decoder reads, as flat arrays that go to a GPU as they are, and the books that it keeps of one plan."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulations.problem import Flags, Floats, Ints

WINDOW = 32  # nodes that are compared for a seat: one for each lane of a warp
SHORTLIST = 12  # places on a job's list
PARTNERS = 8  # jobs that are compared for a trade
TRIES = 3  # places that a job is seated in on trial

# Columns of `Books.nodes`. Each resource's free room follows.
SPARE, GAP, HELD, FREE = range(4)  # empty devices; the most that is free on one shared device; replicas there
# Columns of `Books.cells`. Watchers are summed in four kinds: soft or hard, and outsider or (+ 1) member.
COUNT, SOFT, HARD, CELL_WIDTH = 0, 1, 3, 5


class Tables(NamedTuple):
    """Names are as in `Problem`. A *channel* is an objective or, after those, a measure that has a limit.

    A *place* is an option, and a pool of nodes for its first part. An option's *family* is those of its template that
    add the same to the tiers, so a job that keeps to its family leaves the tiers as they are.
    """

    objectives: int
    resources: int
    gene_taste: Ints  # [byte]
    gene_rank: Ints
    taste: Floats  # [taste, channel]
    limit: Floats  # [channel]
    order: Ints  # the jobs, largest first
    slot_start: Ints
    family: Ints  # [option]
    entangled: Flags  # [option]; it has a part in a tally or a sum
    lone_part: Ints  # [option]; its part, if that is one new replica that no level, tally or sum binds. Else NONE
    family_start: Ints
    family_option: Ints  # those that have a lone part
    shortlist: NDArray[np.int32]  # [family × tastes + taste, rank]; places, the best first, padded with NONE
    place_option: Ints
    place_entry: Ints  # NONE if the option has no parts
    place_pool: Ints
    place_cost: Floats  # [place, channel]; of the option, and of its first part's entries
    pool_start: Ints
    pool_node: NDArray[np.int32]
    level_pool: Ints  # [level]; the pool of its first domain. Pool 0 is all nodes
    domain: Ints  # [level, node]
    node_class: NDArray[np.int32]  # [view, node]
    allowed: Flags
    device_start: Ints
    option_level: Ints
    option_part_start: Ints
    option_part: Ints  # in the order of seating
    option_slot: Ints  # for each of those, its first slot, counted from the job's first
    option_sum_start: Ints
    sum_index: Ints
    sum_amount: Floats
    sum_cap: Floats  # with its tolerance
    sum_group: Ints
    group_start: Ints
    group_sum: Ints
    part_replicas: Ints
    part_demand: Ints  # [part, resource]
    part_whole: Ints
    part_share: Ints
    part_view: Ints  # NONE if pinned
    part_entry: Ints
    part_level: Ints
    tie_start: Ints  # ties to tallies that neither forbid nor cost anything are left out
    tie_tally: Ints
    tie_amount: Floats
    tie_weight: Floats
    tie_hard: Floats
    tally_kind: Ints
    tally_level: Ints
    tally_limit: Ints
    mark_start: Ints
    mark: Floats
    option_cost: Floats  # [option, channel], and so on
    entry_cost: Floats
    node_cost: Floats
    device_cost: Floats
    fill_cost: Floats
    tally_cost: Floats
    group_cost: Floats
    hashed_cells: int  # a power of two, above the number that one genome can touch


class Anchors(NamedTuple):
    """The plans that genomes start from, a row each."""

    ints: Ints
    reals: Floats
    movable: Flags  # [anchor, job]
    peer: Ints  # [anchor, position]; the movable jobs that have a lone part, by the whole devices that it takes
    peer_first: Ints  # [anchor, job]; the position of the first that takes as many as this job
    peer_count: Ints


@dataclass
class Books:
    """One plan. The arrays from `nodes` to `keys` are the parts of `ints`, and the next three those of `reals`."""

    ints: Ints
    reals: Floats
    nodes: Ints
    device_fill: Ints
    option: Ints  # [job]
    node: Ints  # [slot]
    device: Ints
    keys: Ints  # of the hashed cells
    total: Floats  # [channel]
    sums: Floats
    cells: Floats  # one per mark, then the hashed ones
    # The jobs whose turns are to come.
    insisting: Ints
    improving: Ints
    # The relocation being tried.
    change: Floats  # [channel]
    lifted: Floats  # `change` with the job lifted
    old_node: Ints  # [the job's slot]
    old_device: Ints
    broken: int = 0  # hard ties and caps


def int_sizes(t: Tables) -> list[int]:
    nodes, slots = len(t.device_start) - 1, int(t.slot_start[-1])
    width = FREE + t.resources
    return [nodes * width, int(t.device_start[-1]), len(t.order), slots, slots, t.hashed_cells]


def real_sizes(t: Tables) -> list[int]:
    return [len(t.limit), len(t.sum_cap), (len(t.mark) + t.hashed_cells) * CELL_WIDTH]


def blank_books(t: Tables) -> Books:
    ints, reals = np.zeros(sum(int_sizes(t)), np.int64), np.zeros(sum(real_sizes(t)))
    nodes, fill, option, node, device, keys = np.split(ints, np.cumsum(int_sizes(t))[:-1])
    total, sums, cells = np.split(reals, np.cumsum(real_sizes(t))[:-1])
    nodes, cells = nodes.reshape(-1, FREE + t.resources), cells.reshape(-1, CELL_WIDTH)
    turns, changes = np.zeros((2, len(t.order)), np.int64), np.zeros((2, len(t.limit)))
    old_seats = np.zeros((2, np.diff(t.slot_start).max(initial=1)), np.int64)
    return Books(ints, reals, nodes, fill, option, node, device, keys, total, sums, cells, *turns, *changes, *old_seats)
