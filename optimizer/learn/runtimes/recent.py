"""How long each group's latest jobs ran. A summary is a row of a few figures, all that a model keeps of the jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, repeat

import numpy as np

from optimizer.learn.runtimes.curves import LEVELS, Floats, Integers
from optimizer.learn.runtimes.kinds import GROUPINGS, KIND, USER, USER_AND_SIZE, Traits, coded, groups_of, kinds_among
from optimizer.learn.runtimes.records import Records

WINDOW = 64
COUNT, SEEN, LAST, LATELY = range(4)  # SEEN is the place in history of the last; LATELY, the median of the last few
CURVE = slice(4, None)
WIDTH = 4 + len(LEVELS)
_FEW = 5
DECIMALS = 7
_WITHIN_A_USER = (USER_AND_SIZE, KIND)  # so a new user has no such groups to look for
_WIDE = tuple(grouping for grouping in range(len(GROUPINGS)) if grouping not in _WITHIN_A_USER)


@dataclass(frozen=True)
class Recent:
    """`rows` has a summary for each group at its place, and at the end an empty one, after `seen` jobs in all."""

    places: Mapping[str, int]
    rows: Floats
    seen: int
    index: tuple[Mapping[Traits, int], Integers] | None = None

    @classmethod
    def of(cls, windows: Mapping[str, tuple[int, Sequence[float]]], seen: int) -> "Recent":
        return cls({}, np.zeros((1, WIDTH)), 0).updated(windows, seen)

    def updated(self, windows: Mapping[str, tuple[int, Sequence[float]]], seen: int) -> "Recent":
        """`windows` has, for the groups that changed, the place of the last job and the latest logs, oldest first."""
        places = dict(self.places)
        changed = [places.setdefault(group, len(places)) for group in windows]
        padded = np.full((len(windows), WINDOW), np.inf)
        for row, (_, logs) in zip(padded, windows.values(), strict=True):
            row[: len(logs)] = logs[::-1]
        rows = np.concatenate([self.rows, np.zeros((len(places) - len(self.places), WIDTH))])
        rows[changed] = _summaries(padded, np.array([last for last, _ in windows.values()], np.intp)).round(DECIMALS)
        return Recent(places, rows, seen)

    def places_of(self, kinds: Sequence[Traits]) -> Integers:
        """By kind and grouping."""
        if self.index is None:
            return self._by_name(kinds)
        known, table = self.index
        rows = np.fromiter(map(known.get, kinds, repeat(-1)), np.intp)
        places, new = table.take(rows, axis=0), rows < 0
        places[new] = self._by_name(list(compress(kinds, new.tolist())))
        return places

    def _by_name(self, kinds: Sequence[Traits]) -> Integers:
        def found(some: Sequence[Traits], groupings: Sequence[int]) -> Integers:
            named = np.fromiter(map(self.places.get, groups_of(some, groupings), repeat(-1)), np.intp)
            return named.reshape(len(groupings), -1)

        distinct, each = coded(kinds)
        places = np.full((len(GROUPINGS), len(distinct)), -1)
        places[_WIDE, :] = found(distinct, _WIDE)
        acquainted = places[USER] >= 0
        places[np.ix_(_WITHIN_A_USER, acquainted)] = found([*compress(distinct, acquainted.tolist())], _WITHIN_A_USER)
        return places.T[each]

    def indexed(self) -> "Recent":
        """The same, but it finds all the groups of a kind that it has seen at one look. For one that won't change."""
        kinds = kinds_among(self.places)
        rows: dict[Traits, int] = {kind: row for row, kind in enumerate(kinds)}
        return replace(self, index=(rows, self._by_name(kinds))) if kinds else self


def latest_windows(records: Records) -> dict[str, tuple[int, Sequence[float]]]:
    windows: dict[str, tuple[int, Sequence[float]]] = {}
    for column in records.group.T:
        members = by_group(records, column)
        ends = np.flatnonzero(np.diff(column[members], append=-1)) + 1
        logs = records.logs[members].tolist()
        for start, end in zip([0, *ends.tolist()], ends.tolist(), strict=False):
            last = int(members[end - 1])
            windows[records.groups[column[last]]] = last, logs[max(start, end - WINDOW) : end]
    return windows


def summaries_as_of(records: Records, jobs: Integers, known: Integers) -> Floats:
    """For each of `jobs`, grouping and figure: what `Recent` held when only the first `known` jobs had ended."""
    size = len(records.jobs)
    summaries = np.zeros((len(jobs), len(GROUPINGS), WIDTH))
    for grouping, column in enumerate(records.group.T):
        members = by_group(records, column)
        keys = column[members] * size + members
        start, end = (np.searchsorted(keys, column[jobs] * size + before) for before in (0, known))
        some = np.flatnonzero(end > start)
        ends, first, each = np.unique(end[some], return_index=True, return_inverse=True)
        back = ends[:, None] - 1 - np.arange(WINDOW)
        windows = np.where(back >= start[some[first], None], records.logs[members][np.maximum(back, 0)], np.inf)
        summaries[some, grouping] = _summaries(windows, members[ends - 1])[each]
    return summaries


def by_group(records: Records, column: Integers) -> Integers:
    """The jobs that ran to their end, by group and then in order of ending."""
    whole = np.flatnonzero(~records.cut_short)
    return whole[np.argsort(column[whole], kind="stable")]


def _summaries(windows: Floats, last: Integers) -> Floats:
    """A window has its newest first, and is padded with infinity."""
    count = np.isfinite(windows).sum(axis=1)
    lately = _quantiles(windows[:, :_FEW], np.minimum(count, _FEW), np.array([0.5]))
    return np.column_stack([count, last, windows[:, 0], lately, _quantiles(windows, count, LEVELS)])


def _quantiles(windows: Floats, count: Integers, levels: Floats) -> Floats:
    return quantiles_of_runs(np.sort(windows).ravel(), windows.shape[1] * np.arange(len(windows)), count, levels)


def quantiles_of_runs(ordered: Floats, starts: Integers, counts: Integers, levels: Floats) -> Floats:
    """Of each sorted part of `ordered`.

    The next of n runs falls below the k-th shortest with chance k / (n + 1), whatever their distribution.
    """
    top = counts[:, None] - 1
    place = np.clip(levels * (top + 2) - 1, 0, top)
    below = place.astype(np.intp)
    low, high = (ordered[starts[:, None] + at] for at in (below, np.minimum(below + 1, top)))
    return low + (high - low) * (place - below)
