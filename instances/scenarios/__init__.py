"""Named changes to an instance: `apply(instance, parse_scenario("add 8 big; lose zone=b"))`."""

from instances.scenarios.applying import apply
from instances.scenarios.changes import Change, Scenario
from instances.scenarios.reading import holds_scenarios, load_scenarios, parse_scenario, to_scenario, to_scenarios

__all__ = [
    "Change",
    "Scenario",
    "apply",
    "holds_scenarios",
    "load_scenarios",
    "parse_scenario",
    "to_scenario",
    "to_scenarios",
]
