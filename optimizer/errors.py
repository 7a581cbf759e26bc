"""Kept apart from the solvers, so that catching one loads no compiler."""

from instances.plan import Plan


class LimitError(Exception):
    """No plan was found that meets `policy.limits`. `plan` is the nearest one; `proved` if none can."""

    def __init__(self, message: str, plan: Plan, proved: bool = False) -> None:
        super().__init__(message, plan)
        self.plan = plan
        self.proved = proved

    def __str__(self) -> str:
        return str(self.args[0])
