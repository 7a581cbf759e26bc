"""Keeps the scene's `expected` up to date with the jobs that arrive."""

import math
from collections.abc import Iterator
from itertools import takewhile

from optimizer.learn.forecast import Forecaster
from optimizer.replay.engine.gangs import Gangs

_REFRESH = 900.0  # seconds. Each new mix is a new instance, which is validated with all its nodes.


class Arrivals:
    def __init__(self, gangs: Gangs) -> None:
        self._gangs, self._forecaster = gangs, Forecaster()
        self._stated = bool(gangs.scene.instance.expected)
        self._seen, self._due, self._ever = 0, -math.inf, False

    def advise(self) -> None:
        scene, lives = self._gangs.scene, self._gangs.lives
        if self._stated:
            return
        newest = takewhile(lambda life: life.state.order >= self._seen, reversed(lives.values()))
        for life in reversed(list(newest)):
            self._forecaster.observe(life.given, life.state.arrived)
        self._seen = len(lives)
        if scene.now >= self._due and (mix := self._forecaster.expected(scene.now)) != scene.instance.expected:
            scene.instance = scene.instance.model_copy(update={"expected": mix})
            self._due, self._ever = scene.now + _REFRESH, True

    def notes(self) -> Iterator[str]:
        if self._stated:
            yield "nothing was forecast, since the instance states `expected`"
        else:
            yield from self._forecaster.notes(None if self._ever else self._gangs.scene.now)
