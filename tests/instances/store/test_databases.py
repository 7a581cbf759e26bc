import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from instances.store import Store, StoreError, migrations, tables
from tests.support.postgres import PASSWORD
from tests.support.stores import epoch, run

ROOT = Path(__file__).parents[3]
WRITER = """
import sys
from instances.store import Store
from tests.support.stores import epoch, run
store = Store.open(**{sys.argv[1]: sys.argv[2]})
store.runs.add(run())
while True:
    record, documents = epoch(size=20_000)
    store.epochs.add(record, documents)
    print(record.id, flush=True)
"""


def test_the_migrations_make_the_tables(store):
    with store.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": migrations.VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []
    assert ScriptDirectory(str(Path(migrations.__file__).parent)).get_heads() == [str(migrations.LATEST)]


def test_replicas_may_start_at_once(place):
    def start(_):
        with Store.open(**place) as store:
            store.epochs.add(*epoch())

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(start, range(6)))
    with Store.open(**place) as store:
        assert len(store.epochs.list()) == 6


def test_a_store_from_a_newer_berth_is_left_alone(store, place):
    with store.database.writing() as connection:
        connection.exec_driver_sql("UPDATE berth_version SET version_num = '99'")
    with pytest.raises(StoreError, match=r'a newer Berth wrote it.*"99"') as refusal:
        Store.open(**place)
    assert refusal.value.trouble == "refused"
    with store.database.reading() as connection:
        assert connection.exec_driver_sql("SELECT * FROM berth_version").all() == [("99",)]


def test_a_killed_writer_loses_nothing_and_its_run_is_interrupted(store, place):
    command = [sys.executable, "-c", WRITER, *next(iter(place.items()))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as writer:
        try:
            acknowledged = [writer.stdout.readline().strip() for _ in range(20)]
            assert store.runs.interrupt_orphans() == []
        finally:
            writer.kill()
        acknowledged += writer.stdout.read().split()
    found = store.epochs.list(10**6)
    assert set(acknowledged) <= {each.id for each in found}
    assert all(store.documents.get("instance", each.instance) for each in found)
    deadline = time.monotonic() + 10  # PostgreSQL takes a moment to see a connection close
    while not store.runs.interrupt_orphans():
        assert time.monotonic() < deadline


def test_a_restart_of_postgres_interrupts_no_run_but_silence_does(postgres, postgres_url, monkeypatch):
    with Store.open(url=postgres_url) as store, Store.open(url=postgres_url) as other:
        store.runs.add(mine := run())
        with postgres.stopped(), pytest.raises(StoreError, match="refused") as failure:
            other.runs.list()
        assert failure.value.trouble == "unreachable"
        assert other.runs.interrupt_orphans() == []
        store.database.announce()
        assert other.runs.interrupt_orphans() == []
        monkeypatch.setattr("instances.store.postgres.SILENCE_SECONDS", 0)
        assert other.runs.interrupt_orphans() == [mine.id]


def test_the_files_are_private_in_a_folder_of_any_name(tmp_path):
    folder = tmp_path / "a?b#c%20 é"
    with Store.open(folder) as store:
        store.runs.add(run())
        assert (folder / "berth.db-wal").exists()
        assert [path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (tmp_path / "berth.db").write_text(notes := "my notes\n" * 100)
    with pytest.raises(StoreError, match=r"berth\.db: is not a SQLite database"):
        Store.open(tmp_path)
    with pytest.raises(StoreError, match="a file stands where its folder should be"):
        Store.open(tmp_path / "berth.db")
    assert (tmp_path / "berth.db").read_text() == notes


def test_the_usual_spellings_of_a_url(postgres_url):
    for scheme in ("postgres", "postgresql+psycopg", "postgresql+psycopg2", " PostgreSQL"):
        url = postgres_url.replace("postgresql", scheme).replace("hush-", "hush%2D") + "?sslmode=prefer\n"
        with Store.open(url=url) as store:
            assert store.epochs.list() == []


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("postgresql://berth:{0}x@{1}/postgres", "password authentication failed"),
        ("postgresql://berth@{1}/absent?password={0}", '"absent" does not exist'),
        ("postgresql://berth:{0}%zz@{1}/postgres", "%25 for %"),
        ("postgresql://berth:{0}@{1}/postgres?tls=1", "only libpq's options"),
        ("postgresql://berth:x@{0}@{1}/postgres", "%40 for @"),
        ("postgresql://berth:{0}/x@{1}/postgres", "%2F for /"),
        ("mysql://berth:{0}@{1}/postgres", "must be postgresql://"),
    ],
)
def test_no_error_shows_the_password(postgres, form, cause):
    with pytest.raises(StoreError, match=cause) as failure:
        Store.open(url=form.format(PASSWORD, f"127.0.0.1:{postgres.port}"))
    assert PASSWORD not in "".join(traceback.format_exception(failure.value))


def test_a_missing_driver_says_what_to_install(postgres_url, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(StoreError, match=r"berth-optimizer\[postgres\]"):
        patch.setitem(sys.modules, "psycopg", None)
        Store.open(url=postgres_url)
