import asyncio
import resource
import shutil
import time
from contextlib import asynccontextmanager, contextmanager

import psutil
import pytest
import sqlalchemy as sa

from api.http import keeper as module
from api.http.keeper import Keeper
from api.http.settings import Settings
from instances.store import Store, StoreError
from tests.support.postgres import PASSWORD
from tests.support.service import serving
from tests.support.stores import epoch

INSTANCE = {"nodes": [{"name": "n", "cpu": 4}], "jobs": [{"name": "j", "cpu": 1}]}


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(module, "CHECK_SECONDS", 0.05)
    monkeypatch.setattr(module, "PRUNE_SECONDS", 0.05)


@asynccontextmanager
async def keeping(data=None, url=None, **settings):
    keeper = Keeper(Settings(data=data, database=url, **settings))
    await keeper.start()
    try:
        yield keeper
    finally:
        await keeper.close()


async def until(found):
    async with asyncio.timeout(60):
        while not found():
            await asyncio.sleep(0.01)


async def add(keeper, wait=None, **fields):
    return await keeper.keep(lambda store: store.epochs.add(*epoch(**fields)), wait)


async def count(keeper):
    return len(await keeper.ask(lambda store: store.epochs.list()))


def test_it_prunes_by_itself_and_outlives_a_faulty_write(place):
    async def scene():
        async with keeping(**place, keep_days=2) as keeper:
            assert not await keeper.keep(lambda store: 1 / 0)
            assert await add(keeper, days_old=3, size=10**5) and await add(keeper)
            await until(lambda: 0 < keeper.health.bytes < 10**5)
            assert (await count(keeper), keeper.health.kept, keeper.health.not_kept) == (1, 2, 1)

    asyncio.run(scene())


def test_it_starts_without_its_database_and_finds_it_again(postgres, postgres_url, caplog):
    async def scene():
        postgres.stop()
        async with keeping(url=postgres_url) as keeper:
            at_first = keeper.health.state
            postgres.start()
            await until(lambda: keeper.health.ok)
            assert at_first == "unreachable" and await add(keeper)
            with postgres.stopped():
                assert not await add(keeper)
                with pytest.raises(StoreError, match=f"127.0.0.1:{postgres.port}"):
                    await count(keeper)
            await until(lambda: keeper.health.ok)
            assert await add(keeper) and await count(keeper) == 2

    asyncio.run(scene())
    assert caplog.text.count("Nothing is being kept") == 2
    assert PASSWORD not in caplog.text


def test_a_hung_database_holds_a_bounded_backlog(postgres, postgres_url, monkeypatch):
    async def scene():
        async with keeping(url=postgres_url) as keeper:
            await until(lambda: keeper.health.ok)
            with postgres.frozen(), monkeypatch.context() as patch:
                patch.setattr(module, "PATIENCE_SECONDS", 1)
                assert not any(await asyncio.gather(*(add(keeper, wait=0) for _ in range(500))))
                assert keeper.health.backlog == module.MAX_BACKLOG
                await until(lambda: not keeper.health.backlog)
                assert (keeper.health.state, keeper.health.not_kept) == ("unreachable", 500)
            await until(lambda: keeper.health.ok)
            assert await add(keeper)

    asyncio.run(scene())


@contextmanager
def full_sqlite(request, place):
    """SQLite's own quota, which it reports as it does a full disk."""
    pages = [100]

    def cap(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {pages[0]}")

    sa.event.listen(sa.Pool, "checkout", cap)
    request.addfinalizer(lambda: sa.event.remove(sa.Pool, "checkout", cap))
    yield
    pages[0] = 10**6


@contextmanager
def full_postgres(request, place):
    """The file for large values becomes /dev/full, where every write finds no space."""
    postgres = request.getfixturevalue("postgres")
    where = "SELECT pg_relation_filepath(reltoastrelid) FROM pg_class WHERE relname = 'berth_contents'"
    with Store.open(**place) as store, store.database.reading() as connection:
        file = postgres.folder / "data" / connection.exec_driver_sql(where).scalar_one()
    aside = file.rename(postgres.folder / "aside")
    file.symlink_to("/dev/full")
    try:
        yield
    finally:
        aside.rename(file)
        postgres.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'berth'")


def test_a_full_store_is_still_read_and_mends_when_there_is_room(request, store, place):
    async def scene():
        keeper = Keeper(Settings(data=place.get("data"), database=place.get("url")))
        with (full_sqlite if "data" in place else full_postgres)(request, place):
            await keeper.start()
            assert keeper.health.state == "full" and "the disk is full" in keeper.health.detail
            assert not await add(keeper) and await count(keeper) == 1
        await until(lambda: keeper.health.ok)
        assert await add(keeper, size=10**6) and await count(keeper) == 2
        await keeper.close()

    store.epochs.add(*epoch(size=200_000 if "data" in place else 100))
    asyncio.run(scene())


def test_a_removed_folder_is_made_again(tmp_path):
    async def scene():
        async with keeping(tmp_path / "data") as keeper:
            shutil.rmtree(tmp_path / "data")
            assert not await add(keeper)
            await until(lambda: keeper.health.ok)
            assert await add(keeper)

    asyncio.run(scene())
    with Store.open(tmp_path / "data") as store:
        assert len(store.epochs.list()) == 1


def solve(served):
    answer = served.client.post("/v1/solve?solver=greedy", json=INSTANCE)
    assert answer.status_code == 200 and len(answer.json()["placements"]) == 1
    return answer.headers.get("Berth-Epoch")


def store_of(served):
    return served.client.get("/v1/status").json()["store"]


def test_a_service_whose_files_cannot_grow_goes_on_solving():
    with serving("--workers=1") as served:
        first = served.until(lambda: solve(served))
        process = psutil.Process(served.process.pid)
        unlimited = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, ((served.data / "berth.db-wal").stat().st_size, unlimited[1]))
        served.until(lambda: not solve(served) and not store_of(served)["ok"])
        assert "Nothing is being kept" in served.log
        assert served.client.get(f"/v1/epochs/{first}").status_code == 200
        process.rlimit(resource.RLIMIT_FSIZE, unlimited)
        served.until(lambda: solve(served))


def test_two_replicas_share_one_postgres(postgres, postgres_url):
    flags = "--workers=1", "--database", postgres_url
    with serving(*flags, ready=False) as one, serving(*flags) as two:
        one.until(lambda: one.client.get("/readyz").is_success)
        id = one.until(lambda: solve(one))
        plan = two.client.get(f"/v1/epochs/{id}").json()["plan"]
        assert two.client.get(f"/v1/plans/{plan}").status_code == 200

        with postgres.stopped():
            assert solve(one) is None
            assert one.client.get("/v1/epochs").json()["code"] == "store_unavailable"
            assert one.client.get("/readyz").is_success and not store_of(one)["ok"]
        one.until(lambda: solve(one))
        two.until(lambda: solve(two))

        jobs = [{"name": f"j{n}", "cpu": 1 + n % 3, "runtime": 600 + n} for n in range(60)]
        nodes = [{"name": f"n{n}", "cpu": 7, "price": 1 + n, "boot_time": n} for n in range(20)]
        long = "/v1/runs/pareto?objectives=cost,waiting&solver=nsga2&time_limit=600"
        started = one.client.post(long, json={"nodes": nodes, "jobs": jobs}).json()
        run = f"/v1/runs/{started['id']}"
        assert two.client.get(run).json()["state"] in ("queued", "running")
        workers = psutil.Process(one.process.pid).children(recursive=True)
        one.process.kill()
        deadline = time.monotonic() + 20  # sooner than its silence would tell
        two.until(lambda: two.client.get(run).json()["state"] == "interrupted" or time.monotonic() > deadline)
        assert two.client.get(run).json()["state"] == "interrupted"
        for survivor in psutil.wait_procs(workers, 5)[1]:
            survivor.kill()
        assert PASSWORD not in one.log + two.log
