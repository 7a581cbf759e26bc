"""One solve of a what-if, in a form that can be sent to another process."""

import threading
from typing import NamedTuple

from instances.errors import InputError
from instances.instance import Instance
from instances.plan import Plan, SolverInfo
from optimizer.errors import LimitError

DEFAULT_WORK = 2.0


class Effort(NamedTuple):
    """With neither limit it is `DEFAULT_WORK`, so that results repeat unless a time limit is asked for."""

    solver: str = "auto"
    time_limit: float | None = None
    work_limit: float | None = None
    seed: int = 0


class Trial(NamedTuple):
    instance: Instance
    effort: Effort
    previous: Plan | None = None

    def key(self) -> object:
        """Equal for trials with the same result, also once `previous` has been saved and read back."""
        return self.instance.digest, self.effort, self.previous and self.previous.model_dump_json()


class Solved(NamedTuple):
    plan: Plan
    unmet: str | None = None
    impossible: bool = False  # it is proved that no plan meets the limits


def attempt(trial: Trial, stop: threading.Event | None = None) -> Solved:
    """Limits that can't be met are a result."""
    from optimizer.solving import solve
    from optimizer.whatif.twins import aligned

    solver, seconds, work, seed = trial.effort
    if seconds is not None and work is not None:
        raise InputError("give a time limit or a work limit, not both")
    work = DEFAULT_WORK if seconds is None and work is None else work
    try:
        plan = solve(
            trial.instance,
            solver=solver,
            time_limit=seconds or 0,
            work_limit=work,
            seed=seed,
            previous=trial.previous,
            stop=stop,
        )
        solved = Solved(plan)
    except LimitError as error:
        solved = Solved(error.plan, str(error), error.proved)
    if trial.previous:
        solved = solved._replace(plan=aligned(trial.instance, solved.plan, trial.previous))
    if work is None:
        return solved
    return solved._replace(plan=solved.plan.model_copy(update={"solver": SolverInfo(name=solver)}))  # no wall time
