"""The plans of one instance have most of their replicas and placements in common. Each is made once."""

import threading
from itertools import chain, count, filterfalse

from instances.bulk import constructed
from instances.plan import Placement, Replica

ReplicaRow = tuple[str, tuple[int, ...], str | None]  # node, devices, role
PlacementRow = tuple[str, tuple[int, ...], tuple[str, ...]]  # job, the replicas' numbers, after


class Stock:
    def __init__(self) -> None:
        self._numbers: dict[ReplicaRow, int] = {}
        self._replicas: list[Replica] = []
        self._placements: dict[PlacementRow, Placement] = {}
        self._numbering = threading.Lock()

    def numbers(self, rows: list[ReplicaRow]) -> list[int]:
        with self._numbering:
            if new := dict.fromkeys(filterfalse(self._numbers.__contains__, rows)):
                self._numbers.update(zip(new, count(len(self._replicas))))
                self._replicas += constructed(Replica, ("node", "gpus", "role"), list(chain.from_iterable(new)))
        return list(map(self._numbers.__getitem__, rows))

    def placements(self, rows: list[PlacementRow]) -> list[Placement]:
        if new := list(filterfalse(self._placements.__contains__, rows)):
            values, replica = list(chain.from_iterable(new)), self._replicas.__getitem__
            values[1::3] = [tuple(map(replica, numbers)) for _, numbers, _ in new]
            made = constructed(Placement, ("job", "replicas", "after"), values)
            self._placements.update(zip(new, made, strict=True))
            if len(new) == len(rows):
                return made
        return list(map(self._placements.__getitem__, rows))
