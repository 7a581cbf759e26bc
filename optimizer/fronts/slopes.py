"""Weights under which one point of a front is the best, on objectives scaled to a range of 1.

`steps` has a row for each other point: how far it lies from this one. Weights add up to 1, and the point is the strict
minimiser where `steps @ weights` is above 0 throughout.
"""

import highspy
import numpy as np

from formulations.problem import Floats

_LIGHTEST = 0.002  # so that every objective counts, and no dominated plan ties
_INSIDE = 0.25  # of the way from a cone's edge to its centre


def centre(steps: Floats) -> Floats | None:
    """The weights furthest from every face of the point's normal cone. None if the cone has no inside."""
    faces = np.vstack((steps / np.linalg.norm(steps, axis=1, keepdims=True), np.eye(steps.shape[1])))
    weights = _widest(faces, 0.0)
    return weights if (faces @ weights).min() > 1e-9 else None


def slope(steps: Floats) -> Floats:
    """The weights under which the point loses least: those of the hull's facet that passes below it."""
    return _widest(steps, _LIGHTEST)


def nearest_inside(steps: Floats, wanted: Floats) -> Floats | None:
    """As near to `wanted` as is safely inside the cone, if it has an inside."""
    if (middle := centre(steps)) is None:
        return None
    there, here = steps @ middle, steps @ wanted
    short = here < _INSIDE * there
    way = ((_INSIDE * there[short] - here[short]) / (there[short] - here[short])).max(initial=0.0)
    return wanted + float(way) * (middle - wanted)


def _widest(rows: Floats, lightest: float) -> Floats:
    """Maximises the least of `rows @ weights`, which is the linear program's last column."""
    count, size = rows.shape
    matrix = np.block([[rows, -np.ones((count, 1))], [np.ones((1, size)), np.zeros((1, 1))]])
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("presolve", "off")
    highs.addVars(size + 1, np.append(np.full(size, lightest), -2.0), np.full(size + 1, 2.0))
    highs.changeColCost(size, -1.0)
    lower, upper = np.append(np.zeros(count), 1.0), np.append(np.full(count, np.inf), 1.0)
    start, column = (size + 1) * np.arange(count + 1), np.tile(np.arange(size + 1), count + 1)
    highs.addRows(count + 1, lower, upper, matrix.size, start, column, matrix.ravel())
    highs.run()
    return np.array(highs.getSolution().col_value[:size])
