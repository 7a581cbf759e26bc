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
    model = highspy.HighsLp()
    model.num_row_, model.num_col_ = matrix.shape
    model.col_cost_ = np.append(np.zeros(size), -1.0)
    model.col_lower_, model.col_upper_ = np.append(np.full(size, lightest), -2.0), np.full(size + 1, 2.0)
    model.row_lower_, model.row_upper_ = np.append(np.zeros(count), 1.0), np.append(np.full(count, np.inf), 1.0)
    model.a_matrix_.start_ = (count + 1) * np.arange(size + 2)
    model.a_matrix_.index_, model.a_matrix_.value_ = np.tile(np.arange(count + 1), size + 1), matrix.T.ravel()
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("presolve", "off")
    highs.passModel(model)
    highs.run()
    return np.array(highs.getSolution().col_value[:size])
