"""Stranded GPUs: those that are free, less what the probes can use. Only upper limits on that are stated."""

from collections.abc import Sequence

import numpy as np

from formulations.linear.algebra import Linear
from formulations.linear.builder import Builder
from formulations.linear.devices import Devices
from formulations.linear.placements import Placements
from formulations.problem import DEVICE, NONE, Flags, Floats, ragged
from formulations.rows import groups

_NOISE = 1e-11


def stranded(builder: Builder, placements: Placements, devices: Devices) -> Linear:
    """One expression, for all the nodes."""
    problem, leftovers = placements.problem, placements.problem.leftovers
    if not len(leftovers.row):
        return Linear.of([0.0])
    count, counted = np.diff(problem.nodes.device_start), leftovers.row != NONE
    free = [
        room - (placements.count * demand).into(placements.node, len(room))
        for room, demand in zip(problem.nodes.room.T, problem.parts.demand[placements.part].T, strict=True)
    ]
    node, probe = np.nonzero((leftovers.chance[leftovers.row] > 0) & counted[:, None])
    needs = [
        (amount[node] - demand) * (demand > 0) for amount, demand in zip(free, leftovers.demand[probe].T, strict=True)
    ]
    spare, whole = devices.spare[node], leftovers.whole[probe]

    first, size = groups(node, leftovers.share[probe])
    shares = np.flatnonzero(leftovers.share[probe[first]])
    owner, device = ragged(problem.nodes.device_start, node[first[shares]])
    left, share = devices.left[device], leftovers.share[probe[first[shares[owner]]]] / DEVICE
    pieces = _least_if(builder, "piece", np.ones(len(device)), [left], [left - share])
    in_pieces = pieces.into(shares[owner], len(first))[size]
    fitting = _least_if(builder, "fitting", count[node], [spare + in_pieces], [*needs, spare - whole])

    appetite = (leftovers.appetite[leftovers.row] * counted[:, None]).T
    serves = [amount * rate + count * (rate == 0) for amount, rate in zip(free, appetite, strict=True)]
    fed = _least_if(builder, "fed", count * counted, serves, [])
    fitting_and_fed = _least_if(builder, "fitting_and_fed", count[node], [fitting, fed[node]], [])
    usable = (fitting + fitting_and_fed) * (leftovers.chance[leftovers.row[node], probe] / 2)
    return (devices.unused * counted).total() - usable.total()


def _least_if(
    builder: Builder, name: str, most: np.ndarray, amounts: Sequence[Linear], conditions: Sequence[Linear]
) -> Linear:
    """Up to the least of `most` and the `amounts`, where none of those or of the `conditions` is below 0. Else 0."""
    rows = [each.merged() for each in (*amounts, *conditions)]
    ranges = [each.extremes(builder.upper) for each in rows]
    most = np.min([most, *(high for _, high in ranges[: len(amounts)])], axis=0)
    possible = np.all([most > _NOISE, *(high >= -_NOISE for _, high in ranges)], axis=0)
    doubtful = np.any([np.zeros_like(possible), *(low < -_NOISE for low, _ in ranges)], axis=0) & possible

    def holds(values: Floats) -> Flags:
        return np.all([possible, *(each.at(values) >= -_NOISE for each in rows)], axis=0)

    def least(values: Floats) -> Floats:
        return np.min([most, *(each.at(values) for each in amounts)], axis=0).clip(0) * holds(values)

    flag = builder.columns(f"{name}_at_all", doubtful.astype(float), holds) + (possible & ~doubtful)
    amount = builder.columns(name, most * possible, least, integer=False)
    builder.at_most_zero(name, (amount - flag * most)[doubtful])
    for at, (row, (low, _)) in enumerate(zip(rows, ranges, strict=True)):
        slack = row + (1 - flag) * np.maximum(-low, 0) - amount * (at < len(amounts))
        builder.at_most_zero(name, (slack * -1)[possible])
    return amount
