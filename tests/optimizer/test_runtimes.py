"""The model of run times, on histories whose truth is known."""

import json
import math
import random
import sys
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.prediction.contest import BERTH, Stretch, contest
from instances.errors import InputError
from instances.importers.traces import read_trace
from instances.jobs import Job
from optimizer.learn.history import Finished, of_job, of_trace
from optimizer.learn.runtimes import Learner, fit, load_model, to_model
from optimizer.learn.runtimes.boosting import boosted
from optimizer.learn.runtimes.curves import LEVELS, MEDIAN
from optimizer.learn.runtimes.fitting import examples
from optimizer.learn.runtimes.kinds import stems_of
from optimizer.learn.runtimes.long_run import SHARE, mixed
from optimizer.learn.runtimes.recent import Recent, latest_windows, summaries_as_of
from optimizer.learn.runtimes.records import Records
from optimizer.learn.runtimes.speeds import learned_speeds

TYPICAL = {"ada": 100, "bo": 2000, "cy": 20_000}
SIGMA = 0.5


def run(index, seconds, **fields):
    return Finished(f"job-{index}", "ada", None, None, 1, 1, None, seconds, index * 3000.0)._replace(**fields)


def past(count, seed=0):
    rng = random.Random(seed)
    users = rng.choices(list(TYPICAL), k=count)
    return [run(at, TYPICAL[user] * rng.lognormvariate(0, SIGMA), user=user) for at, user in enumerate(users)]


def job(user="ada", name="job-0", **fields):
    return Job(name=name, user=user, **{"gpus": 1} | fields)


def said(model):
    return " ".join(model.notes)


@pytest.fixture(scope="module")
def model():
    """Of jobs whose times drift, so that the last few say more than any median: it takes the trees to see that."""
    rng, learner = random.Random(0), Learner()
    for at in range(600):
        learner.observe(run(at, 300 * math.exp(2 * math.sin(at / 12)) * rng.lognormvariate(0, 0.2)))
    return learner.model


def test_boosting_wins_where_there_is_more_to_learn_than_a_median(model):
    assert model.method == "boosting" and model.summary[0] == "Predicts by gradient boosting, from 600 jobs."
    assert model.scores["boosting"].error < 0.6 * model.scores["kind"].error


def test_it_finds_the_median_and_covers_its_share_of_later_jobs():
    model = fit(past(900))
    assert model.predict([job(user) for user in TYPICAL]).median == pytest.approx(list(TYPICAL.values()), rel=0.2)
    later = past(2000, seed=1)
    upper = model.predict([job(each.user) for each in later]).upper
    assert 0.86 < np.mean([each.seconds for each in later] <= upper) < 0.96


def test_a_saved_model_is_not_misled_by_a_last_burst_of_short_jobs():
    rng = random.Random(0)
    history = [run(at, (30 if at >= 930 else 2000) * rng.lognormvariate(0, SIGMA)) for at in range(1000)]
    model = fit(history)
    assert replace(model, long_run=None).predict([job()]).upper[0] < 1000 < 2000 < model.predict([job()]).upper[0]
    assert np.array_equal(to_model(model.to_document()).predict([job()])[:2], model.predict([job()])[:2])


def test_a_lasting_change_ends_the_long_run():
    rng = random.Random(0)
    model = fit([run(at, (30 if at >= 500 else 2000) * rng.lognormvariate(0, SIGMA)) for at in range(1000)])
    assert model.long_run is None and model.predict([job()]).upper[0] < 200


def test_a_mixture_has_the_quantiles_of_draws_from_both_curves():
    rng = np.random.default_rng(0)
    recent, long_run = np.sort(rng.uniform(0, 10, (2, 20, len(LEVELS))))
    for ours, theirs, curve in zip(recent, long_run, mixed(recent, long_run), strict=True):
        levels, old = rng.random(20_000), rng.random(20_000) < SHARE
        draws = np.where(old, np.interp(levels, LEVELS, theirs), np.interp(levels, LEVELS, ours))
        assert (draws[:, None] <= curve).mean(axis=0) == pytest.approx(LEVELS, abs=0.03)
    steps = np.array([[4.0] * 5 + [9.0] * 2])
    assert mixed(steps, steps) == pytest.approx(steps)


def test_many_jobs_are_predicted_as_each_is_alone():
    model = fit(past(400))
    jobs = [job([*TYPICAL, f"new{at}"][at % 4], f"run{at}", gpus=1 + at % 3) for at in range(1500)]
    together = model.predict(jobs)
    for at in range(0, 1500, 131):
        assert model.predict([jobs[at]])[:2] == (together.median[at], together.upper[at])


def test_a_higher_quantile_is_longer():
    uppers = [fit(past(150), quantile=level).predict([job()]).upper[0] for level in (0.5, 0.8, 0.99)]
    assert uppers[0] < uppers[1] < uppers[2]


def test_a_stranger_gets_a_wide_guess():
    model = fit(past(200))
    median, upper, speeds = model.predict([job("new", "other", gpus=64, queue="q", image="x:1")])
    assert 100 < median[0] < 20_000 and upper[0] > 3 * median[0] and speeds == [None]


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("bert-large-20310501-7f3a9c", "bert-large"),
        ("team/Train-7f9c8d5b6-x2k4p", "team/train"),
        ("etl-123e4567-e89b-12d3-a456-426614174000", "etl"),
        ("nightly_2031-05-01T0200#2", "nightly"),
        ("llama-70b-12", "llama-70b"),
        ("resnet50-decade", "resnet50-decade"),
        ("765563", ""),
        ("two\nlines", "two lines"),
    ],
)
def test_a_stem_is_what_runs_share(name, stem):
    assert stems_of(["first-1", name, "last-2"]) == ["first", stem, "last"]


@pytest.mark.parametrize(
    ("field", "short", "long"),
    [("name", "eval", "train"), ("image", "a:1", "b:1"), ("gpus", 1, 8), ("queue", "a", "b")],
)
def test_each_field_tells_one_users_jobs_apart(field, short, long):
    def fields(index, value):
        return {field: f"{value}-{index:06x}0" if field == "name" else value}

    history = [run(at, 60 if at % 2 else 7200, **fields(at, short if at % 2 else long)) for at in range(100)]
    estimates = fit(history).predict([job(**fields(999, short)), job(**fields(998, long))])
    assert estimates.median.tolist() == estimates.upper.tolist() == [60, 7200]


def test_a_gang_is_the_same_size_however_it_is_cut():
    model = fit([run(at, 60) if at % 2 else run(at, 7200, gpus=16) for at in range(100)])
    roles = Job(name="job", user="ada", roles=[{"name": "boss"}, {"name": "hand", "replicas": 4, "gpus": 4}])
    assert model.predict([job(replicas=2, gpus=8), roles]).median.tolist() == [7200, 7200]


def test_a_job_that_survives_the_early_failures_is_expected_to_go_on():
    rng = random.Random(0)
    model = fit([run(at, rng.uniform(10, 20) if at % 5 < 3 else rng.uniform(9000, 11_000)) for at in range(200)])
    whole, left = model.predict([job()]), model.remaining([job()] * 4, [0, 600, 8000, 50_000])
    assert left.median[0] == whole.median[0] < 30 and left.upper[0] == whole.upper[0]
    assert 7000 < left.median[1] < 11_000 and 1000 < left.median[2] < 3000
    assert 20_000 < left.median[3] < left.upper[3]


def test_the_time_left_is_always_a_time(model):
    median, upper, _ = model.remaining([job()] * 6, [-5, math.nan, 1e-9, 99, 1e9, math.inf])
    assert np.isfinite(upper).all() and (median >= 1).all() and (median <= upper).all()
    assert len(model.remaining([], []).median) == len(model.predict([]).upper) == 0
    with pytest.raises(ValueError, match="one time for each of the 2 jobs"):
        model.remaining([job(), job()], [1])


def on_types(slowness, count=360, sigma=0.1, seed=0):
    rng, history = random.Random(seed), []
    for at in range(count):
        name, kind = rng.choice(list(slowness)), rng.choice(["K80", "V100"])
        seconds = 500 * rng.lognormvariate(0, sigma) * (slowness[name] if kind == "K80" else 1)
        history.append(run(at, seconds, name=f"{name}-{at}", gpu_type=kind, speed=2.0 if kind == "V100" else 1.0))
    return history


def test_each_kind_of_job_has_its_own_speeds():
    model = to_model(fit(on_types({"conv": 8, "lstm": 1})).to_document())
    median, _, speeds = model.predict(
        [job(name="conv-0"), job(name="lstm-0"), job(name="new"), job(name="conv", gpus=0)]
    )
    for at, on_k80 in enumerate([4000, 500]):
        assert median[at] / speeds[at]["K80"] == pytest.approx(on_k80, rel=0.1)
        assert median[at] / speeds[at]["V100"] == pytest.approx(500, rel=0.1)
    assert speeds[2:] == [None, None]


def test_a_speed_that_all_kinds_share_holds_for_a_new_one():
    (speeds,) = fit(on_types({"conv": 6, "lstm": 6, "gan": 6}, 150)).predict([job(name="new")]).speeds
    assert speeds["V100"] / speeds["K80"] == pytest.approx(6, rel=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_not_taken_for_speed(seed):
    history = on_types(dict.fromkeys("abcdefgh", 2), sigma=1.5, seed=seed)
    assert not any(learned_speeds(Records.of(history), len(history)))


def test_a_type_that_gets_the_long_jobs_does_not_look_slow():
    rng, history = random.Random(0), []
    for at in range(300):
        user = rng.choice(list(TYPICAL))
        kind = "A" if rng.random() < (0.9 if user == "cy" else 0.1) else "B"
        history.append(run(at, TYPICAL[user] * rng.lognormvariate(0, 0.2), user=user, gpu_type=kind))
    assert not any(learned_speeds(Records.of(history), len(history)))


@pytest.mark.parametrize("count", [0, 1, 49])
def test_too_little_history_declines(count):
    model = to_model(fit(past(count)).to_document())
    assert not model.usable and "50 are needed" in said(model)
    assert np.isnan([*model.predict([job()])[:2], *model.remaining([job()], [5])[:2]]).all()


def test_it_declines_where_the_default_is_closer():
    history = [run(at, 30 if at < 160 else 900) for at in range(200)]
    assert "closer than the default of 900 s" in said(fit(history, default=900))
    assert not fit(history, default=900).usable


def test_it_falls_back_on_a_plain_median_and_says_so():
    assert "needs more history" in said(fit(past(100)))
    exact = fit([run(at, 500) for at in range(400)])
    assert "did worse on the newest jobs" in said(exact) and exact.predict([job()]).upper[0] == 500


def test_the_upper_quantile_widens_for_jobs_that_grow_longer():
    def grown(factor):
        return fit(
            [each._replace(seconds=each.seconds * (factor if at >= 160 else 1)) for at, each in enumerate(past(200))]
        )

    assert grown(1.5).stretch > 1.2 * grown(1).stretch and "even widened" not in said(grown(1.5))
    assert "even widened" in said(grown(4))
    model = grown(1.5)
    assert model.predict([job()]).upper > replace(model, stretch=1).predict([job()]).upper


def test_nonsense_and_repeats_change_nothing_but_the_notes():
    history = past(120)
    nonsense = [run(500, time) for time in (0, -1, math.nan, math.inf, 1e9)]
    nonsense += [run(501, 5, ended=math.nan), run(502, 5, speed=0), run(503, 5, gpus=-1), run(504, 5, replicas=0)]
    messy = history + nonsense + history[:7]
    random.Random(0).shuffle(messy)
    model = fit(messy)
    assert model.to_document() | {"notes": []} == fit(history).to_document() | {"notes": []}
    for words in ("3 jobs with no run time", "2 jobs said to have run for over a year", "7 jobs that came twice"):
        assert words in said(model)


def test_a_gap_is_told_but_a_long_job_is_no_gap():
    history = [each._replace(ended=each.ended + 60 * 86_400 * (at >= 70)) for at, each in enumerate(past(100))]
    assert "a gap of 60 days, with 30 jobs since" in said(fit(history))
    assert "gap" not in said(fit([*history, run(100, 70 * 86_400, ended=history[-1].ended + 1)]))


def test_jobs_that_all_ran_at_once_still_teach():
    model = fit([each._replace(ended=at) for at, each in enumerate(past(400)) if each.user != "ada"])
    assert model.predict([job("cy")]).median[0] == pytest.approx(20_000, rel=0.25)


def test_a_job_cut_short_does_not_count_as_a_short_job():
    rng, history = random.Random(0), []
    for at in range(1000):
        needs, allowed = 1000 * rng.lognormvariate(0, 1), rng.expovariate(1 / 2000)
        history.append(run(at, min(needs, allowed), cut_short=allowed < needs))
    records = Records.of(history)
    inputs, places = examples(records, len(history), kept_up=True)
    median = np.exp(boosted(inputs, records.logs[places], records.cut_short[places]).curves(inputs)[:, MEDIAN])
    assert np.median([each.seconds for each in history if not each.cut_short]) < 750
    assert np.median(median) == pytest.approx(1000, rel=0.15)


def test_an_example_knows_only_the_jobs_that_had_ended_when_it_began():
    history = past(200)
    records = Records.of(history)
    for place in (30, 117, 199):
        began = history[place].ended - history[place].seconds
        earlier = Records.of([each for each in history if each.ended <= began])
        recent = Recent.of(latest_windows(earlier), 0)
        then = recent.rows[recent.places_of([records.kinds[records.kind[place]]])]
        assert summaries_as_of(records, np.array([place]), records.known[[place]]) == pytest.approx(then)


@pytest.mark.parametrize("terms", [{"quantile": 1}, {"quantile": 0.2}, {"quantile": math.nan}, {"default": -1}])
def test_impossible_terms_are_refused(terms):
    for make in (lambda: fit([], **terms), lambda: Learner(**terms)):
        with pytest.raises(InputError, match=next(iter(terms))):
            make()


def test_a_saved_model_predicts_the_same(model, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(model.to_document(), allow_nan=False))
    loaded, jobs = load_model(tmp_path / "model.json"), [job(user) for user in [*TYPICAL, "new"] * 50]
    assert np.array_equal(loaded.predict(jobs)[:2], model.predict(jobs)[:2])
    assert loaded.predict(jobs[-1:]).upper[0] == model.predict(jobs).upper[-1]
    assert loaded.summary == model.summary and loaded.to_document() == model.to_document()


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        (["version"], 2, "version: must be 1"),
        (["method"], "pickle", "method"),
        (["stretch"], 1e9, "stretch"),
        (["trees"], [], "must have trees"),
        (["trees", 3, "asked", 0], 999, r"trees\[3\].asked\[0\]"),
        (["trees", 0, "leaves", 2], [0.0], r"leaves\[2\]"),
        (["trees", 0, "thresholds", 1], math.nan, "thresholds"),
        (["groups"], {}, 'the group "all"'),
        (["groups", "all", 5], 49.0, "out of order"),
        (["long_run"], {"nobody": [1.0] * 7}, "not among the groups"),
        (["long_run"], {"all": [2.0] + [1.0] * 6}, "long_run: .* out of order"),
        (["long_run"], {"all": [1e9] * 7}, "long_run"),
        (["speeds"], {"T4": 0}, "speeds.T4"),
        (["notes"], ["\x1b[2J"], "notes"),
    ],
)
def test_a_damaged_model_is_refused(model, path, value, words):
    document = part = model.to_document()
    for step in path[:-1]:
        part = part[step]
    part[path[-1]] = value
    with pytest.raises(InputError, match=words):
        to_model(document)


@pytest.mark.parametrize("content", [b"", b"[]", b'{"nodes": []}', b'{"method": "kind", "gro', b"\x80\x04K\x01."])
def test_another_file_is_refused_by_name(tmp_path, content):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match=r"model\.json"):
        load_model(tmp_path / "model.json")


def test_a_learner_follows_a_change_between_refits():
    learner = Learner()
    assert not learner.model.usable
    for each in past(200):
        learner.observe(each)
    before = learner.model
    assert learner.model is before
    for at in range(200, 210):
        learner.observe(run(at, 555, user="new"))
    assert learner.model.scores is before.scores
    assert learner.model.predict([job("new")]).median[0] == 555 != before.predict([job("new")]).median[0]
    afresh = Learner.from_document(json.loads(json.dumps(learner.to_document())))
    assert afresh.history == learner.history
    assert afresh.model.to_document()["groups"] == learner.model.to_document()["groups"]


def test_a_learner_refits_seldom_and_forgets_the_oldest():
    learner, fits = Learner(capacity=200), []
    for at in range(600):
        for _ in range(2):
            learner.observe(run(at, 100 + at % 7, user=f"user{at}"))
        if learner.model.usable and not (fits and fits[-1] is learner.model.scores):
            fits.append(learner.model.scores)
    assert 10 < len(fits) < 20 and len(learner) == 200 and "came twice" in said(learner.model)
    assert len(learner.model.recent.places) < 4 * 250


def test_a_damaged_history_is_refused():
    with pytest.raises(InputError, match=r"history\[0\]"):
        Learner.from_document({"version": 1, "history": [["name", 3]]})


def test_history_comes_from_jobs_and_from_traces(tmp_path):
    assert of_job(job(replicas=2, gpus=4), "T4", 5, 9, speed=2) == (
        "job-0",
        "ada",
        None,
        None,
        2,
        4,
        "T4",
        5,
        9,
        2,
        False,
    )
    (tmp_path / "t.csv").write_text("name,arrives,true_runtime,runtime,gpus,user\na,0,90,5,1,ann\nb,10,20,5,2,\n")
    history = of_trace(read_trace(tmp_path / "t.csv"))
    assert [(each.name, each.user, each.seconds, each.ended) for each in history] == [
        ("b", None, 20, 30),
        ("a", "ann", 90, 90),
    ]


def test_no_contestant_sees_a_job_that_ends_later(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)  # slow to import, and optional
    history = past(150)
    stretch = Stretch.of(Records.of(history), 0.85, 1)
    last = int(stretch.trace.known[stretch.jobs].max())
    changed = replace(stretch, trace=replace(stretch.trace, logs=stretch.trace.logs + 3 * (np.arange(150) >= last)))
    honest, blind = dict(contest(stretch, kept_up=True)), dict(contest(changed, kept_up=True))
    assert all(np.array_equal(honest[method], blind[method]) for method in honest)
    errors = {method: np.abs(stretch.logs - guesses.median).mean() for method, guesses in honest.items()}
    assert max(errors[BERTH], errors["neural network"]) < errors["global median"] / 2
