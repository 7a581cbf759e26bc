"""Which of a plan's evictions, moves and shrinks to carry out: only those after which a job does start."""

from collections.abc import Callable, Sequence

from dispatcher.acting.evicting import Evictor
from dispatcher.acting.recheck import Recheck
from dispatcher.acting.starts import MOVED, Leaver, Start
from dispatcher.epoch import Evicted
from instances.importers.kubernetes.objects import Objects, uid_of
from instances.plan import Reason


class Preemption:
    def __init__(
        self, recheck: Recheck, evictor: Evictor, snapshot: Callable[[], Objects], halted: Callable[[], bool]
    ) -> None:
        self._recheck, self._evictor, self._snapshot, self._halted = recheck, evictor, snapshot, halted
        self._gone: set[str] = set()  # jobs
        self._starts: list[Start] | None = None  # the held ones, as they were when the next two were worked out
        self._held: dict[str, Start] = {}
        self._blocked: set[str] = set()
        self.refusals: dict[str, Reason] = {}  # by job
        self.moved: list[Leaver] = []

    def carry_out(self) -> list[Evicted]:
        """The jobs of the highest priority get the budgets and the rate first."""
        recheck, evicted = self._recheck, list[Evicted]()
        for name in [start.name for start in recheck.held if not self.has_room(start)]:
            if self._halted():
                break
            self._catch_up()
            if name in self._held and name not in self._blocked and (leavers := self._leavers(self._held[name])):
                evicted += self._evict(leavers, self._held[name])
        return evicted

    def _evict(self, leavers: Sequence[Leaver], start: Start) -> list[Evicted]:
        gone, reason = self._evictor.evict([pod for leaver in leavers for pod in leaver.pods])
        self._recheck.evicted |= (uids := set(map(uid_of, gone)))
        left = [leaver for leaver in leavers if uids.issuperset(map(uid_of, leaver.pods))]
        self._gone.update(leaver.job.name for leaver in left)
        self.moved += (leaver for leaver in left if leaver.moves)
        if reason:
            self.refusals[start.name], self._starts = reason, None
        return [Evicted(pod, _cause(each, start)) for each in leavers for pod in each.pods if uid_of(pod) in uids]

    def has_room(self, start: Start) -> bool:
        """Is everyone who is in its way going?"""
        return (start.after & self._recheck.leavers.keys()) <= self._gone

    def _catch_up(self) -> None:
        """Blocked are those that wait for a node or were refused their victims, and whoever relies on them."""
        recheck = self._recheck
        recheck.refresh(self._snapshot())
        if self._starts is not recheck.held:
            self._starts, self._held = recheck.held, {start.name: start for start in recheck.held}
            stuck = [start for start in recheck.held if start.launches or start.name in self.refusals]
            ruled = any(rule.weight is None for each in recheck.held for rule in (*each.job.near, *each.job.spread))
            self._blocked = {*(start.name for start in stuck), *(recheck.refused_without(stuck) if ruled else ())}

    def _leavers(self, start: Start) -> list[Leaver]:
        """Those in its way, and those in the way of the ones that move. Nobody, if one of those has nowhere to go."""
        found: dict[str, Leaver] = {}
        names = sorted(start.after)
        for name in names:
            if name in found or name in self._gone or (leaver := self._recheck.leavers.get(name)) is None:
                continue
            found[name] = leaver
            if leaver.moves:
                if name + MOVED in self._blocked or name + MOVED not in self._held:
                    return []
                names += sorted(self._held[name + MOVED].after)
        return list(found.values())


def _cause(leaver: Leaver, start: Start) -> str:
    if start.name == leaver.job.name + MOVED:
        return "Evicted in order to move. Room is held for the pod that replaces it."
    what = "Moved" if leaver.moves else "Dropped from its job" if leaver.keeps else "Evicted"
    return f"{what} to make room for {start.name}, of priority {start.job.priority}."
