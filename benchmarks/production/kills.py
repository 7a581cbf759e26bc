"""SIGKILL under load, and then a look at everything that had been acknowledged."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress

import httpx
import psutil

from benchmarks.inputs import generated
from benchmarks.production.crowd import Exchange, crowding, instance_in, tally
from benchmarks.rows import Finding, Run
from benchmarks.service import RefusedError, serving
from formulations.checker import check
from instances.errors import InputError
from instances.reading import parse, parse_plan

SECONDS = 5  # of load, before and after each kill
WORKER_KILLS = 3
_MOST_WAITS = 6


def worker(run: Run) -> Finding:
    with serving() as service:
        with crowding(service.url, run.seed) as exchanges:
            for _ in range(WORKER_KILLS):
                time.sleep(SECONDS)
                _busiest_worker(psutil.Process(service.pid)).kill()
            time.sleep(SECONDS)
        (answered, all_valid), (kept, all_kept) = tally(exchanges), _audit(service.client, exchanges)
    return Finding(f"{WORKER_KILLS} kills: {answered}; {kept}", all_valid and all_kept)


def server(run: Run) -> Finding:
    body = generated(300, 1.1, run.seed)
    with tempfile.TemporaryDirectory() as data:
        with serving(data=data) as service:
            finished = _started(service.client, "solve?time_limit=0.5", body)
            service.client.get(finished, params={"wait": 60})
            unfinished = _started(service.client, "pareto?objectives=cost,completion&time_limit=300", body)
            with crowding(service.url, run.seed) as exchanges:
                for _ in range(_MOST_WAITS):  # a kill before anything is acknowledged would show nothing
                    time.sleep(2 * SECONDS)
                    if any(each.epoch for each in exchanges):
                        break
                family = (process := psutil.Process(service.pid)).children(recursive=True)
                process.kill()
            orphans = _outliving(family)
        with serving(data=data) as service:
            kept, all_kept = _audit(service.client, exchanges)
            states = [
                service.client.get(each, params={"wait": 60}).json().get("state") for each in (finished, unfinished)
            ]
            result = service.client.get(f"{finished}/result")
    runs_kept = (
        states == ["done", "interrupted"]
        and Exchange(body, result.status_code, result.content).outcome == "valid plans"
    )
    words = f"{kept}; a finished run is {states[0]}, one under way {states[1]}; {orphans} processes outlived it"
    return Finding(words, all_kept and runs_kept and not orphans)


def _started(client: httpx.Client, route: str, body: bytes) -> str:
    if not (answer := client.post(f"/v1/runs/{route}", content=body)).is_success:
        raise RefusedError(answer.json()["detail"])
    return answer.headers["Location"]


def _busiest_worker(server: psutil.Process) -> psutil.Process:
    """Workers are the children of a template process. Their own children are exact solvers."""
    workers = [worker for child in server.children() for worker in child.children()]
    before = dict(_cpu_seconds(workers))
    time.sleep(0.2)
    return max(_cpu_seconds(workers), key=lambda each: each[1] - before[each[0]])[0]


def _cpu_seconds(processes: list[psutil.Process]) -> Iterator[tuple[psutil.Process, float]]:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            yield process, process.cpu_times().user


def _outliving(family: list[psutil.Process]) -> int:
    """Counts them, and ends them."""
    count = 0
    for process in psutil.wait_procs(family, timeout=SECONDS)[1]:
        with suppress(psutil.NoSuchProcess):
            count += process.status() != psutil.STATUS_ZOMBIE
            process.kill()
    return count


def _audit(client: httpx.Client, exchanges: list[Exchange]) -> tuple[str, bool]:
    acknowledged = [each for each in exchanges if each.epoch]
    intact = sum(_is_intact(client, each) for each in acknowledged)
    return f"{intact:,} of {len(acknowledged):,} acknowledged epochs intact", 0 < intact == len(acknowledged)


def _is_intact(client: httpx.Client, exchange: Exchange) -> bool:
    """It downloads as the instance that was sent and the plan that was answered, and passes the checker."""
    try:
        epoch = client.get(f"/v1/epochs/{exchange.epoch}").raise_for_status().json()
        instance = parse(client.get(f"/v1/instances/{epoch['instance']}").raise_for_status().content)
        plan = parse_plan(client.get(f"/v1/plans/{epoch['plan']}").raise_for_status().content)
    except (httpx.HTTPError, InputError):
        return False
    same = instance.digest == instance_in(exchange.body).digest and plan == parse_plan(exchange.answer)
    return same and not check(instance, plan).faults
