"""One pass in which each job takes the best place left: by rank, then the larger and the less flexible first."""

import numpy as np

from formulations.problem import DEVICE, Assignment, Problem
from solvers.search.continuity import resume
from solvers.search.layout import lay_out
from solvers.search.menu import Menu, Taste, make_menu
from solvers.search.walker import Walker


def greedy(problem: Problem, seed: int = 0, earlier: Assignment | None = None) -> Walker:
    """Starts from what is still valid of an earlier assignment, if there is one."""
    walker = Walker(problem, lay_out(problem), seed)
    if earlier is not None:
        resume(walker, earlier)
    fill(walker, make_menu(walker.state, first_taste(walker)))
    return walker


def first_taste(walker: Walker) -> Taste:
    if walker.problem.score.stranded.any():  # the score itself says what free room is worth
        return Taste()
    # Where every node will be needed, sparing some would only strand GPUs on the others.
    return Taste(1, 0, 0.1) if _crowded(walker) else Taste(1, 1, 0.02)


def fill(walker: Walker, menu: Menu) -> None:
    """Jobs that lack something come first. Then running ones may leave their place for a better one."""
    layout, option = walker.layout, walker.state.now.option
    content = (walker.problem.option_replicas[option] > 0) & (layout.grade[option] == 0)
    choices = np.diff(layout.templates.option_start)[layout.template]
    # GPU jobs of about one size keep their order, or those that want the most cores would all meet on the same nodes.
    size = layout.size if not len(walker.state.device_fill) else np.frexp(layout.size)[1]
    order = np.lexsort((choices, -size, layout.stake, content))
    unchanged = option == walker.problem.templates.fallback[walker.problem.template]
    walker.build(menu, order[(unchanged | (layout.grade[option] > 0))[order]])
    # A job may have waited for one that came after it, to be near it.
    if len(layout.tallies.kind):
        waiting = order[layout.grade[option[order]] > 0]
        walker.build(menu, waiting[np.isin(waiting, layout.kin.item)])


def _crowded(walker: Walker) -> bool:
    """Do the jobs that wait ask for more GPUs than are free?"""
    problem, state = walker.problem, walker.state
    waiting = problem.template[problem.option_replicas[state.now.option] == 0]
    lead = walker.layout.lead[problem.templates.option_start[waiting + 1] - 1]
    asked = np.append((problem.parts.whole + problem.parts.share / DEVICE) * problem.parts.replicas, 0.0)[lead]
    return bool(asked.sum() > 0.95 * (state.spare.sum() + state.loose.sum()))
