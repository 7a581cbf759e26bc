"""Predictions written into an instance, and how a model is appraised."""

from functools import cache

import numpy as np
import pytest

from instances.reading import to_instance
from optimizer.learn.appraising import appraise
from optimizer.learn.filling import with_predictions
from optimizer.learn.history import Finished
from optimizer.learn.runtimes import Estimates, fit
from tests.support.builders import instance, job, node, running


def ran(index, user, seconds, start=None):
    return Finished(
        f"j{index}", user, None, None, 1, 1, None, seconds, (index * 4e4 if start is None else start) + seconds
    )


HISTORY = [ran(index, *(("ada", 300), ("bo", 30_000))[index % 2]) for index in range(200)]


@cache
def model():
    return fit(HISTORY)


class Fixed:
    """Predicts round figures, so that what is done with them can be worked out by hand."""

    usable, notes = True, ()

    def __init__(self, speeds=None):
        self.speeds = speeds

    def predict(self, jobs):
        return self.remaining(jobs, [0] * len(jobs))

    def remaining(self, jobs, elapsed):
        ran = np.array(elapsed)
        return Estimates(1200 - ran, 4800 - ran, [self.speeds] * len(jobs))


def test_only_jobs_that_state_nothing_are_filled_in_and_the_result_is_an_ordinary_instance():
    stated = [job("told", 1, runtime=7), job("capped", 1, runtime_upper="2h"), running("old", 1, "n", remaining=9)]
    epoch = instance([node("n")], [job("quick", 1, user="ada"), job("long", 1, user="bo"), *stated])
    filled = with_predictions(epoch, model())
    quick, long, *others = filled.jobs
    assert (quick.runtime, long.runtime) == pytest.approx((300, 30_000), rel=0.3)
    assert quick.runtime <= quick.runtime_upper < long.runtime <= long.runtime_upper
    assert others == list(epoch.jobs[2:])
    assert filled.warnings == ('run times are predicted for 2 jobs: "quick", "long"',)
    assert to_instance(filled.to_document()).digest == filled.digest != epoch.digest
    assert with_predictions(filled, model()) is filled


def test_a_model_that_declines_changes_nothing_and_says_so():
    epoch = instance([node("n")], [job("j", 1, user="ada")])
    filled = with_predictions(epoch, fit(HISTORY[:3]))
    assert filled.digest == epoch.digest
    assert filled.warnings[0].startswith('the model predicts no run time for 1 job: "j", so `policy.runtime` stands. ')


def test_learned_speeds_rule_out_no_type_and_admit_no_other_kind():
    nodes = [node("a"), node("t", gpu_type="T4"), node("v", gpu_type="V5")]
    types = {"A100": {"speed": 2}, "T4": {"speed": 0.5}, "V5": {"kind": "tpu"}}
    jobs = [job("any", 1), job("picky", 1, gpu_types=["T4"]), job("cpu")]
    free, picky, cpu = with_predictions(instance(nodes, jobs, gpu_types=types), Fixed({"A100": 4})).jobs
    assert (free.runtime, free.runtime_upper) == ({"A100": 300, "T4": 2400}, {"A100": 1200, "T4": 9600})
    assert picky.runtime == cpu.runtime == 1200


def test_a_running_job_gets_the_time_left_on_its_own_hardware():
    jobs = [running("timed", 1, "n"), running("unsaved", 1, "n", since_checkpoint=200), running("unknown", 1, "n")]
    epoch = instance([node("n")], jobs, gpu_types={"A100": {"speed": 2}})
    left = [
        (j.running.remaining, j.running.remaining_upper) for j in with_predictions(epoch, Fixed(), {"timed": 100}).jobs
    ]
    assert left == [(500, 2300), (400, 2200), (None, None)]


def test_an_appraisal_learns_only_from_jobs_that_had_ended():
    straddling = [ran(1000 + index, "ada", 3e7, start=0) for index in range(5)]
    appraisal = appraise([*HISTORY, *straddling], 0.9, 3600)
    assert (appraisal.learned_from, appraisal.tried_on) == (159, 41)
    learned, by_user, _, default = appraisal.accuracies
    assert learned.error < 1.3
    assert (by_user.error, by_user.coverage) == (1, 1)
    assert (default.error, default.within_twice, default.coverage) == pytest.approx((30_000 / 3600, 0, 20 / 41))
    assert appraise(HISTORY[:30], 0.9, 3600) is None
