"""One assignment under search, with all that follows from it kept up to date."""

from dataclasses import dataclass

import numpy as np

from formulations.compiled import by_reference, kernel
from formulations.problem import DEVICE, NONE, Assignment, Flags, Floats, Ints, Problem, starts
from solvers.search.layout import Layout
from solvers.search.sets import word_count

# Columns of a tally's cell. Watchers are summed in four kinds: soft or hard, and member or not.
COUNT, SOFT, HARD, REPLICAS, CELL_WIDTH = 0, 1, 3, 5, 6
# Rows of `State.scope`.
OWN, ANCHORS, GANG, PART, IN_USE = range(5)


@dataclass
class Move:
    """The change being tried: how to take it back, and what it has changed so far."""

    jobs: Ints
    nodes: Ints
    tiers: Ints
    has_job: Flags
    has_node: Flags
    has_tier: Flags
    before: Assignment
    tier_change: Floats
    change: Floats  # [channel]
    lifted: Ints  # jobs that have no option at the moment
    job_count: int = 0
    node_count: int = 0
    tier_count: int = 0
    lifted_count: int = 0


@dataclass
class State:
    layout: Layout
    now: Assignment
    move: Move
    trial: Assignment  # the best place found so far for the job being inserted
    part: Ints  # [slot]
    # Each node's replicas, as a linked list of slots.
    first: Ints
    following: Ints
    preceding: Ints
    free: Ints  # [node, resource]
    spare: Ints  # [node]; devices with nothing on them
    device_fill: Ints
    gap: Ints  # [node]; the most that is free on one shared device
    loose: Floats  # [node]; devices' worth free on shared devices
    loose_worth: Floats
    worth: Floats  # [node]; of its free room, as of the last move kept
    stranded: Floats  # [node]
    room_for: Ints  # [gauge, word]; as of the last move kept
    ever_room_for: Ints
    scope: Ints  # [row, word]
    mine: Flags  # [job]; those that this search may change
    own: Ints  # the same, listed
    # Jobs that wait, or add more to the tiers than they must.
    needy: Ints
    needy_at: Ints
    cell_key: Ints
    cell: Floats  # one per mark, then a hash table
    whole_tally: Floats  # [tally]; what only the tally as a whole can tell
    sum_value: Floats
    group_cost: Floats
    total: Floats  # [channel]
    tier_total: Floats
    best_tier_change: Floats  # of the ways to evict that were tried for one job
    grudge: Floats  # [job]; grows while it is needy, and counts against leaving it so
    freed: Ints  # [resource]; room to work in
    probed: Ints  # likewise
    urgency: Floats  # [job]; the order in which lifted jobs are put down
    words: int  # in a bit set of nodes
    own_count: int
    random: int
    horizon: int = 2**62  # the last tier that counts at present
    sample: int = 0  # how many nodes of a class are looked at for a seat
    domains_tried: int = 0  # for a gang, before it is given up
    heeds_rank: int = 1  # whether this move lifts the lowest ranks first, and puts down the highest first
    needy_count: int = 0
    broken: int = 0  # hard ties and caps
    # What `best_seat` found, besides the node.
    found_device: int = NONE
    found_cost: float = 0.0


def empty_state(problem: Problem, layout: Layout, seed: int) -> State:
    """With no job's option chosen."""
    nodes, jobs, slots = len(problem.nodes.occupied), len(problem.template), int(problem.slot_start[-1])
    tiers, gauges, words = len(problem.tiers), len(layout.gauges.whole), word_count(nodes)
    most_ties = int(np.diff(problem.parts.tie_start).max(initial=0))
    tied = np.repeat(np.isin(np.arange(jobs), layout.kin.item), np.diff(problem.slot_start)).sum() if most_ties else 0
    table = 1 << int(2 * tied * most_ties + 1).bit_length()
    device_start, fill = problem.nodes.device_start, problem.nodes.device_fill

    def assignment() -> Assignment:
        return Assignment(np.full(jobs, NONE), np.full(slots, NONE), np.full(slots, NONE))

    move = Move(
        jobs=np.zeros(jobs, np.int64),
        nodes=np.zeros(nodes, np.int64),
        tiers=np.zeros(tiers, np.int64),
        has_job=np.zeros(jobs, bool),
        has_node=np.zeros(nodes, bool),
        has_tier=np.zeros(tiers, bool),
        before=assignment(),
        tier_change=np.zeros(tiers),
        change=np.zeros(len(layout.limit)),
        lifted=np.zeros(jobs, np.int64),
    )
    return by_reference(
        State(
            layout=layout,
            now=assignment(),
            move=move,
            trial=assignment(),
            part=np.full(slots, NONE),
            first=np.full(nodes, NONE),
            following=np.full(slots, NONE),
            preceding=np.full(slots, NONE),
            free=problem.nodes.room.copy(),
            spare=np.diff(starts(fill == 0)[device_start]),
            device_fill=np.minimum(fill, DEVICE),
            gap=np.zeros(nodes, np.int64),
            loose=np.zeros(nodes),
            loose_worth=np.zeros(nodes),
            worth=np.zeros(nodes),
            stranded=np.zeros(nodes),
            room_for=np.zeros((gauges, words), np.int64),
            ever_room_for=np.zeros((gauges, words), np.int64),
            scope=np.full((IN_USE + 1, words), -1),
            mine=np.ones(jobs, bool),
            own=np.arange(jobs),
            needy=np.zeros(jobs, np.int64),
            needy_at=np.full(jobs, NONE),
            cell_key=np.full(table, NONE),
            cell=np.zeros((len(problem.tallies.mark) + table, CELL_WIDTH)),
            whole_tally=np.zeros((len(problem.tallies.kind), CELL_WIDTH)),
            sum_value=problem.sums.base.astype(float),
            group_cost=np.zeros(len(layout.group_sums.start) - 1),
            total=np.zeros(len(layout.limit)),
            tier_total=np.zeros(tiers),
            best_tier_change=np.zeros(tiers),
            grudge=np.zeros(jobs),
            freed=np.zeros(problem.nodes.room.shape[1], np.int64),
            probed=np.zeros(problem.nodes.room.shape[1], np.int64),
            urgency=np.zeros(jobs),
            words=words,
            own_count=jobs,
            random=int(np.random.SeedSequence(seed % 2**64).generate_state(1, np.uint64)[0] >> 1),
        )
    )


@kernel
def random_bits(s: State) -> int:
    """31 bits from a linear congruential generator with Knuth's constants."""
    s.random = s.random * 6364136223846793005 + 1442695040888963407
    return (s.random >> 33) & 0x7FFFFFFF


@kernel
def below(s: State, count: int) -> int:
    return (random_bits(s) * count) >> 31


@kernel
def uniform(s: State) -> float:
    """Strictly between 0 and 1."""
    return (random_bits(s) + 0.5) / 2147483648.0
