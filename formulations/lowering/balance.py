"""Balance: the GPUs taken in each domain, above its mark."""

import numpy as np

from formulations.lowering.arrays import flags
from formulations.lowering.hardware import Hardware
from formulations.lowering.levels import Levels
from formulations.lowering.menu import Menu
from formulations.lowering.roster import Roster
from formulations.lowering.tallies import TallySheet
from formulations.problem import EXCESS
from formulations.standing import Standing


def write_balance(
    standing: Standing, levels: Levels, roster: Roster, hardware: Hardware, menu: Menu, sheet: TallySheet
) -> None:
    balance, index = standing.balance, levels.node_index
    level = levels.narrowed(levels.of(standing.policy.balance_in), flags(name in balance.domain for name in index))
    domain = levels.rows[level]
    marks = np.zeros(len(balance.gpus))
    for name, each in balance.domain.items():
        marks[domain[index[name]]] = balance.target * balance.gpus[each]
    for seat in standing.running_seats:
        if seat.job.name in roster.left_out and seat.node in balance.domain:
            marks[domain[index[seat.node]]] -= seat.take
    parts = np.flatnonzero(menu.part_real)
    tally = sheet.add(EXCESS, level, marks=marks, costs={"balance": 1})
    sheet.tie(parts, tally, amount=hardware.take_of(menu.part_lot[parts]))
