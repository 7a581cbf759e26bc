"""Sums over the options picked: queue maximums, disruption budgets, limits on evictions and moves, and fair share."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from formulations.lowering.arrays import flags, floats, ints, joined, owner_starts
from formulations.lowering.forms import Action
from formulations.lowering.hardware import Hardware
from formulations.lowering.menu import Menu
from formulations.lowering.roster import Roster
from formulations.lowering.ways import Ways
from formulations.problem import NONE, Floats, Ints, Sums, ragged
from formulations.standing import Seat, Standing
from formulations.standing.queues import gpus_held
from formulations.valuation import totals


class SumSheet:
    def __init__(
        self, standing: Standing, roster: Roster, hardware: Hardware, ways: Ways, menu: Menu, with_unfairness: bool
    ) -> None:
        self._standing, self._roster, self._hardware, self._ways, self._menu = standing, roster, hardware, ways, menu
        self._sums: list[tuple[float, float, int]] = []
        self._terms: list[tuple[Ints, Ints, Floats]] = []
        self._groups: list[float] = []
        self._limits()
        self._budgets()
        if standing.instance.queues:
            self._maximums()
            if with_unfairness:
                self._fair_share()

    def sums(self) -> Sums:
        base, cap, group = np.array(self._sums, float).reshape(-1, 3).T.copy()
        return Sums(base, cap, group.astype(np.int64))

    def terms(self) -> tuple[Ints, Ints, Floats]:
        """`Options.sum_start`, `sum_index` and `sum_amount`."""
        option, index = (joined([term[column] for term in self._terms]) for column in range(2))
        order = np.argsort(option, kind="stable")
        amount = joined([term[2] for term in self._terms], float)
        return owner_starts(option, len(self._menu.way)), index[order], amount[order]

    def group_costs(self) -> Floats:
        """What a unit of each group's cost is in `unfairness`."""
        return floats(self._groups)

    def _add(self, options: Ints, amounts: Floats, base: float = 0, cap: float = np.inf, group: int = NONE) -> None:
        adds = amounts != 0
        if adds.any() or group != NONE:
            self._terms.append((options[adds], np.full(adds.sum(), len(self._sums)), amounts[adds]))
            self._sums.append((base, cap, group))

    def _limits(self) -> None:
        way = self._menu.way
        for name, actions in (("evictions", [Action.EVICT]), ("moves", [Action.MOVE, Action.SHRINK])):
            if (limit := self._standing.policy.absolute_limits.get(name)) is not None:
                self._add(np.arange(len(way)), self._ways.does(*actions)[way].astype(float), cap=limit)

    def _budgets(self) -> None:
        standing, leaders, ways, menu = self._standing, self._roster.leaders, self._ways, self._menu
        if not standing.instance.budgets:
            return
        options = np.flatnonzero(ways.does(Action.EVICT, Action.MOVE, Action.SHRINK)[menu.way])
        way, template = menu.way[options], menu.template[options]
        live = floats(len(standing.seats(job)) if job.running else 0 for job in leaders)[template]
        disrupted = live - ways.size[way] * ways.does(Action.SHRINK)[way]
        for budget in standing.instance.budgets:
            selected = flags(job.running and budget.selects(job.labels) for job in leaders)[template]
            self._add(options, disrupted * selected, cap=budget.max_disrupted)

    def _maximums(self) -> None:
        held = gpus_held(self._standing, self._left_out)
        for queue, quotas in self._standing.quotas.items():
            options, owner, lots = self._lots_of(queue)
            gpu_type, take = self._hardware.gpu_type_of(lots), self._gpus_taken(lots)
            for quota in quotas:
                counted = flags(map(quota.counts, self._ways.gpu_types))[gpu_type]
                amounts = totals(owner, take * counted, len(options))
                self._add(options, amounts, held[queue, quota.gpu_type], quota.cap)

    def _fair_share(self) -> None:
        if (fair := self._standing.fair_share) is None:
            return
        fixed = {queue: fair.elsewhere.get(queue, 0) * fair.unit for queue in fair.entitlements}
        for seat in self._left_out:
            if seat.job.queue:
                fixed[seat.job.queue] += fair.share(seat.role, seat.take)
        per_role = np.array([fair.share(role, 0) for role in self._ways.roles]).reshape(-1, 3)
        for queue, entitlement in fair.entitlements.items():
            options, owner, lots = self._lots_of(queue)
            shares = per_role[self._ways.lots.role[lots]] * self._ways.lots.replicas[lots, None]
            shares[:, -1] = self._gpus_taken(lots) * fair.unit[-1]
            # In GPUs rather than in fractions of the cluster, which would be lost in a linear solver's tolerances.
            for share, base in zip(shares.T * fair.scale, (fixed[queue] - entitlement) * fair.scale, strict=True):
                self._add(options, totals(owner, share, len(options)), base, group=len(self._groups))
            self._groups.append(1.0)

    def _lots_of(self, queue: str) -> tuple[Ints, Ints, Ints]:
        """The queue's options, and for the lots of replicas that they hold: the option's position, and the lot."""
        menu = self._menu
        options = np.flatnonzero(self._queue == list(self._standing.instance.queues).index(queue))
        owner, listed = ragged(menu.listed_start, options)
        part = menu.listed_part[listed]
        return options, owner[menu.part_real[part]], menu.part_lot[part[menu.part_real[part]]]

    def _gpus_taken(self, lots: Ints) -> Floats:
        return self._hardware.take_of(lots) * self._ways.lots.replicas[lots]

    @cached_property
    def _queue(self) -> Ints:
        """[option]"""
        number = {name: index for index, name in enumerate(self._standing.instance.queues)}
        return ints(number.get(job.queue or "", NONE) for job in self._roster.leaders)[self._menu.template]

    @cached_property
    def _left_out(self) -> Sequence[Seat]:
        return [seat for seat in self._standing.running_seats if seat.job.name in self._roster.left_out]
