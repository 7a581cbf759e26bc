"""Which of a plan's evictions, moves and shrinks to carry out: only those after which a job does start."""

from collections.abc import Callable, Sequence

from dispatcher.epoch import Evicted
from dispatcher.evicting import Evictor
from dispatcher.recheck import Recheck
from dispatcher.starts import MOVED, Leaver, Start, uid_of
from instances.plan import Reason


class Preemption:
    def __init__(self, recheck: Recheck, evictor: Evictor, halted: Callable[[], bool]) -> None:
        self._recheck, self._evictor, self._halted = recheck, evictor, halted
        self._held = {start.name: start for start in recheck.held}
        self._gone: set[str] = set()  # jobs
        self.refusals: dict[str, Reason] = {}  # by job
        self.moved: list[Leaver] = []

    def carry_out(self) -> list[Evicted]:
        """The jobs of the highest priority get the budgets and the rate first."""
        evicted: list[Evicted] = []
        if not self._recheck.leavers:
            return evicted
        stuck = [start for start in self._held.values() if start.launches]
        blocked = self._blocked(stuck)
        for start in self._held.values():
            if start.name in blocked or self._halted() or not (leavers := self._leavers(start, blocked)):
                continue
            gone, reason = self._evictor.evict([pod for leaver in leavers for pod in leaver.pods])
            uids = set(map(uid_of, gone))
            for leaver in leavers:
                evicted += (Evicted(pod, _cause(leaver, start)) for pod in leaver.pods if uid_of(pod) in uids)
                if uids.issuperset(map(uid_of, leaver.pods)):
                    self._gone.add(leaver.job.name)
                    self.moved += [leaver] * leaver.moves
            if reason:
                self.refusals[start.name] = reason
                stuck.append(start)
                blocked = self._blocked(stuck)
        return evicted

    def has_room(self, start: Start) -> bool:
        """Is everyone who is in its way going?"""
        return (start.after & self._recheck.leavers.keys()) <= self._gone

    def _blocked(self, stuck: Sequence[Start]) -> set[str]:
        """These, and whoever relies on them."""
        ruled = any(start.job.near or start.job.spread for start in self._held.values())
        return {*(start.name for start in stuck), *(self._recheck.refused_without(stuck) if ruled else ())}

    def _leavers(self, start: Start, blocked: set[str]) -> list[Leaver]:
        """Those in its way, and those in the way of the ones that move. Nobody, if one of those has nowhere to go."""
        found: dict[str, Leaver] = {}
        names = sorted(start.after)
        for name in names:
            if name in found or name in self._gone or (leaver := self._recheck.leavers.get(name)) is None:
                continue
            found[name] = leaver
            if leaver.moves:
                if name + MOVED in blocked or name + MOVED not in self._held:
                    return []
                names += sorted(self._held[name + MOVED].after)
        return list(found.values())


def _cause(leaver: Leaver, start: Start) -> str:
    if start.name == leaver.job.name + MOVED:
        return "Evicted in order to move. Room is held for the pod that replaces it."
    what = "Moved" if leaver.moves else "Dropped from its job" if leaver.keeps else "Evicted"
    return f"{what} to make room for {start.name}, of priority {start.job.priority}."
