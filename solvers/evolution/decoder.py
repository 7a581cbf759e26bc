"""From a genome to a plan, by relocating one job at a time.

The books start as the anchor's. A relocation is kept only if the plan is then valid and within its limits, and a job
can always go back where it was. So every genome gives a valid plan, level with its anchor in every tier.
"""

import math

from formulations.compiled import entry, kernel
from formulations.problem import DEVICE, NONE, Floats
from solvers.evolution.books import commit, lift, pick, put_back
from solvers.evolution.genome import BYTES, TRADING, Genomes
from solvers.evolution.judging import WORTHWHILE, within_limits, worth_of, worth_of_row
from solvers.evolution.seating import first_node, seat_all
from solvers.evolution.tables import GAP, HELD, SHORTLIST, TRIES, Anchors, Books, Tables
from solvers.evolution.trading import trade


@entry
def decode(t: Tables, anchors: Anchors, b: Books, genomes: Genomes, points: Floats) -> None:
    """Fills in each genome's point. The books are left with the last one's plan."""
    for row in range(len(genomes)):
        anchor = genomes[row, 0] % len(anchors.ints)
        for at in range(len(b.ints)):
            b.ints[at] = anchors.ints[anchor, at]
        for at in range(len(b.reals)):
            b.reals[at] = anchors.reals[anchor, at]
        insisting = improving = 0
        for at in range(len(t.order)):
            job = t.order[at]
            gene = genomes[row, 1 + job]
            active, insists = (t.gene_taste[gene] != NONE) & anchors.movable[anchor, job], t.gene_rank[gene] >= 0
            b.insisting[insisting] = b.improving[improving] = job
            insisting, improving = insisting + (active & insists), improving + (active & (not insists))
        # Those that insist go first, and twice, since one may need the room that a later one leaves.
        for _ in range(2):
            turns, insisting = insisting, 0
            for at in range(turns):
                job = b.insisting[at]
                gene = genomes[row, 1 + job]
                if not _needless(t, b, job, gene) and not _relocate(t, b, job, gene):
                    b.insisting[insisting], insisting = job, insisting + 1
        for at in range(improving):
            job = b.improving[at]
            gene = genomes[row, 1 + job]
            if t.gene_rank[gene] == TRADING:
                trade(t, anchors, anchor, b, job, gene)
            else:
                _relocate(t, b, job, gene)
        for objective in range(t.objectives):
            points[row, objective] = b.total[objective]


@kernel
def _relocate(t: Tables, b: Books, job: int, gene: int) -> bool:
    """Did it move? Most jobs stay, so the books are left alone until a place looks better, if that can be told."""
    taste, insisted, option = t.gene_taste[gene], t.gene_rank[gene], b.option[job]
    listing = t.family[option] * len(t.taste) + taste
    lifted, tries, home = t.entangled[option], 0, NONE
    if lifted:
        _lift_for_trial(t, b, job)
    elif t.option_part_start[option] != t.option_part_start[option + 1]:
        home = b.node[t.slot_start[job]]
    bar = reach = math.inf  # what a place must cost less than: in all, and without its node's costs
    if insisted == NONE:
        own, bar = _present_worth(t, b, taste, job, option, lifted)
        reach, bar = max(own, bar) - WORTHWHILE, bar - WORTHWHILE
    for rank in range(max(insisted, 0), SHORTLIST if insisted == NONE else insisted + 1):
        place, node = t.shortlist[listing, rank], NONE
        quote = worth_of_row(t, taste, t.place_cost, place) if place != NONE else math.inf
        if quote >= reach or tries == TRIES:
            break
        if t.place_entry[place] != NONE:
            node = first_node(t, b, place, job * BYTES + gene, home)
            if node == NONE or quote + _newcomers_worth(t, b, taste, place, node) >= bar:
                continue
        if not lifted:
            _lift_for_trial(t, b, job)
        lifted, tries = True, tries + 1
        if _settles(t, b, job, place, node, taste if insisted == NONE else NONE):
            return True
    if lifted:
        put_back(t, b, job, option)
    return False


@kernel
def _settles(t: Tables, b: Books, job: int, place: int, node: int, taste: int) -> bool:
    """Seats the lifted job for good, or leaves it lifted. With a taste, the plan has to gain by it."""
    broken = b.broken
    pick(t, b, job, t.place_option[place], 1)
    valid = seat_all(t, b, job, place, node) and b.broken == 0 and within_limits(t, b)
    if valid and (taste == NONE or worth_of(t, taste, b.change) < -WORTHWHILE):
        commit(b)
        return True
    lift(t, b, job)
    b.broken = broken
    for channel in range(len(b.change)):
        b.change[channel] = b.lifted[channel]
    return False


@kernel
def _present_worth(t: Tables, b: Books, taste: int, job: int, option: int, lifted: bool) -> tuple[float, float]:
    """What the job costs by itself, and about what lifting it saves."""
    if lifted:
        return math.inf, -worth_of(t, taste, b.lifted)
    own, of_nodes = worth_of_row(t, taste, t.option_cost, option), 0.0
    for listed in range(t.option_part_start[option], t.option_part_start[option + 1]):
        part, first = t.option_part[listed], t.slot_start[job] + t.option_slot[listed]
        for slot in range(first, first + t.part_replicas[part]):
            node, device = b.node[slot], b.device[slot]
            own += worth_of_row(t, taste, t.entry_cost, t.part_entry[part] + t.node_class[t.part_view[part], node])
            opens = device != NONE and b.device_fill[device] == t.part_share[part]
            of_nodes += _node_worth(t, taste, part, node, opens, b.nodes[node, HELD] == 1)
    return own, own + of_nodes


@kernel
def _newcomers_worth(t: Tables, b: Books, taste: int, place: int, node: int) -> float:
    """What the nodes add to a place's cost, if each of its first part's replicas adds what the first does there."""
    part = t.option_part[t.option_part_start[t.place_option[place]]]
    opens, wakes = b.nodes[node, GAP] < t.part_share[part], b.nodes[node, HELD] == 0
    return t.part_replicas[part] * _node_worth(t, taste, part, node, opens, wakes)


@kernel
def _node_worth(t: Tables, taste: int, part: int, node: int, opens: bool, wakes: bool) -> float:
    """For a replica that may open a shared device, and may be the only one on its node."""
    devices, fill = t.part_whole[part] + opens, t.part_whole[part] + t.part_share[part] * (1 / DEVICE)
    worth = 0.0
    for channel in range(t.objectives):
        cost = t.device_cost[node, channel] * devices + t.fill_cost[node, channel] * fill
        worth += t.taste[taste, channel] * (cost + t.node_cost[node, channel] * wakes)
    return worth


@kernel
def _needless(t: Tables, b: Books, job: int, gene: int) -> bool:
    """There is no such place as it insists on, or the job is in it."""
    place = t.shortlist[t.family[b.option[job]] * len(t.taste) + t.gene_taste[gene], t.gene_rank[gene]]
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
