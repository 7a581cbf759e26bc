"""Query parameters. An unknown one is an error, so that a misspelt limit is not ignored."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from api.limits import MAX_SEED, MAX_THREADS
from instances.policy import OBJECTIVES
from solvers.names import DEVICES, FRONT_SOLVERS, SOLVERS

DIGEST = r"^sha256:[0-9a-f]{64}$"
ID = r"^[0-9A-Za-z_-]{1,64}$"
LINE = r"^[^\x00-\x1f\x7f]*$"
IN_WORDS = {
    DIGEST: "a digest: sha256: and 64 hexadecimal digits",
    ID: "an id, as the service gives them",
    LINE: "one line, with no control characters",
}
MAX_LABEL = 200

Label = Annotated[str, Field(max_length=MAX_LABEL, pattern=LINE, description="A line to know it by in lists.")]
Stored = Annotated[
    str | None, Field(pattern=DIGEST, description="The digest of a stored instance, in place of the body's.")
]
Learned = Annotated[
    bool, Field(description="Predict the run times of jobs that state none, by the model of `berth serve --learned`.")
]
_OF_THE_SERVICE = {"label", "keep", "policy", "instance", "epoch", "learned"}


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Query(Strict):
    time_limit: float
    work_limit: float | None = Field(default=None, ge=0, description="In place of time_limit: the answer then repeats.")
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    policy: str | None = Field(
        default=None,
        description="A named policy to lay over the instance's own: NAME, NAME@VERSION, or active.",
        examples=["active"],
    )
    instance: Stored = None
    learned: Learned = False

    def options(self, most: float) -> dict[str, Any]:
        """The solver's own arguments. The guard refuses a time limit over `most`, but the default may be over it."""
        return self.model_dump(exclude=_OF_THE_SERVICE) | {"time_limit": min(self.time_limit, most)}


class _PlanningQuery(_Query):
    threads: int | None = Field(default=None, ge=1, le=MAX_THREADS, description="Default: all the cores allowed.")
    label: Label = ""


class _Keeping(Strict):
    keep: bool = Field(default=True, description="False leaves nothing in the store.")


class SolveRunQuery(_PlanningQuery):
    solver: str = Field(default="auto", description=f"One of {', '.join(SOLVERS)}, or milp:NAME for a PuLP back end.")
    time_limit: float = Field(default=5.0, ge=0, description="Seconds, from having the body to having the plan.")
    gap: float | None = Field(default=None, ge=0, description="Stop this close to the score's bound: 0.01 is 1%.")


class ParetoRunQuery(_PlanningQuery):
    objectives: list[str] = Field(
        description=f"Two to six of {', '.join(OBJECTIVES)}; with commas between, or one to a parameter.",
        examples=[["cost", "completion"]],
    )
    solver: str = Field(default="auto", description=f"One of {', '.join(FRONT_SOLVERS)}.")
    device: str = Field(default="auto", description=f"Where evolution runs: one of {', '.join(DEVICES)}.")
    time_limit: float = Field(default=10.0, ge=0, description="Seconds, from having the body to having the front.")
    max_plans: int | None = Field(default=None, ge=1, description="Thin the front evenly to this many.")

    def options(self, most: float) -> dict[str, Any]:
        return super().options(most) | {"objectives": ",".join(self.objectives)}


class SolveQuery(SolveRunQuery, _Keeping):
    pass


class ParetoQuery(ParetoRunQuery, _Keeping):
    pass


class ExplainQuery(_Query):
    job: str | None = Field(default=None, description="The job's name, unless the body gives it.")
    time_limit: float = Field(default=10.0, ge=0, description="Seconds, for all the solves together.")


class WhatIfQuery(_Query):
    epoch: str | None = Field(default=None, pattern=ID, description="The id of an epoch, whose instance is the base.")
    time_limit: float = Field(default=10.0, ge=0, description="Seconds, which the base and the scenarios share evenly.")
    work_limit: float | None = Field(default=None, ge=0, description="In place of time_limit, and shared likewise.")
    label: Label = ""


class CheckQuery(Strict):
    instance: Stored = None
    learned: Learned = False


class PageQuery(Strict):
    limit: int = Field(default=50, ge=1, le=1000, description="The most entries to list.")
    before: str | None = Field(default=None, pattern=ID, description="The `next` of the page before.")
