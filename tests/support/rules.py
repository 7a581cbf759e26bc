"""A table of rules, each with a plan that keeps it and one that breaks it."""

import pytest

from formulations.checker import InvalidPlanError, evaluate
from tests.support.builders import decisions, instance, job, node, put

APP = {"app": "x"}
A, B = node("a", cpu=4), node("b", cpu=4)
RACKS = [node(name, cpu=4, labels={"rack": name[0]}) for name in ("a1", "a2", "b1")]
ONE = job("j", 1)
ON_A, ON_B = [put("j", ("a", 0))], [put("j", ("b", 0))]


class Rules(dict):
    def add(self, name, words, nodes, jobs, kept, broken, **sections):
        """`kept` and `broken` are decisions, or lists of placements. `words` are part of the fault."""
        assert name not in self
        plans = [decisions(*plan) if isinstance(plan, list) else plan for plan in (kept, broken)]
        self[name] = (nodes, jobs, sections, *plans, words)

    def assert_told_apart(self, name):
        nodes, jobs, sections, kept, broken, words = self[name]
        epoch = instance(nodes, jobs, **sections)
        assert evaluate(epoch, kept).score >= 0
        with pytest.raises(InvalidPlanError) as raised:
            evaluate(epoch, broken)
        assert words in str(raised.value)
        assert all(fault.place for fault in raised.value.faults)
