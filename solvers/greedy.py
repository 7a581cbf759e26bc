"""One pass in which each job takes the best place left: by rank, then the larger and the less flexible first."""

import numpy as np

from formulations.problem import Assignment, Problem
from solvers.search.continuity import resume
from solvers.search.layout import lay_out
from solvers.search.menu import Menu, Taste, make_menu
from solvers.search.walker import Walker


def greedy(problem: Problem, seed: int = 0, earlier: Assignment | None = None) -> Walker:
    """Starts from what is still valid of an earlier assignment, if there is one."""
    walker = Walker(problem, lay_out(problem), seed)
    if earlier is not None:
        resume(walker, earlier)
    fill(walker, make_menu(walker.state, Taste(tidiness=0.1)))
    return walker


def fill(walker: Walker, menu: Menu) -> None:
    """Jobs that lack something come first. Then running ones may leave their place for a better one."""
    layout, option = walker.layout, walker.state.now.option
    content = (walker.problem.option_replicas[option] > 0) & (layout.grade[option] == 0)
    choices = np.diff(layout.templates.option_start)[layout.template]
    order = np.lexsort((-layout.size, choices, -np.frexp(layout.size)[1], layout.stake, content))
    unchanged = option == walker.problem.templates.fallback[walker.problem.template]
    walker.build(menu, order[(unchanged | (layout.grade[option] > 0))[order]])
    # A job may have waited for one that came after it, to be near it.
    if len(layout.tallies.kind):
        waiting = order[layout.grade[option[order]] > 0]
        walker.build(menu, waiting[np.isin(waiting, layout.kin.item)])
