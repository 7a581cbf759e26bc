"""The ways of dividing the nodes into domains that the Problem refers to."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from formulations.lowering.arrays import ints
from formulations.problem import DEVICE_LEVEL, NODE_LEVEL, NONE, Flags, Floats, Ints, starts
from formulations.rows import groups
from formulations.standing import Standing


class Levels:
    """Each level is made when it is first asked for. `rows[level][node]` is the node's domain, or NONE."""

    def __init__(self, standing: Standing) -> None:
        self._standing = standing
        self._topology = standing.instance.topology
        self.node_index = standing.cluster.index
        self.device_start = starts(ints(standing.cluster.columns.column("gpus")))
        self.rows = [np.arange(len(self.node_index))]
        self._known: dict[Hashable, int] = {"node": NODE_LEVEL, None: NONE}
        self._numbers: dict[int, Mapping[Any, int]] = {NODE_LEVEL: self.node_index}

    def of(self, key: str | None) -> int:
        """The level of a label key, of `node`, or of None, which binds nothing."""
        if key is not None and key not in self._known:
            row, numbers = self._standing.cluster.kept(("level", key), lambda: self._level(key))
            self._numbers[self._add(key, row)] = numbers
        return self._known[key]

    def _level(self, key: str) -> tuple[Ints, Mapping[Any, int]]:
        domains = self._standing.cluster.domains(key).values()
        numbers = {domain: number for number, domain in enumerate(filter(None, dict.fromkeys(domains)))}
        return ints(numbers[domain] if domain else NONE for domain in domains), numbers

    def of_rule(self, key: str) -> int:
        return DEVICE_LEVEL if key == "gpu" else self.of(key)

    def of_spread(self, spread: int) -> int:
        """The level in one domain of which nodes are at most that far apart."""
        return self.of(("node", *reversed(self._topology), None)[spread])

    def widest_spread(self, within: str | None) -> int:
        """The greatest distance that there can be between a gang's nodes."""
        if within == "node":
            return 0
        bounds = (spread for spread, key in enumerate(reversed(self._topology), 1) if key == within)
        return min(next(bounds, self._diameter), self._diameter)

    @cached_property
    def _diameter(self) -> int:
        rows = (self.rows[self.of(key)] for key in reversed(self._topology))
        return next((spread for spread, row in enumerate(rows, 1) if not row.any()), len(self._topology) + 1)

    def both(self, first: int, second: int) -> int:
        """Nodes share a domain of this level if they share one of each of the two."""
        if NODE_LEVEL in (first, second):
            return NODE_LEVEL
        if NONE in (first, second) or first == second:
            return max(first, second)
        if (key := (first, second)) not in self._known:
            inside = (self.rows[first] != NONE) & (self.rows[second] != NONE)
            self._add(key, self._numbered(inside, self.rows[first], self.rows[second]))
        return self._known[key]

    def narrowed(self, level: int, kept: Flags) -> int:
        """A new level, in which the nodes that are not kept are in no domain."""
        self.rows.append(self._numbered(kept & (self.rows[level] != NONE), self.rows[level]))
        return len(self.rows) - 1

    def marked(self, key: str, domains: Iterable[Hashable]) -> Floats:
        """1 for these domains of the key, as the standing names them, and 0 for its others."""
        numbers = self._numbers[self.of(key)]
        marks = np.zeros(len(numbers))
        marks[[numbers[domain] for domain in domains]] = 1
        return marks

    def distances(self, field: str, name: str) -> Ints:
        """From each node to the nearest copy of one of the "datasets" or "images"."""
        cluster, levels = self._standing.cluster, list(map(self.of, self._topology))
        home = cluster.home(field, name)
        key = "distances", field, name, home
        return cluster.kept(key, lambda: self._distances(levels, home, cluster.holders(field, name)))

    def _distances(self, levels: Iterable[int], home: tuple[str | None, ...], holders: Iterable[str]) -> Ints:
        cached = ints(map(self.node_index.__getitem__, holders))
        distance = np.full(len(self.node_index), len(self._topology) + 1)
        for depth, level in enumerate(levels, 1):
            stored = self._numbers.get(level, {}).get(home[:depth], NONE)
            held = np.zeros(len(distance) + 1, bool)
            held[self.rows[level][cached]] = held[stored] = True
            held[NONE] = False
            distance[held[self.rows[level]]] = len(self._topology) + 1 - depth
        distance[cached] = 0
        return distance

    def _add(self, key: Hashable, row: Ints) -> int:
        self._known[key] = len(self.rows)
        self.rows.append(row)
        return self._known[key]

    @staticmethod
    def _numbered(inside: Flags, *columns: Ints) -> Ints:
        row = np.full(len(inside), NONE)
        row[inside] = groups(*(column[inside] for column in columns))[1]
        return row
