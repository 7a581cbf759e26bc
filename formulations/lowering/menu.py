"""Ways become options, and lots become parts.

A gang finishes with its slowest replica, so each of its ways is *cut* once for every finish that it can have, and a cut
allows the nodes that are no slower. A single replica pays for its time in its entries, and is cut only where its finish
passes its deadline or the reservation. Each cut is an option at each of its way's reaches.

With upper run times there are two finishes. Deadlines and the reservation go by the upper one, `completion` by the
likely one, and a gang is cut once for every pair of them that it can have. A deadline that only the likely finish can
meet is `missed` by that one, so there a single replica is cut where its likely finish passes it.
"""

from collections.abc import Mapping

import numpy as np

from formulations.lowering.arrays import joined, owner_starts, reduced
from formulations.lowering.forms import Action
from formulations.lowering.offers import Offers
from formulations.lowering.terms import Terms
from formulations.lowering.waiting import Stakes
from formulations.lowering.ways import Ways
from formulations.problem import NODE_LEVEL, Flags, Floats, Ints, ragged, starts
from formulations.rows import groups
from formulations.standing.times import TIME_TOLERANCE

_PAST = 3  # a single replica's upper finish passes none, one or both of its two thresholds
_BANDS = _PAST + 2  # or its likely one passes the deadline, and then the reservation is its only threshold


class Menu:
    """The options, by template and then by way, and their parts, by template."""

    def __init__(self, ways: Ways, terms: Terms, offers: Offers, stakes: Stakes, reserved_from: Floats) -> None:
        """`reserved_from` is, for each way, the finish past which its newcomers take from what a reservation spares."""
        self._ways, self._terms, self._offers = ways, terms, offers
        lots = ways.lots
        self._two_finishes = offers.finish_upper is not offers.finish
        self._single = (ways.size == 1) & ways.does(Action.START, Action.MOVE)
        deadline = terms.deadline + TIME_TOLERANCE
        self._deadline = np.where(stakes.by_upper, deadline, np.inf)[ways.template]
        self._likely_deadline = np.where(stakes.by_likely, deadline, np.inf)[ways.template]
        self._thresholds = np.sort([self._deadline, reserved_from, np.full(len(ways.size), np.inf)], axis=0)

        cut_way, self._low, self._high, self._likely, fits_a_node = self._cuts()
        cut, level, spread = ways.reaches(cut_way)
        kept = (level != NODE_LEVEL) | fits_a_node[cut]
        cut, self.level, self.spread = cut[kept], level[kept], spread[kept]
        self.way, self._cut = cut_way[cut], cut
        self.template = ways.template[self.way]
        self.misses = (self._high[cut] > self._deadline[self.way]) | (
            self._likely[cut] > self._likely_deadline[self.way]
        )

        option, lot = ragged(ways.lot_start, self.way)
        listed = ways.action[self.way[option]] != Action.EVICT
        option, lot = option[listed], lot[listed]
        # Options share a pinned replica, but what a share pays for its neighbours depends on its job's size.
        identity = np.where(lots.pinned[lot], -ways.size[self.way[option]] * (lots.share[lot] > 0) - 1, cut[option])
        first, self.listed_part = groups(self.template[option], identity, lots.rank[lot])
        self.listed_option, self.listed_start = option, owner_starts(option, len(cut))
        self.part_lot, self._part_cut = lot[first], cut[option[first]]
        self.part_way = lots.way[self.part_lot]
        self.part_template = ways.template[self.part_way]
        self.part_pinned = lots.pinned[self.part_lot]
        self.part_real = lots.rank[self.part_lot] >= 0
        self.part_reserved = ~self.part_pinned & (self._high[self._part_cut] > reserved_from[self.part_way])
        self._part_start = owner_starts(self.part_template, len(terms.weight))

    def parts_of(self, templates: Ints) -> tuple[Ints, Ints]:
        """For each part of these templates: its template's position among them, and the part."""
        return ragged(self._part_start, templates)

    def entries(self, per_offer: Mapping[str, Floats]) -> tuple[Ints, Flags, dict[str, Floats]]:
        """Where each part's row starts, and each entry's permission and costs."""
        offers, terms = self._offers, self._terms
        lengths = np.diff(offers.start)[self.part_lot] * ~self.part_pinned
        start = starts(lengths)
        offer = np.arange(start[-1]) + np.repeat(offers.start[self.part_lot] - start[:-1], lengths)
        finish = offers.finish[offer]
        upper = offers.finish_upper[offer] if self._two_finishes else finish
        allowed = offers.allowed[offer] & (upper <= np.repeat(self._high[self._part_cut], lengths))
        allowed &= upper > np.repeat(self._low[self._part_cut], lengths)
        if self._two_finishes:
            likely, deadline = self._likely[self._part_cut], self._likely_deadline[self.part_way]
            past = np.where(self._single[self.part_way] & (likely > deadline), deadline, -np.inf)
            allowed &= (finish <= np.repeat(likely, lengths)) & (finish > np.repeat(past, lengths))
        costs = {name: cost[offer] for name, cost in per_offer.items()}
        single, template = self._single[self.part_way], self.part_template
        costs["completion"] = finish * np.repeat(single & terms.ends[template], lengths)
        if np.isfinite(terms.deadline).any():
            due = np.flatnonzero(single & np.isfinite(terms.deadline)[template])
            owner, entry = ragged(start, due)
            costs["sla"] = np.zeros(len(finish))
            costs["sla"][entry] = terms.lateness(template[due][owner], upper[entry])
        for cost in costs.values():
            cost *= allowed
        return start[:-1], allowed, costs

    def option_costs(self, per_offer: Mapping[str, Floats]) -> dict[str, Floats]:
        """The time of gangs, their traffic, and what pinned replicas pay."""
        ways, terms, template = self._ways, self._terms, self.template
        pinned = np.flatnonzero(ways.lots.pinned)
        costs = {
            name: np.bincount(ways.lots.way[pinned], cost[self._offers.start[pinned]], len(ways.size))[self.way] * 1.0
            for name, cost in per_offer.items()
        }
        timed = ~self._single[self.way] & (np.diff(ways.lot_start)[self.way] > 0)
        costs["completion"] = np.where(timed, self._likely[self._cut], 0) * terms.ends[template]
        costs["sla"] = terms.lateness(template, np.where(timed, self._high[self._cut], 0)) * timed
        costs["locality"] = costs.get("locality", 0) + terms.traffic[template] * ways.time[self.way] * self.spread
        costs["missed"] = terms.weight[template] * (self.misses & (ways.action[self.way] != Action.WAIT))
        return costs

    def _cuts(self) -> tuple[Ints, Floats, Floats, Floats, Flags]:
        """Each cut's way, the upper finishes that it allows (above the first, up to the second), the latest likely
        finish that it allows, and whether it may be worth putting all on one node."""
        bare = np.flatnonzero(np.diff(self._ways.lot_start) == 0)
        at_once = np.zeros(len(bare))
        without_lots = bare, np.full(len(bare), -np.inf), at_once, at_once, np.ones(len(bare), bool)
        columns = zip(without_lots, self._bands(), self._caps(), strict=True)
        way, low, high, likely, fits = map(joined, columns, (np.int64, float, float, float, bool))
        order = np.argsort(way, kind="stable")
        return way[order], low[order], high[order], likely[order], fits[order]

    def _bands(self) -> tuple[Ints, Floats, Floats, Floats, Flags]:
        ways, offers, thresholds = self._ways, self._offers, self._thresholds
        lot_way, likely_deadline = ways.lots.way, self._likely_deadline
        present = np.zeros((len(ways.size), _BANDS), bool)
        present[lot_way, 0] = reduced(np.logical_or, offers.allowed, offers.start, False)
        divided = np.flatnonzero((self._single & np.isfinite(np.minimum(thresholds[0], likely_deadline)))[lot_way])
        present[lot_way[divided], 0] = False
        owner, offer = ragged(offers.start, divided)
        way, finish = lot_way[divided][owner], offers.finish_upper[offer]
        band = (finish > thresholds[0, way]).astype(int) + (finish > thresholds[1, way])
        band += _PAST * (offers.finish[offer] > likely_deadline[way])
        present.ravel()[(way * _BANDS + band)[offers.allowed[offer]]] = True
        way, band = np.nonzero(present & self._single[:, None])
        past, band = np.divmod(band, _PAST)
        low, high = np.where(band, thresholds[band - 1, way], -np.inf), thresholds[band, way]
        return way, low, high, np.where(past, high, np.minimum(high, likely_deadline[way])), np.ones(len(way), bool)

    def _caps(self) -> tuple[Ints, Floats, Floats, Floats, Flags]:
        ways, offers, lots = self._ways, self._offers, self._ways.lots
        chosen = np.flatnonzero((~self._single & (ways.action != Action.IMAGINE))[lots.way])
        owner, offer = ragged(offers.start, chosen)
        lot, lot_start = chosen[owner], owner_starts(owner, len(chosen))

        def attained(by_offer: Floats) -> tuple[Floats, Flags]:
            """The soonest that the gang ends if it takes each offer, and whether that offer can be its slowest."""
            finish, earliest = np.where(offers.allowed[offer], by_offer[offer], np.inf), np.zeros(len(ways.size))
            np.maximum.at(earliest, lots.way[chosen], reduced(np.minimum, finish, lot_start, np.inf))
            soonest = np.maximum(finish, earliest[lots.way[lot]])
            return soonest, np.isfinite(finish) & (finish == soonest)

        likely, possible = attained(offers.finish)
        finishes = [likely]
        if self._two_finishes:
            upper, slowest = attained(offers.finish_upper)
            finishes, possible = [likely, upper], possible | slowest
        lot, offer, finishes = lot[possible], offer[possible], [each[possible] for each in finishes]
        first, cap = groups(lots.way[lot], *finishes)
        fits_a_node = np.zeros(len(first), bool)
        fits_a_node[cap[lots.replicas[lot] * offers.fraction[offer] <= 1 + 1e-6]] = True
        way, likely, upper = lots.way[lot[first]], finishes[0][first], finishes[-1][first]
        if self._two_finishes:
            way, likely, upper = _with_mixtures(way, likely, upper)
            fits_a_node = np.pad(fits_a_node, (0, len(way) - len(first)))
        return way, np.full(len(way), -np.inf), upper, likely, fits_a_node


def _with_mixtures(way: Ints, likely: Floats, upper: Floats) -> tuple[Ints, Floats, Floats]:
    """These caps, and then those of gangs whose slowest node by one time is not their slowest by the other."""
    order = np.lexsort((upper, likely, way))
    falls = (np.diff(way[order]) == 0) & (np.diff(upper[order]) < 0)
    crossed = order[np.isin(way[order], way[order][1:][falls])]
    ways, group = np.unique(way[crossed], return_inverse=True)
    one, other = (crossed[each] for each in ragged(owner_starts(group, len(ways)), group))
    mixed = (likely[one] > likely[other]) & (upper[one] < upper[other])
    one, other = one[mixed], other[mixed]
    caps = np.append(way, way[one]), np.append(likely, likely[one]), np.append(upper, upper[other])
    first, cap = groups(*caps)
    kept = np.append(np.arange(len(way)), np.delete(first, cap[: len(way)]))
    return caps[0][kept], caps[1][kept], caps[2][kept]
