import asyncio
import gzip
import json
import os
import signal
import time

import psutil
import pytest
import yaml

from api.http.pool import BusyError, Pool, WithdrawnError, WorkerLostError, tasks
from api.http.settings import Settings
from instances.errors import InputError
from instances.generator import generate
from instances.policy_files import to_policy, with_policy
from instances.reading import parse, parse_plan
from optimizer.errors import LimitError
from tests.api import pool_tasks
from tests.api.conftest import EPOCH, OVER_ITS_LIMIT

MIB = 2**20
SETTINGS = Settings(workers=2, queue=2, queue_bytes=8 * MIB, worker_memory_bytes=500 * MIB, max_unpacked_bytes=4 * MIB)


@pytest.fixture(scope="module")
def running():
    with asyncio.Runner() as runner:
        pool = runner.run(Pool(SETTINGS).__aenter__())
        yield runner, pool
        runner.run(pool.__aexit__())


@pytest.fixture
def pool(running):
    return running[1]


@pytest.fixture
def wait(running, pool):
    async def settled():
        while not pool.ready or any(lane["busy"] or lane["queued"] for lane in pool.status()["lanes"].values()):
            await asyncio.sleep(0.01)

    def wait(work):
        return running[0].run(asyncio.wait_for(work, 600))

    wait(settled())
    return wait


async def occupy(pool, lane, *arguments, **terms):
    """A task that is under way, and what stops it."""
    stop, begun = asyncio.Event(), asyncio.Event()
    work = pool.run(
        pool_tasks.until_stopped, *arguments, lane=lane, stop=stop, on_progress=lambda _: begun.set(), **terms
    )
    task = asyncio.create_task(work)
    await begun.wait()
    return task, stop


def timed(limit):
    return {"started": time.monotonic(), "time_limit": limit}


def test_the_worker_last_used_is_used_again(pool, wait):
    assert len({wait(pool.run(pool_tasks.whoami, lane="epoch")) for _ in range(5)}) == 1


def test_background_work_yields_to_epochs_and_both_to_the_server(pool, wait):
    epoch, background = (wait(pool.run(pool_tasks.niceness, lane=lane)) for lane in ("epoch", "background"))
    assert pool_tasks.niceness(None) < epoch < background


def test_one_body_alone_fits_whatever_its_size(pool, wait):
    data = bytes(range(256)) * 50_000
    assert wait(pool.run(pool_tasks.echo, data, lane="quick")) == data


@pytest.mark.parametrize(("how", "cause"), [("SIGKILL", "died"), ("SIGSTOP", "stopped"), ("spin", "hung")])
@pytest.mark.parametrize("draft", [None, "so far"])
def test_a_lost_worker_still_gives_a_result(pool, wait, how, cause, draft):
    before = pool.status()["replaced"].get(cause, 0)
    limit = 0 if how == "spin" else 3600
    assert wait(pool.run(pool_tasks.fall, how, draft, lane="epoch", time_limit=limit)) == (draft or "rescued")
    assert pool.status()["replaced"][cause] == before + 1


def test_a_task_that_kills_every_worker_is_tried_twice(pool, wait):
    before = pool.status()["replaced"].get("died", 0)
    with pytest.raises(WorkerLostError):
        wait(pool.run(pool_tasks.fall, "SIGKILL", None, True, lane="epoch"))
    assert pool.status()["replaced"]["died"] == before + 2
    assert wait(pool.run(pool_tasks.echo, "well", lane="epoch")) == "well"


def test_workers_that_were_dead_already_do_not_count_against_a_task(pool, wait):
    rescued, pids = pool.status()["rescued"], pool.pids()["epoch"]
    doomed = list(map(psutil.Process, pids))
    for pid in pids:  # the pool's loop stands still meanwhile, so it takes them to be idle
        os.kill(pid, signal.SIGKILL)
    psutil.wait_procs(doomed, timeout=60)
    assert wait(pool.run(pool_tasks.whoami, lane="epoch")) not in pids
    assert pool.status()["rescued"] == rescued


def test_a_worker_that_has_grown_is_retired(pool, wait):
    grown = wait(pool.run(pool_tasks.grow, SETTINGS.worker_memory_bytes, lane="quick"))
    assert wait(pool.run(pool_tasks.whoami, lane="quick")) != grown
    assert pool.status()["replaced"]["grown"] == 1


def test_errors_cross_back(pool, wait):
    with pytest.raises(LimitError) as unmet:
        wait(pool.run(tasks.solve, tasks.Asked(json.dumps(OVER_ITS_LIMIT).encode()), lane="epoch"))
    assert unmet.value.plan.unmet_limits
    with pytest.raises(InputError, match="body: is larger than the limit of 4 MiB when unzipped"):
        wait(pool.run(tasks.read, tasks.Asked(gzip.compress(b"{}" + b" " * 4 * MIB)), lane="quick"))
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        wait(pool.run(pool_tasks.divide_by_zero, lane="quick"))


def test_a_short_limit_hurries_the_longest_running_task_and_no_other(pool, wait):
    async def story():
        first, _ = await occupy(pool, "epoch", **timed(3600))
        second, stop = await occupy(pool, "epoch", **timed(3600))
        await pool.run(pool_tasks.whoami, lane="epoch", **timed(0.1))
        stop.set()
        return await first, await second

    assert wait(story()) == ("hurried", "stopped")


def test_work_that_cannot_be_hurried_leaves_a_worker_free_and_other_lanes_alone(pool, wait):
    async def story():
        run, stop = await occupy(pool, "background", time_limit=3600)
        withdraw = asyncio.Event()
        queued = asyncio.create_task(pool.run(pool_tasks.whoami, lane="background", stop=withdraw))
        for lane in ("epoch", "quick", "background"):
            await pool.run(pool_tasks.whoami, lane=lane, **timed(0))
        withdraw.set()
        with pytest.raises(WithdrawnError):
            await queued
        stop.set()
        return await run

    assert wait(story()) == "stopped"


def test_a_full_queue_says_when_there_will_be_room(pool, wait):
    async def story():
        run, _ = await occupy(pool, "background", time_limit=200)
        places = [pool.admit("background") for _ in range(3)]
        with pytest.raises(BusyError) as busy:
            await pool.run(pool_tasks.whoami, lane="background")
        pool.admit("epoch")
        places.pop()
        pool.admit("background")
        run.cancel()
        return int(busy.value.headers["Retry-After"])

    assert 100 < wait(story()) <= 200


def test_other_work_leaves_half_of_the_bytes_to_epochs(pool, wait):
    async def story():
        run, _ = await occupy(pool, "background", bytes(3 * MIB))
        pool.admit("epoch", 4 * MIB)
        for lane, size in (("quick", 2 * MIB), ("epoch", 6 * MIB)):
            with pytest.raises(BusyError, match="bytes"):
                pool.admit(lane, size)
        run.cancel()

    wait(story())


POLICY = {"weights": {"cost": 7}, "limits": {"spend": 1e9}}


@pytest.mark.parametrize("nodes", [8, 600])
@pytest.mark.parametrize("policy", [None, POLICY])
@pytest.mark.parametrize("form", ["bare", "gzip", "envelope", "yaml envelope", "stored"])
def test_the_kept_file_is_the_instance_that_was_solved(pool, wait, nodes, policy, form):
    document = generate(nodes, load=0.05, busy=0.05).to_document() | {"policy": {"weights": {"sla": 3}, "wait": "2h"}}
    text = json.dumps(document).encode()
    body = {
        "bare": lambda: text,
        "gzip": lambda: gzip.compress(text),
        "envelope": lambda: b'{"previous": null, "instance": %s}' % text,
        "yaml envelope": lambda: yaml.dump({"instance": document}, Dumper=yaml.CSafeDumper).encode(),
        "stored": lambda: b"",
    }[form]()
    asked = tasks.Asked(body, {"solver": "greedy"}, policy, gzip.compress(text) if form == "stored" else None)
    done = wait(pool.run(tasks.solve, asked, lane="epoch"))
    instance, plan = done.documents
    expected = with_policy(parse(text), to_policy(policy)) if policy else parse(text)
    assert parse(instance.packed).digest == instance.digest == parse_plan(plan.packed).instance == expected.digest
    if form == "bare" and not policy:
        assert gzip.decompress(instance.packed) == body


def test_a_stored_instance_and_another_in_the_body_are_refused(pool, wait):
    text = json.dumps(EPOCH).encode()
    with pytest.raises(InputError, match="cannot be given with an instance in the body"):
        wait(pool.run(tasks.solve, tasks.Asked(text, stored=gzip.compress(text)), lane="epoch"))
