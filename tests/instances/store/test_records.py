from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from instances.store import ConflictError, MissingError, Store, new_id, now
from instances.store.records import FrontEntry
from tests.support.stores import document, epoch, run

ODD = "a\0b '\"; DROP TABLE berth_epochs; -- %s :id \\u0000 \n 雪 🚀"


def test_documents_are_kept_once_by_kind_and_digest(store):
    kind, digest, packed = document(size=300_000)
    store.documents.put(kind, digest, packed)
    size = store.documents.size()
    store.documents.put(kind, digest, b"the same instance, written otherwise")
    assert store.documents.get(kind, digest) == packed
    assert store.documents.size() == size >= len(packed)
    assert store.documents.has(kind, digest)
    assert store.documents.get("plan", digest) is None


def test_epochs_are_listed_newest_first_in_pages(store):
    added = [epoch(days_old=5 - n, label="odd" if n % 2 else "") for n in range(5)]
    for each in added * 2:
        store.epochs.add(*each)
    records = [record for record, _ in reversed(added)]
    assert store.epochs.list() == records
    assert store.epochs.list(2, before=records[1].id) == records[2:4]
    assert store.epochs.list(since=now() - timedelta(days=2.5)) == records[:2]
    assert store.epochs.list(label="odd") == records[1::2]
    assert store.epochs.get(records[3].id) == records[3]


def test_a_front_is_found_by_its_digest(store):
    given = [document(), document("front")]
    digests = {each.kind: each.digest for each in given}
    front = FrontEntry(id=new_id(), created=now(), by="me", objectives=("cost",), points=3, complete=True, **digests)
    store.fronts.add(front, given)
    assert store.fronts.list(front=front.front) == [front]
    assert store.fronts.list(front=front.instance) == []


def test_an_epoch_without_its_documents_leaves_nothing(store):
    record, (_, plan) = epoch()
    with pytest.raises(MissingError, match=record.instance):
        store.epochs.add(record, [plan])
    with pytest.raises(MissingError), store.transaction():
        store.runs.update(run("done"), [plan])
        store.epochs.add(record)
    assert (store.epochs.list(), store.runs.list(), store.documents.size()) == ([], [], 0)


def test_any_text_stays_text(store):
    record, documents = epoch(label=ODD, by=ODD)
    store.epochs.add(record, documents)
    store.runs.add(started := run(label=ODD, progress={ODD: ODD}))
    policy = store.policies.put(ODD, {"balance_in": ODD}, ODD, ODD)
    assert store.epochs.list(label=ODD) == [record]
    assert store.runs.list() == [started]
    assert store.policies.list() == [policy] == [store.policies.activate(ODD, ODD)]
    for text in (ODD, "\ud800"):
        assert store.epochs.get(text) is store.runs.request_cancel(text) is store.documents.get("plan", text) is None


def test_a_policy_has_versions_and_a_log(store):
    policies = store.policies
    policies.put("cheap", {"wait": 1}, "ann", expected_version=0)
    policies.put("fast", {}, "ann")
    assert policies.active() is None
    policies.activate("cheap", "bo")
    policies.put("cheap", {"wait": 2}, "bo", "longer")
    assert policies.active().policy == {"wait": 2}
    back = policies.roll_back("cheap", 1, "cy")
    assert (back.version, back.policy) == (3, {"wait": 1})
    assert [(each.name, each.version) for each in policies.list()] == [("cheap", 3), ("fast", 1)]
    assert [each.by for each in policies.versions("cheap")] == ["cy", "bo", "ann"]
    assert policies.activate(None, "di") is policies.active() is None
    log = [f"{each.by} {each.action} {each.version}" for each in policies.changes(name="cheap", before=10**30)]
    assert log == ["di deactivate 3", "cy roll_back 3", "bo put 2", "bo activate 1", "ann put 1"]
    with pytest.raises(MissingError, match="no version 10000000000000000000000 of"):
        policies.roll_back("cheap", 10**22, "cy")
    with pytest.raises(MissingError, match='no policy named "dear"'):
        policies.activate("dear", "cy")


def test_replicas_that_write_one_policy_lose_no_version(store, place):
    def put(n, expected_version=None):
        try:
            return (store, other)[n % 2].policies.put("p", {"wait": n}, "me", "", expected_version).version
        except ConflictError:
            return 0

    with Store.open(**place) as other, ThreadPoolExecutor(6) as threads:
        assert sorted(threads.map(put, range(12))) == list(range(1, 13))
        assert sorted(threads.map(put, range(6), [12] * 6)) == [0, 0, 0, 0, 0, 13]


def test_a_run_is_cancelled_through_another_replica(store, place):
    store.runs.add(mine := run())
    store.runs.add(spared := run())
    with Store.open(**place) as other:
        assert other.runs.request_cancel(mine.id) == mine
    store.runs.update(mine.model_copy(update={"progress": {"points": 2}}))
    assert store.runs.cancel_requested([mine.id, spared.id]) == {mine.id}
    store.runs.update(mine.model_copy(update={"state": "cancelled"}))
    store.runs.update(mine)
    assert store.runs.get(mine.id).state == "cancelled"


def test_only_the_open_runs_of_a_server_that_is_gone_are_interrupted(store, place):
    store.runs.add(alive := run())
    with Store.open(**place) as other:
        other.runs.add(orphan := run("queued"))
        other.runs.add(run("done"))
        assert store.runs.interrupt_orphans() == other.runs.interrupt_orphans() == []
    assert store.runs.interrupt_orphans() == [orphan.id]
    assert [each.state for each in store.runs.list()] == ["done", "interrupted", alive.state]
    store.runs.update(orphan.model_copy(update={"state": "done"}))
    assert store.runs.get(orphan.id).state == "done"
