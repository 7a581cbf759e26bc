from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from instances.store import Retention, Store, now, pruning
from tests.support.stores import document, epoch, run


def kept(store, documents):
    return [store.documents.get(kind, digest) == packed for kind, digest, packed in documents]


def test_old_things_go_but_not_what_is_still_referred_to(store, monkeypatch):
    monkeypatch.setattr(pruning, "BATCH_ROWS", 1)
    long_ago = now() - timedelta(40)
    shared, worked_on, upload, result = document(), document(), document(), document("front")
    old, older, young = epoch(31, shared), epoch(35), epoch(1, shared)
    for each in (older, old, young):
        store.epochs.add(*each)
    store.documents.put(*upload)
    store.runs.add(going := run(created=long_ago, instance=worked_on.digest), [worked_on])
    store.runs.add(run("done", created=long_ago, ended=long_ago, result=result.digest), [result])
    policy = store.policies.put("p", {}, "me")

    assert store.prune(Retention(days=0, bytes=0)) and store.prune(Retention(days=1e300))
    assert len(store.epochs.list()) == 3
    assert not store.prune(Retention(days=30), seconds=0)
    assert store.prune(Retention(days=30))
    assert (store.epochs.list(), store.runs.list()) == ([young[0]], [going])
    assert all(kept(store, [*young[1], worked_on, upload]))
    assert not any(kept(store, [*older[1], old[1][1], result]))

    store.prune(Retention(days=1e-12))
    assert kept(store, [worked_on, upload, shared]) == [True, False, False]
    assert store.policies.list() == [policy]


def test_no_more_goes_than_the_size_asks(store):
    added = [epoch(10 - n, size=50_000) for n in range(10)]
    for each in added:
        store.epochs.add(*each)
    limit = int(store.documents.size() * 0.45)
    store.prune(Retention(days=0, bytes=limit))
    assert store.epochs.list() == [record for record, _ in added[:5:-1]]
    assert store.documents.size() <= limit


def test_pruning_never_takes_a_document_from_under_a_writer(store, place):
    shared = [document() for _ in range(2)]

    def write():
        for n in range(40):
            record, documents = epoch(instance=shared[n % 2])
            store.epochs.add(record, documents)
            found = kept(store, documents)
            assert all(found) or store.epochs.get(record.id) is None

    with Store.open(**place) as other, ThreadPoolExecutor(3) as threads:
        writers = [threads.submit(write) for _ in range(3)]
        while not all(writer.done() for writer in writers):
            other.prune(Retention(bytes=1))
        for writer in writers:
            writer.result()


def test_pruning_passes_by_an_old_document_that_is_being_used_again(postgres_url):
    old = epoch(40)
    with Store.open(url=postgres_url) as store, Store.open(url=postgres_url) as other:
        store.epochs.add(*old)
        record, (instance, plan) = epoch(instance=old[1][0])
        with store.transaction():
            store.epochs.add(record, [plan])
            other.prune(Retention(days=30))
        assert store.epochs.list() == [record]
        assert kept(store, [instance, old[1][1]]) == [True, False]


def test_the_file_gives_its_space_back(tmp_path):
    with Store.open(tmp_path) as store:
        for _ in range(12):
            store.epochs.add(*epoch(40, size=10**6))
        assert (tmp_path / "berth.db").stat().st_size > 6 * 10**6
        store.prune(Retention(days=30))
        assert (tmp_path / "berth.db").stat().st_size < 10**6
