"""What a waiting job is charged: the least of each term over its suitable nodes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from formulations.lowering.arrays import reduced
from formulations.lowering.offers import Offers
from formulations.lowering.roster import Roster
from formulations.lowering.sites import Sites
from formulations.lowering.terms import Terms
from formulations.lowering.ways import Ways
from formulations.problem import Flags, Floats
from formulations.standing import Standing
from formulations.standing.basis import GIGABYTE
from formulations.standing.times import HOUR
from instances.jobs import Job


class Stakes(NamedTuple):
    """By template: whether its deadline counts in `missed`, and by which of its run times."""

    by_upper: Flags
    by_likely: Flags


class Waiting:
    """Arrays are by template."""

    def __init__(
        self,
        standing: Standing,
        roster: Roster,
        ways: Ways,
        terms: Terms,
        sites: Sites,
        offers: Offers,
        charges: Mapping[str, Floats],
    ) -> None:
        self._ways, self._offers = ways, offers
        self._unsuitable = np.where(offers.suitable, 0, np.inf)
        quickest = self._slowest_lot(self._least_by_lot(offers.finish_upper))
        self._counts, possible = ways.exemplary & np.isfinite(quickest), ways.possible & np.isfinite(quickest)
        templates, wait = np.arange(len(roster.leaders)), standing.policy.wait / HOUR
        charged = reduced(np.logical_or, self._counts, ways.start, False) & ~terms.optional

        def at_stake(finish: Floats) -> tuple[Flags, Flags]:
            """Whether it could be on time by these finishes, and whether waiting might then make it late."""
            best = self._slowest_lot(self._least_by_lot(finish))
            soonest = reduced(np.minimum, np.where(possible, best, np.inf), ways.start, np.inf)
            slowest = self._slowest_lot(reduced(np.maximum, finish - self._unsuitable, offers.start, 0))
            latest = reduced(np.maximum, np.where(possible, slowest, 0), ways.start, 0)
            in_reach = ~terms.optional & (terms.sla_weight > 0) & ~terms.late(templates, soonest)
            return in_reach, in_reach & terms.late(templates, wait + latest)

        sure, misses = at_stake(offers.finish_upper)
        self.stakes = Stakes(sure, np.zeros_like(sure))
        if offers.finish_upper is not offers.finish:
            likely, misses_likely = at_stake(offers.finish)
            self.stakes, misses = Stakes(sure, likely & ~sure), np.where(sure, misses, misses_likely)
        finish = finish_upper = wait + self._best(self._slowest_lot(self._least_by_lot(offers.busy)))
        if offers.busy_upper is not offers.busy:
            finish_upper = wait + self._best(self._slowest_lot(self._least_by_lot(offers.busy_upper)))

        costs = {name: self._best(self._per_gang(self._least_by_lot(charge))) for name, charge in charges.items()}
        for template, datasets in enumerate(roster.column("datasets")):
            if len(datasets) > 1 and charged[template] and "locality" in costs:
                costs["locality"][template] = self._nearest_copies(standing, sites, template, roster.leaders[template])
        costs["locality"] = costs.get("locality", 0) + terms.traffic * self._best(ways.time * (ways.size > 1))
        costs |= {"completion": finish * terms.ends, "sla": terms.lateness(templates, finish_upper)}
        self.costs = {name: cost * charged for name, cost in costs.items()} | {"missed": terms.weight * misses}

    def _least_by_lot(self, values: Floats) -> Floats:
        return reduced(np.minimum, values + self._unsuitable, self._offers.start, np.inf)

    def _slowest_lot(self, by_lot: Floats) -> Floats:
        return reduced(np.maximum, by_lot, self._ways.lot_start, 0)

    def _per_gang(self, by_lot: Floats) -> Floats:
        return reduced(np.add, by_lot * self._ways.lots.replicas, self._ways.lot_start, 0)

    def _best(self, by_way: Floats) -> Floats:
        least = reduced(np.minimum, np.where(self._counts, by_way, np.inf), self._ways.start, np.inf)
        return np.where(np.isfinite(least), least, 0)

    def _nearest_copies(self, standing: Standing, sites: Sites, template: int, job: Job) -> float:
        """Each dataset counts from the node that is nearest to it, and those may differ."""
        ways, offers = self._ways, self._offers
        nearest = np.full(len(job.datasets), np.inf)
        for way in filter(self._counts.__getitem__, range(*ways.start[template : template + 2])):
            mean = np.zeros(len(job.datasets))
            for lot in range(*ways.lot_start[way : way + 2]):
                own = slice(*offers.start[lot : lot + 2])
                nodes = sites.node[offers.site[own][offers.suitable[own]]]
                least = np.array([sites.distances(name, nodes).min() for name in job.datasets])
                mean += least * ways.lots.replicas[lot] / ways.size[way]
            nearest = np.minimum(nearest, mean)
        return float(nearest @ [standing.instance.datasets[name].size / GIGABYTE for name in job.datasets])
