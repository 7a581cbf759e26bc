"""The expected jobs become the probes by which what a node has left is judged."""

import math

import numpy as np

from formulations.lowering.arrays import ints
from formulations.lowering.hardware import Hardware
from formulations.lowering.room import MOST_UNITS, Room
from formulations.problem import DEVICE, NONE, Leftovers
from formulations.standing import Standing
from formulations.standing.outlook import FEEDING, SHARE_TOLERANCE, Prospect


def prospects(standing: Standing) -> list[Prospect]:
    return sorted({each for outlook in standing.outlooks.values() for each in outlook.chances})


def asked_by(expected: list[Prospect]) -> dict[str, list[int]]:
    """The amounts of each resource that any of them asks for."""
    columns = zip(FEEDING, zip(*(each.amounts for each in expected), strict=True), strict=False)
    return {name: list(amounts) for name, amounts in columns if any(amounts)}


def leftovers(standing: Standing, expected: list[Prospect], hardware: Hardware, room: Room) -> Leftovers:
    outlooks, types = list(standing.outlooks.values()), list(standing.outlooks)
    row = ints(types.index(k.node.gpu_type) if k.takes_work and k.node.gpus else NONE for k in hardware.kinds)
    demand, appetite = np.zeros((len(expected), len(room.room)), np.int64), np.zeros((len(types), len(room.room)))
    for name, amounts in asked_by(expected).items():
        column, unit = room.exact_columns[name]
        demand[:, column] = [min(amount // unit, MOST_UNITS) for amount in amounts]
        appetite[:, column] = [outlook.appetite[FEEDING.index(name)] * unit for outlook in outlooks]
    return Leftovers(
        row=row[hardware.kind],
        chance=np.array([[outlook.chances.get(each, 0.0) for each in expected] for outlook in outlooks]),
        appetite=appetite,
        demand=demand,
        whole=ints(int(each.gpus) for each in expected),
        share=ints(math.ceil((each.gpus - SHARE_TOLERANCE) * DEVICE) * (each.gpus < 1) for each in expected),
    )
