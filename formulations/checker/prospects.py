"""Pending jobs on their suitable nodes: what they are charged for waiting, and whether they could be on time."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from formulations.checker.job_terms import Sheet
from formulations.checker.memory import PairMemory
from formulations.checker.tables import Tables, ints
from formulations.problem import Flags, Floats, Ints, ragged, starts
from formulations.standing import Standing, Suitable
from formulations.standing.basis import GIGABYTE
from formulations.standing.times import HOUR, TIME_TOLERANCE
from instances.jobs import Job

_ROWS_AT_ONCE = 1 << 19  # jobs × kinds of node is never held whole


def score_waiting(standing: Standing, table: Tables, jobs: Ints, sheet: Sheet) -> None:
    scored, sheet.finish_upper[jobs], *terms = table.if_waiting.values(partial(_waiting_terms, standing, table), jobs)
    sheet.scored[jobs] = scored > 0
    sheet.finish[jobs], sheet.cost[jobs], sheet.energy[jobs], sheet.locality[jobs], sheet.affinity[jobs] = terms


def _waiting_terms(standing: Standing, table: Tables, jobs: Ints) -> Floats:
    sheet = Sheet(len(table.jobs))
    sizes = ints([standing.shapes[job.name].sizes[0] for job in table.each(jobs)])
    for batch in _batches(standing, table, jobs, sizes):
        job, size, rows = batch.job, batch.size, batch.rows
        spread = np.minimum(size - 1, 1)
        time, held = batch.times(spread)
        sheet.scored[job] = True
        sheet.finish[job] = standing.policy.wait / HOUR + rows.least(rows.slowest(held, np.minimum))
        if table.has_upper_times:
            longer = batch.held_at_most(spread)
            sheet.finish_upper[job] = standing.policy.wait / HOUR + rows.least(rows.slowest(longer, np.minimum))
        paid = held * batch.menus.fraction[rows.offer]
        sheet.cost[job] = size * rows.least_mean(table.price[batch.kind] * paid + batch.menus.egress[rows.offer])
        sheet.energy[job] = size * rows.least_mean(table.power[batch.kind] * paid)
        gangs = np.flatnonzero(spread)
        sheet.locality[job[gangs]] = rows.least(time)[gangs] * [standing.traffic(j) for j in table.each(job[gangs])]
        _score_data(standing, table, batch, sheet)
        if (wishing := table.wish[job] > 0).any():
            sheet.affinity[job[wishing]] = batch.menus.least(
                table.missed, table.wish[job[wishing]], batch.menu[wishing]
            )
    finishes = np.maximum(sheet.finish_upper, sheet.finish), sheet.finish
    return np.array([sheet.scored, *finishes, sheet.cost, sheet.energy, sheet.locality, sheet.affinity])[:, jobs]


def _score_data(standing: Standing, table: Tables, batch: "_Batch", sheet: Sheet) -> None:
    names: dict[str, int] = {}
    reads = [
        (row, names.setdefault(name, len(names)))
        for row, job in enumerate(table.each(batch.job))
        for name in job.datasets
    ]
    if reads:
        (row, dataset), copies = np.array(reads).T, [standing.cluster.dataset(name) for name in names]

        def moved(dataset: int, kind: int) -> float:
            return copies[dataset].size / GIGABYTE * copies[dataset].least_distance(table.kinds[kind])

        np.add.at(
            sheet.locality,
            batch.job[row],
            batch.menus.least(partial(PairMemory().values, moved), dataset, batch.menu[row]),
        )


def missing(standing: Standing, table: Tables, placed: Flags, finish: Floats, finish_upper: Floats) -> Ints:
    """The jobs that add to `missed`. Each goes by its upper run time if that can be on time, else by its likely one."""
    deadline = table.deadline + TIME_TOLERANCE
    counted = table.pending & ~table.optional & (table.sla_weight > 0) & np.isfinite(deadline)
    doubtful = np.flatnonzero(counted & (~placed | (finish_upper > deadline)))
    deadline = deadline[doubtful]
    likely, upper = table.finishes.values(partial(_finishes, standing, table), doubtful).reshape(2, 2, -1)
    by_upper = upper[0] <= deadline
    soonest, latest = np.where(by_upper, upper, likely)
    started = np.where(by_upper, finish_upper[doubtful], finish[doubtful])
    late = np.where(placed[doubtful], started, standing.policy.wait / HOUR + latest) > deadline
    return doubtful[late & (soonest <= deadline)]


def _finishes(standing: Standing, table: Tables, jobs: Ints) -> Floats:
    """The soonest and the latest that each could finish if it started now: by the likely time, then by the upper."""
    sizes = [standing.shapes[job.name].sizes for job in table.each(jobs)]
    askers = np.repeat(jobs, list(map(len, sizes)))
    soonest, latest = np.full((2, len(table.jobs)), np.inf), np.zeros((2, len(table.jobs)))
    for batch in _batches(standing, table, askers, ints([size for each in sizes for size in each])):
        rows, boot = batch.rows, table.boot[batch.kind]
        for upper in range(1 + table.has_upper_times):
            held_by = batch.held_at_most if upper else batch.held
            held = held_by(np.zeros_like(batch.size))
            np.minimum.at(soonest[upper], batch.job, rows.least(rows.slowest(held + boot, np.minimum)))
            if table.slowed[batch.job].any():
                held = held_by((batch.size > 1) * standing.cluster.greatest_distance)
            np.maximum.at(latest[upper], batch.job, -rows.least(-rows.slowest(held + boot, np.maximum)))
    upper = int(table.has_upper_times)
    return np.array([soonest[0, jobs], latest[0, jobs], soonest[upper, jobs], latest[upper, jobs]])


class _Rows(NamedTuple):
    """For each of some askers, for each of its GPU types, for each role: a row for each offer."""

    offer: Ints  # [row]
    owner: Ints  # [row]; which of all the askers' types it is of
    asker: Ints  # [type]
    gpu_type: Ints  # [type]
    part: Floats  # [role]; of the gang's replicas
    role_start: Ints  # [role]; its first row
    type_start: Ints  # [type]; its first role
    asker_start: Ints  # [asker]; its first type

    def least(self, by_type: Floats) -> Floats:
        return np.minimum.reduceat(by_type, self.asker_start)

    def slowest(self, values: Floats, pick: np.ufunc) -> Floats:
        """By type, the greatest over the roles of the value that each picks."""
        return np.maximum.reduceat(pick.reduceat(values, self.role_start), self.type_start)

    def least_mean(self, values: Floats) -> Floats:
        """By asker, the mean over its replicas with each role at its least, on the best type."""
        return self.least(np.add.reduceat(np.minimum.reduceat(values, self.role_start) * self.part, self.type_start))


class _Menus:
    """A menu lists what is suitable for like jobs. An offer is a kind of node, with one cost of fetching on it."""

    def __init__(self, standing: Standing, table: Tables, examples: Sequence[tuple[Suitable, Job, int]]) -> None:
        types, roles, parts, lengths, role_counts, fetches = [], [], [], [], [], []
        kinds: list[int] = []
        known: dict[Hashable, set[tuple[float, float]]] = {}
        for suitable, job, size in examples:
            shape, fetching = standing.shapes[job.name], table.fetches[table.job_index[job.name]]
            for gpu_type, by_role in suitable.items():
                types.append(table.type_index[gpu_type])
                role_counts.append(len(by_role))
                for role, offered in zip(shape.roles, by_role, strict=True):
                    before = len(kinds)
                    for kind in offered if fetching else ():
                        if (key := (kind, job.datasets, job.image, size)) not in known:
                            known[key] = {standing.fetch(job, node.name, size) for node in kind.nodes}
                        fetches += [(len(kinds) + offset, *fetch) for offset, fetch in enumerate(known[key])]
                        kinds += [kind.index] * len(known[key])
                    if not fetching:
                        kinds += [kind.index for kind in offered]
                    roles.append(table.role_index[role])
                    parts.append(role.replicas / shape.size)
                    lengths.append(len(kinds) - before)
        self._menu_start = starts([len(suitable) for suitable, _, _ in examples])
        self._type_start, self._role_start = starts(role_counts), starts(lengths)
        self._types, self._parts = ints(types), np.array(parts)
        self.longest = int(np.diff(self._role_start[self._type_start[self._menu_start]]).max())
        self.kind = ints(kinds)
        self.fraction = table.fraction(np.repeat(roles, lengths), self.kind)
        self.fetch, self.egress = np.zeros((2, len(kinds)))
        for offer, hours, egress in fetches:
            self.fetch[offer], self.egress[offer] = hours, egress

    def rows(self, menu: Ints) -> _Rows:
        asker, listed = ragged(self._menu_start, menu)
        of_type, role = ragged(self._type_start, listed)
        of_role, offer = ragged(self._role_start, role)
        firsts = (np.flatnonzero(np.diff(owner, prepend=-1)) for owner in (of_role, of_type, asker))
        return _Rows(offer, of_type[of_role], asker, self._types[listed], self._parts[role], *firsts)

    def least(self, value: Callable[[Ints, Ints], Floats], item: Ints, menu: Ints) -> Floats:
        """For each item and its menu, the least mean of `value(item, kind)` over a gang's replicas."""
        count = len(self._menu_start)
        distinct, which = np.unique(item * count + menu, return_inverse=True)
        rows = self.rows(distinct % count)
        items = (distinct // count)[rows.asker][rows.owner]
        return rows.least_mean(value(items, self.kind[rows.offer]))[which]


class _Batch:
    """Jobs that have suitable nodes, each at some size."""

    def __init__(self, table: Tables, menus: _Menus, job: Ints, size: Ints, menu: Ints) -> None:
        self._table, self.menus, self.job, self.size, self.menu = table, menus, job, size, menu
        self.rows = menus.rows(menu)
        self.kind = menus.kind[self.rows.offer]

    def times(self, spread: Ints, *, upper: bool = False) -> tuple[Floats, Floats]:
        """T by type, and run + fetch by row."""
        table, rows = self._table, self.rows
        job, size = self.job[rows.asker], self.size[rows.asker]
        time = table.time(job, rows.gpu_type, size, spread[rows.asker], upper=upper)
        job, size = job[rows.owner], size[rows.owner]
        plain = time[rows.owner] / table.speed(job, self.kind)
        run = (table.capped_run if upper else table.run)(job, plain, size, self.kind)
        return time, run + self.menus.fetch[rows.offer]

    def held(self, spread: Ints) -> Floats:
        return self.times(spread)[1]

    def held_at_most(self, spread: Ints) -> Floats:
        """Run + fetch by row, by the upper run time."""
        return np.maximum(self.held(spread), self.times(spread, upper=True)[1])


def _batches(standing: Standing, table: Tables, jobs: Ints, sizes: Ints) -> Iterator[_Batch]:
    index: dict[Hashable, int] = {}
    examples: list[tuple[Suitable, Job, int]] = []
    chosen = []
    for job, size, fetching in zip(table.each(jobs), sizes.tolist(), table.fetches[jobs].tolist(), strict=True):
        suitable = standing.suitable(job, size)
        key = (id(suitable), job.datasets, job.image, size) if fetching else id(suitable)  # the standing pools them
        if suitable and key not in index:
            index[key] = len(examples)
            examples.append((suitable, job, size))
        chosen.append(index.get(key, -1))
    if examples:
        menus, menu = _Menus(standing, table, examples), ints(chosen)
        askers, step = np.flatnonzero(menu >= 0), max(1, _ROWS_AT_ONCE // menus.longest)
        for first in range(0, len(askers), step):
            some = askers[first : first + step]
            yield _Batch(table, menus, jobs[some], sizes[some], menu[some])
