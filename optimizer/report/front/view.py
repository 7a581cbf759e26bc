"""The data that `assets/view.js` shows."""

from typing import Any

import yaml

from formulations.standing import standing
from instances.collector import collector_paused
from instances.front import Front
from instances.instance import Instance
from instances.plan import Plan
from instances.policy_files import policy_document
from optimizer.fronts.adoption import adopted, in_words
from optimizer.fronts.choosing import pick
from optimizer.report.figures import UNITS
from optimizer.report.front import facts
from optimizer.report.front.fates import fates
from optimizer.report.summary import outcome
from optimizer.report.verdict import unmet_limit


def view(instance: Instance, front: Front) -> dict[str, Any]:
    """All of it at once, for a page that can ask for nothing more."""
    with collector_paused():
        whole = overview(front)
        for index, point in enumerate(whole["points"]):
            point |= _point(instance, front, index, front.plans[index])
        return whole | fates(instance, front.plans)


def overview(front: Front) -> dict[str, Any]:
    """What the charts need. It takes only the figures of the plans."""
    marks, columns = facts.marks(front), zip(front.objectives, facts.columns(front), strict=True)
    return {
        "headline": " ".join([facts.headline(front), *map(unmet_limit, front.plans[0].unmet_limits)]),
        "proof": facts.proof(front),
        "origin": facts.origin(front),
        "knee": pick(front, "knee"),
        "objectives": [_objective(front, *each) for each in columns],
        "points": [{"marks": marks.get(index, [])} for index in range(len(front.plans))],
    }


def detail(instance: Instance, front: Front, index: int, plan: Plan) -> dict[str, Any]:
    """What `overview` leaves out of one point, whose whole plan is `plan`."""
    document = policy_document(adopted(instance.policy_in_force, front, index))
    return _point(instance, front, index, plan) | {"document": document, "fates": fates(instance, [plan])}


def _objective(front: Front, name: str, values: list[float]) -> dict[str, Any]:
    shown = {"name": name, "unit": UNITS[name], "decimals": facts.decimals(values)}
    return shown | {"values": values, "best": pick(front, name)}


def _point(instance: Instance, front: Front, index: int, plan: Plan) -> dict[str, Any]:
    policy = policy_document(adopted(instance.policy_in_force, front, index))
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return {
        "outcome": " ".join(outcome(standing(instance), plan)),
        "trade": in_words(instance.policy_in_force, front, index),
        "policy": yaml.dump(policy, Dumper=dumper, sort_keys=False).rstrip(),
    }
