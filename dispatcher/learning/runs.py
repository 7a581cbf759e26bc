"""Puts bound pods together into runs, each of one pod or one gang, and judges each run when its last pod is over."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from instances.importers.kubernetes.gangs.census import created
from instances.importers.kubernetes.gangs.conventions import leads, rank_key
from instances.importers.kubernetes.objects import Object
from instances.importers.kubernetes.work.endings import Ending, started
from instances.importers.kubernetes.work.kinds import kind_of
from instances.importers.kubernetes.work.sizes import Host
from optimizer.learn.history import Finished

Outcome = Literal["learned", "incomplete", "unreadable"]
_SHORTEST = 1.0  # a pod's times are in whole seconds


class Facts(NamedTuple):
    """Read while the pod is bound: its node, its claims and its PodGroup may be gone by the time that it ends."""

    gpus: float
    queue: str | None
    host: Host
    least: int  # pods that make its gang whole


@dataclass
class Life:
    pod: Object
    facts: Facts | None = None
    ending: Ending | None = None

    @property
    def began(self) -> float:
        return started(self.pod) or created(self.pod)

    @property
    def ended(self) -> float:
        return self.ending.at if self.ending else math.inf

    @property
    def is_whole(self) -> bool:
        return self.ending is not None and self.ending.whole


class Run(NamedTuple):
    uids: tuple[str, ...]
    outcome: Outcome
    finished: Finished | None = None


def runs_among(lives: Sequence[Life]) -> Iterator[list[Life]]:
    """Those that are over. A gang's name may be used again, so only pods that overlap in time are one run."""
    run, until = list[Life](), -math.inf
    for life in sorted(lives, key=lambda life: life.began):
        if run and life.began > until:
            yield run
            run = []
        run.append(life)
        until = max(until, life.ended)
    if run and until < math.inf:
        yield run


def judged(run: Sequence[Life]) -> Run:
    uids = tuple(life.pod["metadata"]["uid"] for life in run)
    if not _succeeded(run):
        return Run(uids, "incomplete")
    first_exit = min(life.ended for life in run)
    together = sorted((life for life in run if life.began <= first_exit), key=lambda life: rank_key(life.pod))
    if not 0 < len(facts := [life.facts for life in together if life.facts]) == len(together):
        return Run(uids, "unreadable")
    if len(run) < facts[0].least:
        return Run(uids, "incomplete")
    ended = max(life.ended for life in run if life.is_whole)
    host = max(facts, key=lambda each: each.gpus).host
    finished = Finished(
        **kind_of([life.pod for life in together]),
        queue=facts[0].queue,
        replicas=len(facts),
        gpus=sum(each.gpus for each in facts) / len(facts),
        gpu_type=host.gpu_type,
        seconds=max(ended - min(life.began for life in run), _SHORTEST),
        ended=ended,
        speed=host.speed,
    )
    return Run(uids, "learned", finished)


def _succeeded(run: Sequence[Life]) -> bool:
    """Once a launcher or a master has succeeded, its operator may delete the workers."""
    done = max((life.ended for life in run if life.is_whole and leads(life.pod)), default=math.inf)
    return all(life.is_whole or life.ended >= done for life in run)
