"""A *way* is a form as one template would take it, so it has a run time. Here forms turn into arrays."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from formulations.lowering.arrays import flags, floats, ints, owner_starts
from formulations.lowering.forms import Action, Area, Form, Lot
from formulations.lowering.levels import Levels
from formulations.lowering.pending import is_plain, likenesses, pending_forms, plain_forms, possible_forms
from formulations.lowering.roster import Roster
from formulations.lowering.running import Holders
from formulations.lowering.times import start_times
from formulations.problem import NONE, Flags, Floats, Ints, ragged, spans, starts
from formulations.standing import Change, Kind, Standing
from instances.jobs import Job

_CHANGES = {
    Action.MOVE: Change.MOVE,
    Action.GROW: Change.RESIZE,
    Action.SHRINK: Change.RESIZE,
    Action.REPAIR: Change.REPAIR,
    Action.STAY: Change.STAY,
    Action.EVICT: Change.STAY,
}


class Lots(NamedTuple):
    """The lots of all ways. See `Lot`."""

    way: Ints
    role: Ints  # in `Ways.roles`
    rank: Ints
    replicas: Ints
    whole: Ints
    share: Ints
    node: Ints
    device: Ints
    level: Ints
    kinds: Ints  # in `Ways.kind_sets`
    area: Ints  # in `Ways.areas`

    @property
    def pinned(self) -> Flags:
        return self.node != NONE


def change_of(action: Action) -> Change:
    return _CHANGES.get(action, Change.START)


class Ways:
    """Those of one template are together, and its fallback is the first."""

    def __init__(self, standing: Standing, levels: Levels, roster: Roster) -> None:
        self._forms: list[Form] = []
        self.template, self._form = self._list(standing, levels, roster)
        self.start = owner_starts(self.template, len(roster.leaders))
        forms, form = self._forms, self._form
        self.gpu_types = list(standing.gpu_types)
        type_index = {name: index for index, name in enumerate(self.gpu_types)}
        self.action = ints(each.action for each in forms)[form]
        self.gpu_type = ints(type_index[each.gpu_type] for each in forms)[form]
        self.size = ints(each.size for each in forms)[form]
        self.exemplary = flags(each.exemplary for each in forms)[form]
        self.possible = flags(each.possible for each in forms)[form]
        self.screened = flags(each.screened for each in forms)[form]
        self.migration = floats(each.migration for each in forms)[form]
        self.drain = floats(each.drain for each in forms)[form]

        lots = [lot for each in forms for lot in each.lots]
        self.roles = list({lot.role: None for lot in lots})
        self.kind_sets: list[Sequence[Kind]] = list({id(lot.kinds): lot.kinds for lot in lots}.values())
        self.areas: list[Area] = list({(): None, **{lot.area: None for lot in lots}})
        way, listed = ragged(starts([len(each.lots) for each in forms]), form)
        self.lots = Lots(way, *(column[listed] for column in self._lot_columns(lots)))
        self.lot_start = owner_starts(way, len(form))

        self.time = self.time_upper = self._times(standing, roster, upper=False)  # one array, unless they differ
        if standing.has_upper_times:
            heeded = flags(each is not None or bool(standing.reserved) for each in roster.column("deadline"))
            if heeded.any():
                self.time_upper = np.where(heeded[self.template], self._times(standing, roster, upper=True), self.time)

    def does(self, *actions: Action) -> Flags:
        chosen = np.zeros(len(Action), bool)
        chosen[list(actions)] = True
        return chosen[self.action]

    def reaches(self, ways: Ints) -> tuple[Ints, Ints, Ints]:
        """For each reach of these ways: the way's position in `ways`, the level and the spread."""
        listed = ints(number for form in self._forms for reach in form.reaches for number in reach).reshape(-1, 2)
        owner, at = ragged(starts([len(form.reaches) for form in self._forms]), self._form[ways])
        return owner, listed[at, 0], listed[at, 1]

    def _times(self, standing: Standing, roster: Roster, *, upper: bool) -> Floats:
        forms, time = self._forms, np.zeros(len(self._form))
        own = flags(map({*standing.running, *standing.kept}.__contains__, roster.names))[self.template]
        holders = zip(self.template[own].tolist(), self._form[own].tolist(), strict=True)
        time[own] = [_time(standing, roster.leaders[template], forms[form], upper) for template, form in holders]
        timed = ~own & (self.action != Action.WAIT)
        spread = ints(each.reaches[-1].spread for each in forms)[self._form[timed]]
        time[timed] = start_times(
            standing, roster, self.template[timed], self.gpu_type[timed], self.size[timed], spread, upper=upper
        )
        return time

    def _list(self, standing: Standing, levels: Levels, roster: Roster) -> tuple[Ints, Ints]:
        """Each way's template and form."""
        holders, holding = Holders(standing, levels), {*standing.running, *standing.kept}
        shared: dict[Hashable, range] = {}
        runs = []
        for name, job, key in zip(roster.names, roster.leaders, likenesses(standing, roster), strict=True):
            if name in holding:
                added = self._add(_own_forms(standing, levels, holders, job, job.name in roster.evictable))
            elif key in shared:
                added = shared[key]
            else:
                forms = plain_forms if is_plain(standing, job) else pending_forms
                added = shared[key] = self._add(forms(standing, levels, job))
            runs.append(added)
        return spans(ints(run.start for run in runs), ints(map(len, runs)))

    def _add(self, forms: Iterable[Form]) -> range:
        first = len(self._forms)
        self._forms += forms
        return range(first, len(self._forms))

    def _lot_columns(self, lots: Sequence[Lot]) -> Ints:
        role = {role: number for number, role in enumerate(self.roles)}
        kinds = {id(kinds): number for number, kinds in enumerate(self.kind_sets)}
        area = {area: number for number, area in enumerate(self.areas)}
        rows = [(role[lot.role], *lot[1:-2], kinds[id(lot.kinds)], area[lot.area]) for lot in lots]
        return np.array(rows, np.int64).reshape(-1, len(Lots._fields) - 1).T


def _own_forms(standing: Standing, levels: Levels, holders: Holders, job: Job, evictable: bool) -> Iterable[Form]:
    if job.running:
        return holders.forms(job, evictable)
    return [holders.promise(job), *possible_forms(standing, levels, job)]


def _time(standing: Standing, job: Job, form: Form, upper: bool) -> float:
    if not form.lots or (job.running and job.name not in standing.flexible):
        return 0.0
    change = Change.LEAVE_DAMAGED if form.action is Action.STAY and job.damaged else change_of(form.action)
    return standing.time(job, change, form.gpu_type, form.size, form.reaches[-1].spread, upper=upper)
