import errno
import gzip
import json
import os
import threading
import time
from dataclasses import replace

import pytest

from dispatcher.epoch import Evicted
from dispatcher.records import entry_name, read_journal
from dispatcher.telling import journal as journal_module
from dispatcher.telling.journal import Journal
from dispatcher.telling.metrics import Metrics
from formulations.checker import check
from instances.errors import InputError
from instances.generator import generate
from tests.dispatcher.epochs_by_hand import solved
from tests.kube.objects import pod

SMALL = {"nodes": [{"name": "a", "gpus": 1}], "jobs": [{"name": "one", "gpus": 1}, {"name": "two", "gpus": 2}]}


@pytest.fixture(scope="module")
def epoch():
    return solved(SMALL, began=time.time())


def save(journal, *epochs):
    for each in epochs:
        journal.save(each)
        assert journal.flush(60)


def times(folder):
    return [entry.record.began for entry in read_journal(folder)]


def test_an_epoch_is_read_back_with_what_was_done(tmp_path, epoch):
    save(Journal(tmp_path, dry_run=True), replace(epoch, evicted=[Evicted(pod("old"), "It gives way.")]))
    (entry,) = read_journal(tmp_path)
    record = entry.record
    assert (entry.instance(), entry.plan()) == (epoch.reading.instance, epoch.plan)
    assert (record.began, record.mode, record.seconds) == (epoch.began, "dry-run", {"plan": 0.25})
    assert [(each.pod, each.node, each.job) for each in record.bound] == [("default/one-0", "a", "one")]
    assert [(each.pod, each.cause) for each in record.evicted] == [("default/old", "It gives way.")]
    assert [(each.pod, each.code) for each in record.waiting] == [("default/two-0", "replica_too_large")]


def test_every_field_of_an_instance_survives_so_that_its_plan_checks(tmp_path, epoch):
    rich = generate(nodes=12, seed=3, additions=["all"])
    fewer = rich.model_copy(update={"jobs": rich.jobs[:-1]})
    others = [
        replace(epoch, began=epoch.began + 1 + n, plan=None, reading=replace(epoch.reading, instance=instance))
        for n, instance in enumerate((rich, fewer))
    ]
    save(Journal(tmp_path), epoch, *others)
    first, *rest = read_journal(tmp_path)
    assert check(first.instance(), first.plan()).valid
    assert [(entry.instance().digest, entry.plan()) for entry in rest] == [(rich.digest, None), (fewer.digest, None)]


def test_idle_epochs_that_repeat_the_last_are_left_out(tmp_path, epoch):
    save(Journal(tmp_path), *[replace(epoch, plan=None, bound=[])] * 3, epoch, epoch)
    assert len(times(tmp_path)) == 3


def test_old_entries_go_by_age_and_size_and_other_files_stay(tmp_path, epoch):
    now = epoch.began
    save(Journal(tmp_path), *[replace(epoch, began=now - age) for age in (7200, 30, 20)])
    (tmp_path / "notes").mkdir()
    (abandoned := tmp_path / f".{entry_name(now)}.tmp").mkdir()
    os.utime(abandoned, (0, 0))
    save(Journal(tmp_path, keep_seconds=3600, metrics=(metrics := Metrics())), replace(epoch, began=now - 10))
    assert times(tmp_path) == [now - 30, now - 20, now - 10]
    assert not abandoned.exists()
    save(Journal(tmp_path, keep_bytes=metrics.registry.get_sample_value("berth_journal_bytes") * 0.8), epoch)
    assert times(tmp_path) == [now - 10, now]
    save(Journal(tmp_path, keep_bytes=1), replace(epoch, began=now + 1))
    assert times(tmp_path) == [now + 1]
    assert (tmp_path / "notes").is_dir()


def test_a_full_disk_is_reported_leaves_nothing_half_written_and_shows_as_a_gap(tmp_path, epoch, monkeypatch, caplog):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    journal = Journal(tmp_path, metrics=(metrics := Metrics()))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        save(journal, epoch, epoch)
    assert list(tmp_path.iterdir()) == []
    assert caplog.text.count("No space left on device") == 1
    assert metrics.registry.get_sample_value("berth_journal_epochs_total", {"result": "failed"}) == 2
    save(journal, epoch, replace(epoch, began=epoch.began + 1))
    assert [entry.record.lost_before for entry in read_journal(tmp_path)] == [2, 0]


def test_a_stalled_disk_costs_the_oldest_epochs_and_never_blocks(tmp_path, epoch, monkeypatch):
    stalled, moving = threading.Event(), threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: (stalled.set(), moving.wait(60)))
    journal = Journal(tmp_path)
    for number in range(journal_module.MAX_QUEUED + 4):
        journal.save(replace(epoch, began=epoch.began + number))
        assert stalled.wait(60)
    moving.set()
    assert journal.flush(60)
    assert [entry.record.lost_before for entry in read_journal(tmp_path)] == [0, 3] + [0] * 7


def test_the_first_layout_is_read_and_a_later_one_is_refused(tmp_path):
    (entry := tmp_path / "20310501T180000.000000Z-00aa11").mkdir()
    record = {"version": 1, "began": 1935424800, "mode": "live", "planned": False, "added_later": 1}
    (entry / "epoch.json.gz").write_bytes(gzip.compress(json.dumps(record).encode()))
    assert times(tmp_path) == [1935424800]
    (entry / "epoch.json.gz").write_bytes(gzip.compress(b'{"version": 2}'))
    with pytest.raises(InputError, match=r"epoch\.json\.gz: version: is 2"):
        times(tmp_path)


def test_a_folder_that_cannot_be_used_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="file: cannot hold the journal"):
        Journal(tmp_path / "file")
    with pytest.raises(InputError, match="absent: cannot be read as a journal"):
        times(tmp_path / "absent")
