"""Building an assignment one job at a time."""

import math

from formulations.compiled import entry, kernel
from solvers.search.insertion import insert
from solvers.search.journal import keep, lift, no_worse, take_back, valid
from solvers.search.layout import Lists
from solvers.search.ledger import excess
from solvers.search.menu import Menu
from solvers.search.moves import chain, fill_up, put_down
from solvers.search.state import State

_EVICTION_TRIES = 12
_MANY_NODES = 256
_DOMAINS_TRIED = 512


@entry
def construct(s: State, menu: Menu, order: Lists, sample: int) -> None:
    """Gives each job in turn the best place that is free, or else the one that evicts least."""
    s.heeds_rank = 1
    for at in range(len(order.item)):
        job = order.item[at]
        s.sample, s.domains_tried = sample, _DOMAINS_TRIED
        lift(s, job)
        s.move.lifted_count = 0
        if insert(s, menu, job) and valid(s) and no_worse(s):
            keep(s)
        else:
            take_back(s)
        if s.layout.grade[s.now.option[job]] and s.layout.may_evict[job]:
            _evict_for(s, menu, job)


@kernel
def _evict_for(s: State, menu: Menu, job: int) -> None:
    """Tries a few pushes, each from a seed of its own so that the best can be made again."""
    best_seed, found = 0, False
    s.sample, s.domains_tried = 2, 8
    for tier in range(len(s.best_tier_change)):
        s.best_tier_change[tier] = 0.0
    for _ in range(_EVICTION_TRIES):
        seed = s.random
        if _push_in(s, menu, job) and _beats(s):
            best_seed, found = seed, True
            for tier in range(len(s.best_tier_change)):
                s.best_tier_change[tier] = s.move.tier_change[tier]
        unwieldy = s.move.node_count > _MANY_NODES
        take_back(s)
        if unwieldy and found:
            break
    if found:
        s.random = best_seed
        if _push_in(s, menu, job) and no_worse(s):
            keep(s)
        else:
            take_back(s)


@kernel
def _push_in(s: State, menu: Menu, job: int) -> bool:
    done = chain(s, menu, job, 1, math.inf) and put_down(s, menu, 0.0) and fill_up(s, menu, 0)
    return done and valid(s) and excess(s, 1.0) <= excess(s, 0.0)


@kernel
def _beats(s: State) -> bool:
    for tier in range(len(s.best_tier_change)):
        if abs(s.move.tier_change[tier] - s.best_tier_change[tier]) > 1e-9:
            return s.move.tier_change[tier] < s.best_tier_change[tier]
    return False
