"""Changing no more than pays: starting from an earlier plan, going back to it among equals, and sparing victims."""

import numpy as np

from formulations.problem import NONE, Assignment, Ints, ragged, starts
from solvers.search.adoption import IF_NO_WORSE, IF_WITHIN_LIMITS
from solvers.search.layout import Lists
from solvers.search.walker import Walker, one_by_one, together


def resume(walker: Walker, earlier: Assignment) -> None:
    """Takes over as much as is still valid. In `earlier`, a job whose option is NONE has no wish."""
    if not walker.adopt(earlier, together(_differing(walker, earlier)), IF_WITHIN_LIMITS):
        _adopt_piecemeal(walker, earlier, IF_WITHIN_LIMITS)


def revert(walker: Walker, earlier: Assignment) -> None:
    """Undoes the differences from `earlier` that gain nothing."""
    if not walker.adopt(earlier, together(_differing(walker, earlier)), IF_NO_WORSE):
        _adopt_piecemeal(walker, earlier, IF_NO_WORSE)


def spare_victims(walker: Walker) -> None:
    """Lets running jobs stay as they are wherever that is no worse, the highest ranks first."""
    problem, layout = walker.problem, walker.layout
    stay = problem.templates.fallback[problem.template]
    disturbed = np.flatnonzero((walker.state.now.option != stay) & (problem.option_replicas[stay] > 0))
    if len(disturbed):
        order = disturbed[np.lexsort((-layout.size[disturbed], layout.stake[disturbed]))]
        walker.adopt(problem.fallback(), one_by_one(order), IF_NO_WORSE)


def _adopt_piecemeal(walker: Walker, earlier: Assignment, condition: int) -> None:
    walker.adopt(earlier, _entangled(walker, earlier), condition)
    for _ in range(2):
        jobs = _differing(walker, earlier)
        walker.adopt(earlier, one_by_one(jobs[np.argsort(walker.layout.stake[jobs], kind="stable")]), condition)


def _differing(walker: Walker, earlier: Assignment) -> Ints:
    now = walker.state.now
    differs = now.option != earlier.option
    differs[walker.layout.slot_job[(now.node != earlier.node) | (now.device != earlier.device)]] = True
    return np.flatnonzero(differs & (earlier.option != NONE))


def _entangled(walker: Walker, earlier: Assignment) -> Lists:
    """The differing jobs, in groups that have no node in common in either assignment."""
    jobs = _differing(walker, earlier)
    owner, slot = ragged(walker.problem.slot_start, jobs)
    owner, node = np.tile(owner, 2), np.concatenate((walker.state.now.node[slot], earlier.node[slot]))
    owner, node = owner[node != NONE], node[node != NONE]
    group = np.arange(len(jobs))
    while True:
        least_on_node, before = np.full(len(walker.state.first), len(jobs)), group.copy()
        np.minimum.at(least_on_node, node, group[owner])
        np.minimum.at(group, owner, least_on_node[node])
        np.minimum.at(group, before, group.copy())
        group = group[group]
        if np.array_equal(group, before):
            return Lists(starts(np.bincount(group)), jobs[np.argsort(group, kind="stable")])
