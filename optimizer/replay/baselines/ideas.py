"""The ideas: each is an order of jobs and a taste in nodes."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from optimizer.replay.baselines.needs import Floats, Mask, Request


class Offers(NamedTuple):
    """The nodes that have room for a replica."""

    down: Mask  # it would have to be launched
    fullness: Floats
    finish: Floats  # the time at which the job is expected to end there
    finish_upper: Floats
    cost: Floats  # expected, with restarts, and with the boot of a node that is down
    deadline: float


Taste = Callable[[Offers], Sequence[Floats | Mask]]  # keys, the first foremost; the least wins
Turn = Callable[[Request, float], tuple[float, ...]]  # at some time. It may only grow as time passes.


def deadline_of(request: Request) -> float:
    job = request.state.job
    return job.deadline if job.deadline is not None and job.sla_weight else math.inf


def _by_arrival(request: Request, now: float) -> tuple[float, ...]:
    return -request.state.job.priority, request.state.order


def _by_deadline(request: Request, now: float) -> tuple[float, ...]:
    """A deadline that is past saving counts as none, or one late job would make all those behind it late."""
    deadline = deadline_of(request)
    hopeless = now + request.shortest > deadline
    return -request.state.job.priority, math.inf if hopeless else deadline, request.state.order


def _emptiest(offers: Offers) -> Sequence[Floats | Mask]:
    return offers.down, offers.fullness, offers.cost


def _fullest(offers: Offers) -> Sequence[Floats | Mask]:
    return offers.down, -offers.fullness, offers.cost


def _on_time(offers: Offers) -> Sequence[Floats | Mask]:
    return np.maximum(offers.finish_upper - offers.deadline, 0), *_fullest(offers)


def _cheapest(offers: Offers) -> Sequence[Floats | Mask]:
    return offers.cost, offers.down, offers.finish, -offers.fullness


def _fastest(offers: Offers) -> Sequence[Floats | Mask]:
    return offers.finish, offers.down, offers.cost, -offers.fullness


class Idea(NamedTuple):
    turn: Turn
    taste: Taste
    reserves: bool = False


IDEAS = {
    "fifo-least-allocated": Idea(_by_arrival, _emptiest),
    "bin-packing": Idea(_by_arrival, _fullest),
    "easy-backfill": Idea(_by_arrival, _fullest, reserves=True),
    "earliest-deadline": Idea(_by_deadline, _on_time),
    "cheapest-first": Idea(_by_arrival, _cheapest),
    "fastest-first": Idea(_by_arrival, _fastest),
}
