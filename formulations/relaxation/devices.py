"""Shares packed into devices, as a flow: a device is a path from empty to full, and each share is one step of it."""

import numpy as np

from formulations.problem import DEVICE, Floats, Ints
from formulations.relaxation.program import Program

_RESOLUTIONS = (1000, 200, 100, 40, 20)


class Packing:
    """Adds to a program that each group's shares must pack into its devices.

    Shares and what is free are rounded down to a common unit. Whatever fitted before still does.
    """

    def __init__(self, program: Program, shares: Ints, group: Ints, free: Ints, empty: Floats, most_arcs: int) -> None:
        """`group` and `free` describe the devices that are already shared; `empty` counts the others by group."""
        for resolution in _RESOLUTIONS:
            self._unit = DEVICE // resolution
            self._sizes = np.unique(shares // self._unit)
            self._sizes = self._sizes[self._sizes > 0]
            left, size = _steps(self._sizes, np.append(free // self._unit, resolution))
            if len(left) * len(empty) <= most_arcs:
                break
        # At most as many devices leave each level, by taking a share, as arrive at it or start there.
        starting = np.zeros((len(empty), resolution + 1))
        np.add.at(starting, (group, free // self._unit), 1)
        levels = np.union1d(left, [resolution])
        row_of_level = np.zeros((len(empty), resolution + 1), np.int64)
        row_of_level[:, levels] = program.rows(starting[:, levels])
        devices = empty + starting.sum(axis=1)
        arc = program.columns(np.repeat(devices, len(left))).reshape(len(empty), len(left))
        program.add(row_of_level[:, left], arc, 1.0)
        onward = np.isin(left - self._sizes[size], levels)
        program.add(row_of_level[:, (left - self._sizes[size])[onward]], arc[:, onward], -1.0)

        self.whole_row = program.rows(empty)
        opened = program.columns(empty)
        program.add(self.whole_row, opened, 1.0)
        program.add(row_of_level[:, resolution], opened, -1.0)
        self._size_row = program.rows(np.zeros((len(empty), len(self._sizes))))
        program.add(self._size_row[:, size], arc, -1.0)

    def row(self, group: Ints, whole: Ints, share: Ints) -> tuple[Ints, Floats]:
        """The row that such replicas add to, and how much."""
        size = np.searchsorted(self._sizes, share // self._unit, side="right") - 1
        rows = np.column_stack((self._size_row, self.whole_row))
        return rows[group, size], np.where(size < 0, whole, 1.0)


def _steps(sizes: Ints, first_levels: Ints) -> tuple[Ints, Ints]:
    """Each step's free level before it, and its size's index. Larger shares go first, which leaves far fewer steps."""
    reached = np.zeros(first_levels.max() + 1, bool)
    reached[first_levels] = True
    left, size = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for index, step in reversed(list(enumerate(sizes))):
        stride = step
        while stride < len(reached):
            reached[:-stride] |= reached[stride:]
            stride *= 2
        left.append(np.flatnonzero(reached[step:]) + step)
        size.append(np.full(len(left[-1]), index))
    return np.concatenate(left), np.concatenate(size)
