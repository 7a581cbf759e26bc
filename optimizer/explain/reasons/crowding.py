"""The reason when there is no room: what is short, and who has it."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, NamedTuple

from instances.errors import quote
from instances.jobs import Job
from instances.plan import Reason
from optimizer.explain.reasons.backdrop import Backdrop
from optimizer.explain.reasons.codes import Code
from optimizer.explain.reasons.needs import Need, Part, anywhere
from optimizer.explain.reasons.never import nearest_words, replicas_of, together
from optimizer.explain.reasons.occupancy import Occupancy
from optimizer.explain.reasons.roster import NAMES_LISTED
from optimizer.explain.words import PHRASES_KEPT, counted, joined, names, number

_LACKING = {"gpus": "GPUs", "cpu": "cores", "memory": "memory"}


class _Shortage(NamedTuple):
    """What holds for a replica, however many of them its gang has."""

    node: int | None  # the nearest, if any suitable node is full
    words: str
    details: dict[str, Any]


class Crowding:
    def __init__(self, backdrop: Backdrop, now: Occupancy) -> None:
        self._backdrop, self._now, self._names = backdrop, now, now.layout.names
        self._shortages: dict[Hashable, _Shortage] = {}
        self._culprits: dict[tuple[int, bool], tuple[list[str], str]] = {}

    def reason(self, job: Job, need: Need) -> Reason:
        """For a need that does not fit."""
        details: dict[str, Any] = {"nodes": len(self._names)}
        node = None
        for part, most in zip(need.parts, need.room_for(self._now.room), strict=True):
            if most < part.replicas:
                node, words, shared = self._shortage(job, need, part)
                message = _room_words(need, part, most) + words
                details |= {"role": part.role.name, "replicas": part.replicas, "room_for": most, **shared}
                break
        else:
            message = f"No way was found to fit its roles in the free room{together(need)}."
        if (lost := self._node_lost(need, node)) is not None:
            won_by, words = self._jobs_on(lost, started=True)
            message += f" The room {'there' if lost == node else f'on {quote(self._names[lost])}'} went to {words}."
            details |= {"won_by": won_by, "won_on": self._names[lost]}
        elif node is not None and (held := self._jobs_on(node, started=False))[0]:
            message += f" It is held by {held[1]}."
            details["held_by"] = held[0]
        return Code.NO_ROOM.because(message, **details)

    def _shortage(self, job: Job, need: Need, part: Part) -> _Shortage:
        if (key := self._backdrop.choice(job, need, part)) not in self._shortages:
            count, node, words = key.count, None, ""
            details: dict[str, Any] = {"ruled_out": key.ruled_out, "suitable": count}
            room = self._now.room
            if part.allowed & ~(roomy := room.roomy(part.role)):
                full = key.suitable & (room.seats(part.role) == 0) if part.allowed & roomy else key.suitable
                node, short, lacking = room.nearest(part.role, full)
                details |= {"lacking": lacking, "nearest": {"node": self._names[node], "short": short}}
                words = _shortage_words(count, tuple(lacking.items()))
                words += f"; {nearest_words(self._names[node], short)}."
            self._shortages[key] = _Shortage(node, words, details)
        return self._shortages[key]

    def _node_lost(self, need: Need, nearest: int | None) -> int | None:
        """If it would fit but for the jobs that this plan starts: a node on which they took its seats."""
        now, before = self._now.room, self._now.before_starts.room
        if not need.fits(before):
            return None
        for part in need.parts if nearest is not None else ():
            if part.node_cap[nearest] and before.seats(part.role)[nearest] > now.seats(part.role)[nearest]:
                return nearest
        lost = anywhere([part.seats(before) - part.seats(now) for part in need.parts])
        return int(lost.argmax()) if lost.any() else None

    def _jobs_on(self, node: int, *, started: bool) -> tuple[list[str], str]:
        if (node, started) not in self._culprits:
            jobs = self._now.roster.names_on(node, self._now.started if started else self._now.jobs)
            self._culprits[node, started] = jobs[:NAMES_LISTED], names(jobs)
        return self._culprits[node, started]


def _room_words(need: Need, part: Part, most: int) -> str:
    if part.replicas > 1:
        return f"There is room for {number(most) if most else 'none'} of {replicas_of(part)}{together(need)}."
    return f"There is no room for {f'its role {quote(part.role.name)}' if part.role.name else 'it'}."


@lru_cache(PHRASES_KEPT)
def _shortage_words(suitable: int, lacking: tuple[tuple[str, int], ...]) -> str:
    lacks = (
        f"{count:,} lack{'s' if count == 1 else ''} {_LACKING.get(name) or quote(name)}" for name, count in lacking
    )
    return f" Of {counted(suitable, 'suitable node')}, {joined(lacks)}"
