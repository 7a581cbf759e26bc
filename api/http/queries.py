"""Query parameters. An unknown one is an error, so that a misspelt limit is not ignored."""

from pydantic import BaseModel, ConfigDict, Field

from api.limits import MAX_SEED, MAX_THREADS
from instances.policy import OBJECTIVES
from optimizer.solving import SOLVERS
from solvers.fronts.catalogue import DEVICES, NAMES


class _Query(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    work_limit: float | None = Field(default=None, ge=0, description="In place of time_limit: the answer then repeats.")
    seed: int = Field(default=0, ge=0, le=MAX_SEED)


class _ThreadedQuery(_Query):
    threads: int | None = Field(default=None, ge=1, le=MAX_THREADS, description="Default: all the cores allowed.")


class SolveQuery(_ThreadedQuery):
    solver: str = Field(default="auto", description=f"One of {', '.join(SOLVERS)}, or milp:NAME for a PuLP back end.")
    time_limit: float = Field(default=5.0, ge=0, description="Seconds, from having the body to having the plan.")
    gap: float | None = Field(default=None, ge=0, description="Stop this close to the score's bound: 0.01 is 1%.")


class ParetoQuery(_ThreadedQuery):
    objectives: list[str] = Field(
        description=f"Two to six of {', '.join(OBJECTIVES)}; with commas between, or one to a parameter."
    )
    solver: str = Field(default="auto", description=f"One of {', '.join(NAMES)}.")
    device: str = Field(default="auto", description=f"Where evolution runs: one of {', '.join(DEVICES)}.")
    time_limit: float = Field(default=10.0, ge=0, description="Seconds, from having the body to having the front.")
    max_plans: int | None = Field(default=None, ge=1, description="Thin the front evenly to this many.")


class ExplainQuery(_Query):
    job: str | None = Field(default=None, description="The job's name, unless the body gives it.")
    time_limit: float = Field(default=10.0, ge=0, description="Seconds, for all the solves together.")
