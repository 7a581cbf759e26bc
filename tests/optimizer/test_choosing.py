import pytest

from instances.errors import InputError
from instances.reading import to_front
from optimizer.fronts.choosing import extremes, knee, pick


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        pytest.param([(0, 100), (1, 20), (4, 10), (10, 0)], 1, id="furthest below the line"),
        pytest.param([(0, 100), (0.1, 50), (3, 30), (10, 0)], 1, id="not merely the nearest to the ideal"),
        pytest.param([(0, 4), (1, 3), (2, 2), (3, 1), (4, 0)], 2, id="straight"),
        pytest.param([(0, 10), (3, 9.5), (7, 7), (9.5, 3), (10, 0)], 2, id="bulging"),
        pytest.param([(0, 1), (1, 0)], 0, id="two points"),
        pytest.param([(5, 5, 5)], 0, id="one point"),
        pytest.param([(0, 7, 9), (2, 7, 2), (9, 7, 0)], 1, id="a constant objective"),
        pytest.param([(0, 9, 9), (9, 0, 9), (3, 3, 3), (9, 9, 0)], 2, id="three objectives"),
    ],
)
def test_the_knee_whatever_the_units(points, expected):
    assert knee(points) == expected
    assert knee([(1000 * first + 7, *rest) for first, *rest in points]) == expected


def test_of_two_that_are_best_in_an_objective_the_extreme_is_the_better_overall():
    points = [(0, 1, 9), (0, 2, 1), (5, 0, 0)]
    assert extremes(points, ["cost", "sla", "energy"]) == {"cost": 1, "sla": 2, "energy": 2}


def unmarked_front():
    plans = [{"objectives": {"cost": cost, "sla": sla}, "score": 0} for cost, sla in [(0, 9), (1, 1), (9, 0)]]
    return to_front({"objectives": ["cost", "sla"], "ranking": [], "plans": plans})


def test_picking_needs_no_marks():
    assert [pick(unmarked_front(), which) for which in ("knee", "cost", "sla", 2, "0")] == [1, 0, 2, 2, 0]


@pytest.mark.parametrize(
    ("which", "words"),
    [("nee", 'did you mean "knee"'), ("energy", "give knee, cost, sla or"), (3, "has 3 plans"), (-1, "no plan -1")],
)
def test_a_pick_that_names_no_plan_is_refused(which, words):
    with pytest.raises(InputError, match=words):
        pick(unmarked_front(), which)
