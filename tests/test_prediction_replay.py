"""The replay study with no run times stated."""

import json
from datetime import datetime, timedelta

import pytest

from benchmarks import prediction_replay as study
from benchmarks.replay_study import DAY, Submission


def test_history_is_what_had_ended_before_the_stretch():
    early = [Submission(0, 60, 16, "ended"), Submission(60, 40 * DAY, 1, "still ran")]
    history, stretch = study.split([*early, *(Submission(30 * DAY + at, 60, 1, "later") for at in range(3))])
    assert [(job.user, job.replicas, job.gpus) for job in history] == [("ended", 2, 8)]
    assert [each.time for each in stretch] == [0, 1, 2]


@pytest.mark.parametrize(
    ("figures", "said"), [((100, 70, 60), "75%"), ((100, 110, 60), "-25%"), ((100, 90, 99), "no gap")]
)
def test_the_gap_closed(figures, said):
    assert study.gap_closed(*figures) == said


def test_every_way_of_telling_replays_the_same_jobs(tmp_path):
    trace, models = tmp_path / "philly.csv", tmp_path / "gavel.json"
    times = [datetime(2030, 1, 1) + timedelta(days=day, minutes=at) for day, n in ((0, 3), (20, 4)) for at in range(n)]
    trace.write_text("timestamp,duration,num_gpus,cluster\n" + "".join(f"{time},600,1,lab\n" for time in times))
    models.write_text(json.dumps({gpu: {"(net, 1)": {"null": 1}} for gpu in ("v100", "p100", "k80")}))
    outcomes = {study.replayed(study.Trial(trace, models, 0.5, 0, told)) for told in study.TOLD}
    assert len(outcomes) == 1  # with one speed and room for all, there is nothing to know
    assert outcomes.pop().unfinished == 0
