"""Jobs that a plan held back by choice, which need not be offered the same sorts of room again."""

import numpy as np

from formulations.problem import Ints
from instances.plan import Decisions
from optimizer.replay.scene import JobState, NodeState, Scene

_Rooms = frozenset[int]


class Holding:
    """Two nodes are the same room if they are of one sort, in one state, and both in use or both not."""

    def __init__(self, scene: Scene, sort: list[int]) -> None:
        self._scene, self._sort = scene, np.array(sort, np.int64)
        self._declined: dict[str, _Rooms] = {}
        self._offered: list[tuple[list[str], Ints]] = []
        self._room = self._sort

    def begin(self) -> None:
        scene = self._scene
        in_use = np.fromiter(map(bool, scene.residents), bool, len(self._sort))
        self._room, self._offered = (self._sort * len(NodeState) + scene.state) * 2 + in_use, []

    def undecided(self, names: list[str], seats: Ints) -> list[str]:
        """Those of some like jobs for which there is a room that they have not declined."""
        rooms, declined = frozenset(self._room[seats > 0].tolist()), self._declined
        names = [name for name in names if name not in declined or not rooms <= declined[name]]
        self._offered.append((names, seats))
        return names

    def note(self, decisions: Decisions) -> None:
        """A job that still waits has declined the nodes that had room for it and were given nothing."""
        scene, placed = self._scene, {placement.job for placement in decisions.placements}
        untouched = np.ones(len(self._sort), bool)
        untouched[[scene.node_index[each.node] for entry in decisions.placements for each in entry.replicas]] = False
        for names, seats in self._offered:
            rooms = frozenset(self._room[(seats > 0) & untouched].tolist())
            for name in names:
                if name in placed:
                    self._declined.pop(name, None)
                elif _is_steady(scene.pending[name], scene.now):
                    self._declined[name] = rooms | self._declined.get(name, rooms)


def _is_steady(state: JobState, now: float) -> bool:
    """Neither the time nor a node's labels change what a room is worth to it."""
    job = state.job
    due = job.deadline is not None and job.deadline > now
    return not (due or job.prefer or job.datasets or job.image or job.replicas > 1 or job.gpus < 1)
