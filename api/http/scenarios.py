"""Scenarios as a request has them: few, of modest size, and naming no file."""

import math
from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from instances.errors import Flaw, InputError
from instances.instance import Instance
from instances.scenarios import Change, Scenario, to_scenarios
from instances.scenarios.changes import PolicyChange

MAX_SCENARIOS = 8
MAX_CHANGES = 20  # in each
MAX_ADDED = 100_000  # nodes and jobs, by all the scenarios together

Phrase = Annotated[str, Field(description="Changes in words, with semicolons between.", examples=["demand x2"])]


# These three are for OpenAPI, whose schemas have a `Change` and a `PolicyChange` of other kinds.
class WrittenPolicy(PolicyChange):
    """Fields of a policy, laid over those of the preset in `use`, and both over the instance's."""


class WrittenChange(Change):
    """Exactly one of these."""

    policy: WrittenPolicy | None = None


class WrittenScenario(BaseModel):
    """Changes, made in order. None may name a file."""

    name: str | None = Field(default=None, description="Default: its changes, in words.")
    changes: Phrase | Annotated[list[Phrase | WrittenChange], Field(min_length=1, max_length=MAX_CHANGES)]


Scenarios = Annotated[
    tuple[Annotated[Scenario, BeforeValidator(lambda each: each, Phrase | WrittenScenario)], ...],
    Field(min_length=1, max_length=MAX_SCENARIOS),
]


class StoredWhatIfRequest(BaseModel):
    """For the instance that the query names, by `instance` or `epoch`."""

    model_config = ConfigDict(extra="forbid")

    scenarios: Scenarios


def read_scenarios(listed: object) -> tuple[Scenario, ...]:
    if not isinstance(listed, list) or not 1 <= len(listed) <= MAX_SCENARIOS:
        raise InputError([Flaw.at(("scenarios",), f"must be a list of 1 to {MAX_SCENARIOS} scenarios")])
    scenarios = tuple(to_scenarios({"scenarios": listed}, folder=None))  # with no folder, no file is opened
    for index, scenario in enumerate(scenarios):
        if len(scenario.changes) > MAX_CHANGES:
            raise InputError([Flaw.at(("scenarios", index, "changes"), f"must have at most {MAX_CHANGES} changes")])
    return scenarios


def require_modest(base: Instance, scenarios: Sequence[Scenario]) -> None:
    """Before anything is built: a few words can ask for more than a worker should hold."""
    if sum(_most_added(base, scenario) for scenario in scenarios) > MAX_ADDED:
        cause = f"may add more than {MAX_ADDED:,} nodes and jobs in all, which is this service's limit"
        raise InputError([Flaw.at(("scenarios",), cause)])


def _most_added(base: Instance, scenario: Scenario) -> float:
    nodes = sum(change.add.count or 1 for change in scenario.changes if change.add)
    growth = math.prod(max(change.demand.factor, 1) for change in scenario.changes if change.demand)
    return nodes + len(base.jobs) * (growth - 1)
