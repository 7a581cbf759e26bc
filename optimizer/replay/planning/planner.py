"""Each epoch goes to the same lowering and solvers as in production, under a work limit."""

from instances.plan import Decisions
from instances.policy import Policy
from optimizer.errors import LimitError
from optimizer.replay.scene import Scene
from optimizer.solving import solve

WORK_LIMIT = 0.02


class Planner:
    name = "berth"

    def __init__(
        self, policy: Policy | None = None, solver: str = "auto", work_limit: float | None = None, seed: int = 0
    ) -> None:
        self._policy, self._solver, self._seed = policy, solver, seed
        self._work_limit = WORK_LIMIT if work_limit is None else work_limit

    def decide(self, scene: Scene) -> Decisions:
        epoch = scene.epoch()
        if self._policy is not None:
            epoch = epoch.model_copy(update={"policy": self._policy})
        try:
            return solve(epoch, solver=self._solver, work_limit=self._work_limit, seed=self._seed)
        except LimitError as error:
            return error.plan
