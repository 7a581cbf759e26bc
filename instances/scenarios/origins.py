"""Where a scenario was written, so that a change that can't be made is told by its file and line.

It is kept beside the scenario's fields, so it is never written out, and never makes two scenarios differ.
"""

from collections.abc import Iterable
from dataclasses import replace

from instances.decoding import Join
from instances.documents import located_in
from instances.errors import Flaw, InputError, Steps, from_source
from instances.scenarios.changes import Scenario


def with_path(scenario: Scenario, path: Steps) -> Scenario:
    vars(scenario)["_path"] = path
    return scenario


def note_file(scenarios: Iterable[Scenario], source: str, data: bytes, join: Join) -> None:
    for scenario in scenarios:
        vars(scenario)["_file"] = source, data, join


def refusal(scenario: Scenario, index: int, flaws: Iterable[Flaw]) -> InputError:
    """Of the change at `index`."""
    if "_file" not in vars(scenario):
        return InputError(flaws)
    source, data, join = vars(scenario)["_file"]
    path = (*vars(scenario)["_path"], "changes", index, scenario.changes[index].verb)
    try:
        with from_source(source), located_in(data, join):
            raise InputError(replace(flaw, path=path) for flaw in flaws)
    except InputError as error:
        return error
