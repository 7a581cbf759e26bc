"""The measures: what nodes in use cost, and each objective's costs gathered from all the primitives."""

from collections.abc import Collection, Mapping
from functools import lru_cache

import numpy as np

from formulations.lowering.hardware import Hardware
from formulations.problem import Costs, Floats
from formulations.standing.times import HOUR
from instances.policy import OBJECTIVES, Policy

ByMeasure = Mapping[str, Floats]

# Lowered only if weighted, limited or traded.
_ON_REQUEST = ("energy", "balance", "interference", "unfairness", "stranding")
COUNTED_LIMITS = ("evictions", "moves")  # Doing nothing meets them, so they are sums with a hard cap.


def wanted(policy: Policy, requested: Collection[str]) -> tuple[str, ...]:
    """The objectives to lower."""
    asked = {*requested, *policy.limits, *(name for name, weight in policy.weights if weight)}
    return tuple(name for name in OBJECTIVES if name not in _ON_REQUEST or name in asked)


def _node_costs(policy: Policy, hardware: Hardware) -> dict[str, ByMeasure]:
    """The `node`, `device` and `fill` costs."""
    kind = hardware.kind
    gpus = hardware.gpus[kind].astype(float)
    hourly = {"cost": hardware.price, "energy": hardware.kilowatts}
    idle = {name: rate[kind] * hardware.pays_idle * (policy.idle / HOUR) for name, rate in hourly.items()}
    taken_up = {
        name: 0.0 - np.divide(cost, gpus, out=np.zeros_like(gpus), where=gpus > 0) for name, cost in idle.items()
    }
    return {
        "node": {**idle, "fragmentation": gpus, "spend": hardware.price[kind]},
        "device": {"fragmentation": np.ones_like(gpus)},
        "fill": {**taken_up, "fragmentation": np.full_like(gpus, -2)},
    }


def gathered(
    policy: Policy,
    names: Collection[str],
    hardware: Hardware,
    costs: Mapping[str, ByMeasure],
    lengths: Mapping[str, int],
) -> dict[str, Costs]:
    """`costs` and `lengths` are by field of `Costs`, for all but those of nodes."""
    costs = {**costs, **_node_costs(policy, hardware)}
    zeros = {field: _zeros(lengths.get(field, len(hardware.kind))) for field in Costs._fields[1:]}
    return {
        name: Costs(0.0, *(costs[field].get(name, zero) for field, zero in zeros.items())) for name in (*names, "spend")
    }


@lru_cache(maxsize=1024)
def _zeros(length: int) -> Floats:
    return np.broadcast_to(0.0, length)


def added(first: ByMeasure, second: ByMeasure) -> dict[str, Floats]:
    return {**first, **{name: first[name] + cost if name in first else cost for name, cost in second.items()}}
