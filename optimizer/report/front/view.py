"""The data that `assets/view.js` shows."""

from typing import Any

import yaml

from formulations.standing import standing
from instances.collector import collector_paused
from instances.front import Front
from instances.instance import Instance
from instances.policy_files import policy_document
from optimizer.fronts.adoption import adopted, in_words
from optimizer.fronts.choosing import pick
from optimizer.report.figures import UNITS
from optimizer.report.front import facts
from optimizer.report.front.fates import fates
from optimizer.report.summary import outcome
from optimizer.report.verdict import unmet_limit


def view(instance: Instance, front: Front) -> dict[str, Any]:
    marks = facts.marks(front)
    with collector_paused():
        return {
            "headline": " ".join([facts.headline(front), *map(unmet_limit, front.plans[0].unmet_limits)]),
            "proof": facts.proof(front),
            "origin": facts.origin(front),
            "knee": pick(front, "knee"),
            "objectives": [
                _objective(front, *each) for each in zip(front.objectives, facts.columns(front), strict=True)
            ],
            "points": [
                _point(instance, front, index) | {"marks": marks.get(index, [])} for index in range(len(front.plans))
            ],
            **fates(instance, front.plans),
        }


def _objective(front: Front, name: str, values: list[float]) -> dict[str, Any]:
    shown = {"name": name, "unit": UNITS[name], "decimals": facts.decimals(values)}
    return shown | {"values": values, "best": pick(front, name)}


def _point(instance: Instance, front: Front, index: int) -> dict[str, Any]:
    policy = policy_document(adopted(instance.policy, front, index))
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return {
        "outcome": " ".join(outcome(standing(instance), front.plans[index])),
        "trade": in_words(instance.policy, front, index),
        "policy": yaml.dump(policy, Dumper=dumper, sort_keys=False).rstrip(),
    }
