"""An *offer* is what one replica of a lot would take and pay at one site."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formulations.lowering.forms import Action
from formulations.lowering.hardware import Hardware
from formulations.lowering.sites import Sites
from formulations.lowering.terms import Terms
from formulations.lowering.ways import Ways
from formulations.problem import Flags, Floats, spans, starts
from formulations.standing import Standing
from formulations.standing.times import HOUR, MAX_EXPONENT, MAX_STRETCH


class Offers:
    """Those of one lot are together, in the order of its view's classes. A pinned lot has one, for its node."""

    def __init__(self, standing: Standing, hardware: Hardware, ways: Ways, terms: Terms, sites: Sites) -> None:
        self._hardware, self._ways, self._terms, self._sites = hardware, ways, terms, sites
        self._idle_hours = standing.policy.idle / HOUR
        lots = ways.lots
        self.start = starts(sites.count)
        self.lot, self.site = spans(sites.first, sites.count)
        self._kind = kind = hardware.kind[sites.node][self.site]
        self._role_and_kind = self.by_lot(lots.role * len(hardware.kinds)) + kind
        self._real = lots.rank >= 0
        self._stays = lots.pinned & ~ways.does(Action.KEEP_PROMISE)[lots.way]
        self._portion = ~self._stays * self._real / ways.size[lots.way]  # of its job's data

        run, finishes = self._runs(ways.time, capped=self._stays)
        admitted = hardware.admits.ravel()[self.by_lot(lots.kinds * len(hardware.kinds)) + kind]
        self.suitable = (admitted & finishes) | self.by_lot(lots.pinned)
        barred = sites.column("barred")
        self.allowed = (
            self.suitable & ((barred == 0)[self.site] | self.by_lot(lots.pinned))
            if barred is not None
            else self.suitable
        )
        self.busy = run if (fetch := self._fetched("fetch")) is None else run + fetch
        self.finish = self.busy + hardware.boot[kind] if hardware.boot.any() else self.busy
        self.busy_upper, self.finish_upper = self.busy, self.finish  # what deadlines and the reservation go by
        if ways.time_upper is not ways.time:
            longer = np.maximum(run, self._runs(ways.time_upper, capped=np.ones_like(self._stays))[0])
            self.busy_upper = longer if fetch is None else longer + fetch
            self.finish_upper = self.busy_upper + hardware.boot[kind]
        self.fraction = hardware.fraction.ravel()[self._role_and_kind]
        if not self._real.all():
            self.fraction *= self.by_lot(self._real)

    def by_lot(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(values, self._sites.count)

    def charges(self, with_energy: bool) -> dict[str, Floats]:
        """What a replica pays where it is, and what a waiting job is charged the least of."""
        hardware, lots = self._hardware, self._ways.lots
        node_hours = self.busy * self.fraction
        charges = {"cost": hardware.price[self._kind] * node_hours}
        if (egress := self._fetched("egress")) is not None:
            charges["cost"] += egress
        if with_energy:
            charges["energy"] = hardware.kilowatts[self._kind] * node_hours
        if (data := self._sites.column("data")) is not None:
            charges["locality"] = data[self.site] * self.by_lot(self._portion)
        if (prefer := self._sites.column("prefer")) is not None:
            charges["affinity"] = prefer[self.site] * self.by_lot(self._real / self._ways.size[lots.way])
        return charges

    def extras(self, with_energy: bool) -> dict[str, Floats]:
        """What only a replica that is really there adds: soft rules missed, less the idle cores that it takes up."""
        hardware, ways, lots = self._hardware, self._ways, self._ways.lots
        extras = {}
        if (soft := self._sites.column("soft")) is not None:
            extras["affinity"] = soft[self.site] * self.by_lot(~lots.pinned / ways.size[lots.way])
        if hardware.idles_by_cpu.any():
            saved = hardware.fraction_of("cpu").ravel()[self._role_and_kind] * self._idle_hours
            saved *= hardware.idles_by_cpu[self._sites.node][self.site] & self.by_lot(
                ~ways.does(Action.EVICT)[lots.way]
            )
            extras["cost"] = -hardware.price[self._kind] * saved
            if with_energy:
                extras["energy"] = -hardware.kilowatts[self._kind] * saved
        return extras

    def _runs(self, time: Floats, capped: Flags) -> tuple[Floats, Flags]:
        """The expected run with restarts, and whether it is short enough for the node to suit.

        `time` is by way. The `capped` lots are stretched no further than would suit.
        """
        hardware, ways, terms = self._hardware, self._ways, self._terms
        way = ways.lots.way
        template = ways.template[way]
        run = self.by_lot(time[way])
        if (hardware.cpu_speed != 1).any():
            restarts = ways.does(Action.START, Action.KEEP_PROMISE, Action.MOVE, Action.IMAGINE)
            paced = self.by_lot(terms.paced_by_cpu[template] & restarts[way])
            run = run / np.where(paced, hardware.cpu_speed[self._kind], 1)

        finishes = np.ones(len(run), bool)
        risky = np.flatnonzero((hardware.interruptions > 0)[self._kind])
        lot, plain = self.lot[risky], run[risky]
        rate = hardware.interruptions[self._kind[risky]] * (ways.size[way] * terms.ends[template])[lot]
        exposure = np.minimum(rate * np.minimum(terms.checkpoint[template][lot], plain), MAX_EXPONENT)
        delay = _portably(math.exp, np.minimum(rate * terms.restart[template][lot], MAX_EXPONENT))
        growth = _portably(math.expm1, exposure)
        expected = np.divide(plain * delay * growth, exposure, out=plain.copy(), where=exposure > 0)
        finishes[risky] = (expected <= MAX_STRETCH * plain) | ways.screened[way][lot]
        run[risky] = np.where(capped[lot], np.minimum(expected, MAX_STRETCH * plain), expected)
        return run, finishes

    def _fetched(self, what: str) -> Floats | None:
        """A newcomer fetches its portion of the datasets and the whole image."""
        portions = {"datasets": self._portion, "images": self._portion > 0}
        columns = ((self._sites.column(f"{field} {what}"), portion) for field, portion in portions.items())
        amounts = [column[self.site] * self.by_lot(portion) for column, portion in columns if column is not None]
        return np.sum(amounts, axis=0) if amounts else None


def _portably(function: Callable[[float], float], values: Floats) -> Floats:
    """NumPy's exponentials end in other bits with AVX-512, and the last bit can break a tie between two plans."""
    distinct = np.unique(values)
    return np.fromiter(map(function, distinct.tolist()), np.float64, len(distinct))[np.searchsorted(distinct, values)]
