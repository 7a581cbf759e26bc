import json
import logging
import re
import threading
import time

import pytest

from dispatcher.cluster.mirror import Mirror
from dispatcher.epoch import Epoch
from dispatcher.learning import informing, models, refitting
from dispatcher.learning.history import History, HistoryFile
from dispatcher.learning.informing import InformedReader, Knowledge
from dispatcher.learning.runs import Run
from dispatcher.learning.student import Student
from dispatcher.telling.grounds import Grounds
from dispatcher.telling.journal import Journal
from dispatcher.telling.metrics import Metrics
from instances.importers.kubernetes.objects import NODE, POD
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings
from instances.importers.traces.saved import journal_snapshots
from instances.reading import parse
from instances.writing import to_json
from optimizer import solve
from optimizer.learn.runtimes import fit
from tests.dispatcher.pasts import PAST, ended, history_file, read_history, running, seconds_of, stamp
from tests.dispatcher.rig import gang
from tests.kube.objects import node, pod, snapshot

NOW = 1.8e9
SLOW, QUICK = ({"labels": {"berth/user": user}} for user in ("slow", "quick"))


@pytest.fixture(scope="module")
def model():
    return fit(PAST)


@pytest.fixture
def reader(model):
    reader = InformedReader(Settings(), "berth")
    reader.knowledge = Knowledge(model)
    return reader


@pytest.fixture
def slow_refits(monkeypatch):
    """Those that have been started. None ends until a test says so."""
    started = []

    class Unfinished:
        def __init__(self, learner):
            self.model, self.fault, self.done, self.abandon = None, "", threading.Event(), lambda: None
            started.append(self)

    monkeypatch.setattr(models, "Refit", Unfinished)
    return started


def student_of(**learning):
    mirror, metrics = Mirror(None, kinds=()), Metrics()
    student = Student(mirror, Settings.model_validate({"learning": learning}), "berth", metrics.learning())
    mirror.update(NODE, node("box"), deleted=False)
    return student, mirror, lambda name, **labels: metrics.registry.get_sample_value(f"berth_{name}", labels)


def test_only_our_batch_pods_that_state_no_run_time_get_one(reader):
    objects = snapshot(
        node("box"),
        pod("short-x7k2p", **QUICK),
        *gang("long", 2, gpus=1, **SLOW),
        pod("long-stated", annotations={"berth/runtime": "1m"}, **SLOW),
        pod("service", restartPolicy="Always", **SLOW),
        running(pod("theirs", scheduler="other", **SLOW), NOW - 60),
    )
    reading = reader.read(objects, NOW)
    jobs = reading.instance.jobs_by_name
    assert reading.predicted == {"default/short-x7k2p", "kueue:default/long"}
    short, long = (jobs[name] for name in sorted(reading.predicted))
    assert seconds_of(short.runtime) <= seconds_of(short.runtime_upper) < 3600 < seconds_of(long.runtime)
    assert [jobs[f"default/{name}"].runtime for name in ("long-stated", "service", "theirs")] == [60, None, None]


def test_a_pod_is_told_that_its_finish_is_predicted_and_its_deadline_goes_by_the_upper_time(reader):
    reading = reader.read(
        snapshot(node("box"), pod("long", annotations={"berth/deadline": stamp(NOW + 60)}, **SLOW)), NOW
    )
    plan = solve(reading.instance, solver="greedy")
    words = Grounds(reading.instance, plan, reading.predicted).of("default/long", "box")
    assert re.search("by earlier runs, it should finish in .*, or at the outside in .* after its deadline", words)


def test_a_server_or_a_journal_reads_back_the_very_instance_that_was_planned(model):
    student, mirror, _ = student_of(forecast=True)
    for index in range(30):
        fresh = pod(f"long-{index}", **SLOW)
        fresh["metadata"]["creationTimestamp"] = stamp(time.time())
        mirror.update(POD, running(fresh, NOW - 60) if index < 4 else fresh, deleted=False)
    student.study()
    student.brief()
    student.reader.knowledge = student.reader.knowledge._replace(model=model)
    reading = student.reader.read(mirror.snapshot(), NOW)
    assert (len(reading.predicted), len(reading.instance.expected)) == (30, 1)
    assert parse(to_json(reading.instance)).digest == reading.instance.digest


def test_with_nothing_known_or_a_model_that_fails_a_reading_is_the_plain_one(reader, monkeypatch, caplog):
    objects = snapshot(node("box"), pod("long", **SLOW))
    plain = Reader(Settings()).read(objects, NOW)
    assert InformedReader(Settings(), "berth").read(objects, NOW) == plain
    monkeypatch.setattr(informing, "predicted", lambda *_: 1 / 0)
    assert reader.read(objects, NOW) == reader.read(objects, NOW) == plain
    assert caplog.text.count("Planning without predictions") == 1


def test_the_time_left_follows_the_time_run_in_steps_of_a_minute(reader):
    objects = snapshot(node("box"), running(pod("long", **SLOW), NOW - 3600))
    first, soon, later = (reader.read(objects, NOW + ahead).instance.jobs[0] for ahead in (0, 59, 4 * 3600))
    assert soon is first
    assert later.running.remaining < first.running.remaining <= first.running.remaining_upper


def test_a_new_model_renews_only_so_many_jobs_in_an_epoch_and_none_within_one(reader, monkeypatch):
    monkeypatch.setattr(informing, "_MOST_RENEWED", 2)
    objects = snapshot(node("box"), *(pod(f"long-{index}", **SLOW) for index in range(3)))
    old = reader.read(objects, NOW).instance.jobs[0].runtime
    reader.knowledge = Knowledge(fit([run._replace(seconds=run.seconds / 2) for run in PAST]))
    readings = [reader.read(objects, NOW + ahead) for ahead in (1, 1, 2)]
    assert [sum(job.runtime != old for job in each.instance.jobs) for each in readings] == [2, 2, 3]


def test_ticking_adds_nothing_to_the_journal_and_a_trace_of_it_has_no_predictions(reader, tmp_path):
    now = time.time()
    objects, journal = snapshot(node("box"), running(pod("long", **SLOW), now - 3600)), Journal(tmp_path)
    for ahead in (0, 600):
        journal.save(Epoch(now + ahead, reading := reader.read(objects, now + ahead)))
        assert journal.flush(60)
    journal.close()
    (epoch,) = journal_snapshots(tmp_path, [])
    assert reading.instance.jobs[0].running.remaining
    assert (epoch.instance.jobs[0].runtime, epoch.instance.jobs[0].running.remaining) == (None, None)


def test_a_saved_model_serves_while_a_refit_runs_or_fails_and_its_coverage_is_told(
    model, slow_refits, tmp_path, caplog
):
    (path := tmp_path / "model.json").write_text(json.dumps(model.to_document()))
    student, mirror, metric = student_of(model=str(path))
    now = time.time()
    for index in range(40):
        done = ended(pod(f"short-{100000 + index}", **QUICK), now, 30 if index < 10 else 9000)
        mirror.update(POD, done, deleted=False)
    mirror.changed.clear()
    student.study()
    assert (metric("predicting"), metric("history_runs"), metric("prediction_coverage_ratio")) == (1, 40, 0.25)
    assert "Of the last 40 runs, 25% ended within the upper run time, against an aim of 90%" in caplog.text
    slow_refits[0].done.set()
    student.study()
    student.brief()
    assert metric("refits_total", result="failed") == 1
    assert student.reader.knowledge.model.jobs == model.jobs
    assert not mirror.changed.is_set()


def test_a_new_model_reaches_only_the_next_epoch(model, slow_refits, caplog):
    caplog.set_level(logging.INFO)
    student, _, metric = student_of(predict=True, forecast=True)
    student.study()
    assert metric("predicting") == 0
    assert "Not forecasting: too little history" in caplog.text
    slow_refits[0].model = model
    slow_refits[0].done.set()
    student.study()
    assert student.reader.knowledge == Knowledge()
    student.brief()
    assert student.reader.knowledge.model is model
    assert len(slow_refits) == 1


def test_a_refit_whose_process_fails_says_so(monkeypatch):
    monkeypatch.setattr("sys.executable", "false")
    refit = refitting.Refit(History(Settings()).learner)
    assert refit.done.wait(60)
    assert (refit.model, refit.fault) == (None, "its process ended with the status 1")


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "",
        lambda text: "[1]",
        lambda text: json.dumps(json.loads(text) | {"version": 2}),
        lambda text: json.dumps(json.loads(text) | {"runs": {"version": 1}}),
        lambda text: json.dumps(json.loads(text) | {"arrivals": {}}),
    ],
)
def test_a_damaged_file_gives_a_message_and_the_defaults_and_is_kept(damage, slow_refits, tmp_path, caplog):
    path = history_file(tmp_path)
    path.write_text(damaged := damage(path.read_text()))
    student, mirror, metric = student_of(forecast=True, history=str(path), model=str(path))
    mirror.update(POD, ended(pod("p"), NOW, 60), deleted=False)
    student.close()
    student.brief()
    assert student.reader.knowledge == Knowledge()
    assert (path.read_text(), metric("history_saves_total", result="failed")) == (damaged, 1)
    assert [str(path) in record.message for record in caplog.records] == [True, True]


def test_saving_goes_on_once_a_damaged_file_is_moved_away(tmp_path):
    (path := tmp_path / "history.json").write_text("{")
    file = HistoryFile(str(path), History(Settings()))
    assert not file.save()
    path.rename(tmp_path / "damaged")
    assert file.save()


def test_a_new_leader_keeps_the_old_ones_runs_and_counts_none_twice(tmp_path):
    path, now = str(tmp_path / "kept" / "history.json.gz"), time.time()
    old, new = History(Settings()), History(Settings())
    files = [HistoryFile(path, each) for each in (old, new)]
    for history, seen in ((old, (0, 1)), (new, (1, 2, 2))):
        for index in seen:
            history.add(Run((f"uid-{index}",), "learned", PAST[index]), now)
    assert all(file.save() for file in files)
    assert len(read_history(path).learner) == 3


def test_one_that_may_not_save_writes_nothing(tmp_path):
    student, mirror, metric = student_of(history=str(tmp_path / "history.json"))
    student.may_save = lambda: False
    mirror.update(POD, ended(pod("p"), NOW, 60), deleted=False)
    student.close()
    assert metric("runs_seen_total", result="learned") == 1
    assert not list(tmp_path.iterdir())


def test_a_pod_is_remembered_for_as_long_as_it_could_be_listed_again():
    history = History(Settings())
    for uid in ("stays", "goes"):
        history.add(Run((uid,), "incomplete"), NOW)
    history.forget_pods({"stays"}, NOW + 86400)
    assert list(history.ended) == ["stays"]
