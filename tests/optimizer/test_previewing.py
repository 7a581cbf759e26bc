import threading

import pytest

from instances.plan import Bounds
from instances.policy_files import to_policy, with_policy
from instances.reading import to_instance
from optimizer.previewing import compare, judged, summed
from optimizer.solving import solve
from tests.support.policies import EPOCH, HASTY

INSTANCE = to_instance(EPOCH)


def figures(compared):
    return {each.name: (each.before, each.after) for each in compared.changes}


def test_a_trade_is_told_in_real_units_and_summed():
    compared = compare(INSTANCE, to_policy(HASTY), 30)
    assert (compared.verdict, compared.gain) == ("beyond_gap", pytest.approx(92))
    preview = summed([compared, compared], 2)
    assert (figures(preview)["cost"], figures(preview)["completion"]) == ((4, 20), (4, 2))
    assert preview.summary == "It changes 2 of 2 epochs by more than the solver's gap."


def test_assuming_a_longer_wait_is_no_change_in_itself():
    crowded = to_instance(EPOCH | {"jobs": [EPOCH["jobs"][0] | {"count": 3}]})
    assert compare(crowded, to_policy({"wait": "9h"}), 30).verdict == "same"


@pytest.mark.parametrize("bound", [None, 10.0])
def test_a_gain_that_the_bounds_leave_room_for_may_be_chance(bound):
    laid = with_policy(INSTANCE, to_policy(HASTY))
    loose = solve(laid).model_copy(update={"bounds": Bounds(score=bound)})
    assert judged(INSTANCE, solve(INSTANCE), laid, loose).verdict == "within_gap"


def test_limits_count_whether_they_are_met_or_not():
    assert compare(INSTANCE, to_policy({"limits": {"completion": {"times_least": 1}}}), 30).verdict == "beyond_gap"
    assert compare(INSTANCE, to_policy({"limits": {"cost": 0.5}}), 30).unmet_limits == ["cost"]


def test_a_stopped_comparison_says_nothing():
    (stop := threading.Event()).set()
    assert compare(INSTANCE, to_policy(HASTY), 30, stop) is None
