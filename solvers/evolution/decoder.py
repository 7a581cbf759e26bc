"""From a genome to a plan, by relocating one job at a time.

The books start as the anchor's. A relocation is kept only if the plan is then valid and within its limits, and a job
can always go back where it was. So every genome gives a valid plan, level with its anchor in every tier.
"""

import math

from formulations.compiled import entry, kernel
from formulations.problem import NONE, Floats
from solvers.evolution.books import commit, lift, pick, put_back
from solvers.evolution.genome import BYTES, Genomes
from solvers.evolution.seating import first_node, seat_all
from solvers.evolution.tables import HELD, SHORTLIST, TRIES, Anchors, Books, Tables

_WORTHWHILE = 1e-9  # by a taste, under which the whole front spans about 1


@entry
def decode(t: Tables, anchors: Anchors, b: Books, genomes: Genomes, points: Floats) -> None:
    """Fills in each genome's point. The books are left with the last one's plan."""
    for row in range(len(genomes)):
        anchor = genomes[row, 0] % len(anchors.ints)
        for at in range(len(b.ints)):
            b.ints[at] = anchors.ints[anchor, at]
        for at in range(len(b.reals)):
            b.reals[at] = anchors.reals[anchor, at]
        # Those that insist go first, and twice, since one may need the room that a later one leaves.
        for turn in range(3):
            for at in range(len(t.order)):
                job = t.order[at]
                gene = genomes[row, 1 + job]
                improves = t.gene_rank[gene] == NONE
                if t.gene_taste[gene] != NONE and improves == (turn == 2) and anchors.movable[anchor, job]:
                    _relocate(t, b, job, gene)
        for objective in range(t.objectives):
            points[row, objective] = b.total[objective]


@kernel
def _relocate(t: Tables, b: Books, job: int, gene: int) -> None:
    taste, insisted, option = t.gene_taste[gene], t.gene_rank[gene], b.option[job]
    listing = t.family[option] * len(t.taste) + taste
    if insisted != NONE and _needless(t, b, job, t.shortlist[listing, insisted]):
        return
    _lift_for_trial(t, b, job)
    # What a new place must cost less than.
    present = math.inf if insisted != NONE else -_worth(t, taste, b.lifted) - _WORTHWHILE
    broken, tries = b.broken, 0
    for rank in range(max(insisted, 0), SHORTLIST if insisted == NONE else insisted + 1):
        place = t.shortlist[listing, rank]
        if place == NONE or tries == TRIES:
            break
        quote = _worth_of_row(t, taste, t.place_cost, place)
        if quote >= present:
            break
        node = NONE
        if t.place_entry[place] != NONE:
            node = first_node(t, b, place, job * BYTES + gene)
            if node == NONE or (
                not b.nodes[node, HELD] and quote + _worth_of_row(t, taste, t.node_cost, node) >= present
            ):
                continue
        tries += 1
        pick(t, b, job, t.place_option[place], 1)
        if seat_all(t, b, job, place, node) and _acceptable(t, b, taste, insisted != NONE):
            commit(b)
            return
        lift(t, b, job)
        b.broken = broken
        for channel in range(len(b.change)):
            b.change[channel] = b.lifted[channel]
    put_back(t, b, job, option)


@kernel
def _needless(t: Tables, b: Books, job: int, place: int) -> bool:
    """There is no such place, or the job is in it."""
    if place == NONE or t.place_option[place] != b.option[job]:
        return place == NONE
    if t.place_entry[place] == NONE:
        return True
    listed = t.option_part_start[b.option[job]]
    part, node = t.option_part[listed], b.node[t.slot_start[job] + t.option_slot[listed]]
    return t.place_entry[place] == t.part_entry[part] + t.node_class[t.part_view[part], node]


@kernel
def _lift_for_trial(t: Tables, b: Books, job: int) -> None:
    first = t.slot_start[job]
    for slot in range(first, t.slot_start[job + 1]):
        b.old_node[slot - first], b.old_device[slot - first] = b.node[slot], b.device[slot]
    b.broken = 0
    for channel in range(len(b.change)):
        b.change[channel] = 0.0
    lift(t, b, job)
    for channel in range(len(b.change)):
        b.lifted[channel] = b.change[channel]


@kernel
def _acceptable(t: Tables, b: Books, taste: int, insisted: bool) -> bool:
    for channel in range(t.objectives, len(b.change)):
        if b.change[channel] > 0 and b.total[channel] + b.change[channel] > t.limit[channel]:
            return False
        if b.change[channel] and b.total[channel] > t.limit[channel]:  # the excess is a goal too, and is held
            return False
    return b.broken == 0 and (insisted or _worth(t, taste, b.change) < -_WORTHWHILE)


@kernel
def _worth(t: Tables, taste: int, costs: Floats) -> float:
    worth = 0.0
    for channel in range(t.objectives):
        worth += t.taste[taste, channel] * costs[channel]
    return worth


@kernel
def _worth_of_row(t: Tables, taste: int, costs: Floats, row: int) -> float:
    worth = 0.0
    for channel in range(t.objectives):
        worth += t.taste[taste, channel] * costs[row, channel]
    return worth
