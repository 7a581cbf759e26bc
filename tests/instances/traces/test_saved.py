"""Traces rebuilt from a real store and a real journal."""

import time
from datetime import UTC, datetime

import pytest

from dispatcher.epoch import Bound, Epoch
from dispatcher.telling.journal import Journal
from instances.errors import InputError
from instances.importers.kubernetes.reading import Reading
from instances.importers.traces import is_trace, read_trace, trace_instance
from instances.plan import Plan
from instances.reading import to_instance
from instances.store import Store, digest_of, new_id, outcome_of, pack, records
from instances.writing import to_json

BEGAN = int(time.time()) - 3600
CLUSTER = {"gpu_types": {"fast": {"speed": 2}}, "nodes": [{"name": "n", "gpus": 8, "gpu_type": "fast"}]}


def waiting(name, **fields):
    return {"name": name, "gpus": 1, **fields}


def running(name, **progress):
    return waiting(name, running={"replicas": [{"node": "n"}], **progress})


HISTORY = [
    (
        0,
        [running("old", remaining=150), waiting("a", deadline=900), waiting("quits"), waiting("twice")],
        ["a", "twice"],
    ),
    (100, [running("old", remaining=50), running("a"), running("twice"), waiting("b", waited=30, deadline=50)], ["b"]),
    (200, [running("a"), waiting("twice")], ["twice"]),
    (300, [running("twice", remaining=40), waiting("a", runtime=77), waiting("ever", runtime="forever")], []),
]


def save_in_store(store, label="", history=HISTORY):
    for seconds, jobs, started in history:
        instance = to_instance(CLUSTER | {"jobs": jobs})
        plan = Plan(objectives={}, score=0, placements=[{"job": job, "replicas": [{"node": "n"}]} for job in started])
        answer, created = digest_of(to_json(plan)), datetime.fromtimestamp(BEGAN + seconds, UTC)
        about = {"id": new_id(), "created": created, "by": "", "label": label, "outcome": outcome_of(instance, plan)}
        documents = [("instance", instance.digest, pack(to_json(instance))), ("plan", answer, pack(to_json(plan)))]
        store.epochs.add(records.Epoch(instance=instance.digest, plan=answer, **about), documents)


def in_store(folder):
    with Store.open(folder) as store:
        save_in_store(store)


def in_journal(folder):
    journal = Journal(folder)
    for seconds, jobs, started in HISTORY:
        bound = [Bound({"metadata": {"name": job, "namespace": "x", "uid": job}}, "n", job) for job in started]
        journal.save(Epoch(BEGAN + seconds, Reading(to_instance(CLUSTER | {"jobs": jobs}), {}, {}), bound=bound))
    assert journal.flush(30)
    journal.close()


@pytest.mark.parametrize("save", [in_store, in_journal])
def test_jobs_are_followed_from_epoch_to_epoch(tmp_path, save):
    save(tmp_path)
    assert is_trace(tmp_path)
    trace = read_trace(tmp_path)
    instance = trace_instance(trace)
    assert {job.name: (job.arrives, job.true_runtime, job.deadline) for job in instance.jobs} == {
        "old": (0, 2 * 150, None),
        "a": (0, 3600, 900),
        "twice": (0, 2 * 140, None),
        "b": (70, 2 * 100, 150),
        "ever": (300, None, None),
    }
    assert (instance.jobs_by_name["old"].runtime, len(instance.nodes)) == (2 * 150, 1)
    assert set(trace.notes) == {
        "Rebuilt from 4 epochs over 300 s.",
        "Skipped 1 job that left without being seen to start.",
        "Guessed that 1 job ended when `remaining` ran out.",
        "Guessed that 1 job ran until the first epoch without them.",
        "Took 1 job first seen running to arrive then, with the work that was left.",
        "Counted only the last run of 2 jobs that had been stopped.",
        "Guessed from stated times how long 2 jobs would run after the last epoch.",
    }


def test_a_store_is_read_by_its_url(postgres_url):
    with Store.open(url=postgres_url) as store:
        save_in_store(store)
    assert {job["name"] for job in read_trace(postgres_url).jobs} == {"old", "a", "twice", "b", "ever"}


def test_a_label_chooses_one_cluster_of_a_store(tmp_path):
    with Store.open(tmp_path) as store:
        save_in_store(store, "east")
        save_in_store(store, "west", [(5, [waiting("w")], ["w"]), (15, [], [])])
    assert "--label" in read_trace(tmp_path).notes[1]
    assert [(job["name"], job["true_runtime"]) for job in read_trace(tmp_path, label="west").jobs] == [("w", 20)]
    with pytest.raises(InputError, match='there are "east", "west"'):
        read_trace(tmp_path / "berth.db", label="north")


def test_a_folder_with_no_store_is_left_empty_and_a_url_is_never_quoted(tmp_path):
    with pytest.raises(InputError, match="holds neither"):
        read_trace(tmp_path)
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match=r"the database: .* must be postgresql") as raised:
        read_trace("unknown://ann:secret@/berth")
    assert "secret" not in str(raised.value)
