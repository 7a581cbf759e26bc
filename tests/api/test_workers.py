"""What a caller sees when a service's workers are killed, stopped or all busy."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest

from formulations.checker import check, check_front
from instances.generator import generate
from instances.reading import parse_front, parse_plan
from optimizer.solving import Hooks, solve
from tests.api.conftest import BEST_PLACES, EPOCH, places
from tests.support.service import serving

HARD = generate(nodes=150, load=2)
BODY = json.dumps(HARD.to_document()).encode()


@pytest.fixture(scope="module")
def served():
    with serving("--workers=2", "--queue=0") as served:
        yield served


def family(served):
    return psutil.Process(served.process.pid).children(recursive=True)


def workers(served):
    return [worker for template in psutil.Process(served.process.pid).children() for worker in template.children()]


def searching(served, count=1):
    """Waits until a worker has worked for long enough to be well into its search."""
    before = {worker: worker.cpu_times().user for worker in workers(served)}

    def busy():
        return [each for each in workers(served) if each.cpu_times().user > before.get(each, 0) + 0.3]

    served.until(lambda: len(busy()) >= count)
    return busy()


def signal_all(processes, number):
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def is_halted(process):
    with suppress(psutil.NoSuchProcess):
        return is_gone(process) or process.status() == psutil.STATUS_STOPPED
    return True


@contextmanager
def long_solve(served):
    head = (
        f"POST /v1/solve?time_limit=3600&threads=1 HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(BODY)}\r\n\r\n"
    )
    with socket.create_connection((served.client.base_url.host, served.client.base_url.port)) as connection:
        connection.sendall(head.encode() + BODY)
        yield


def test_the_server_loads_no_solver():
    code = "import sys, api.http; api.http.create_app().openapi(); print({'numba', 'ortools'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("additions", [(), "all"])
def test_every_draft_is_a_valid_plan(additions):
    instance, drafts = generate(nodes=30, load=2, busy=0.9, additions=additions), []
    hooks = Hooks(lambda best: drafts.append(best()), lambda: None)
    plain, hooked = (solve(instance, solver="search", work_limit=0.05, _hooks=each) for each in (None, hooks))
    assert len({draft.score for draft in drafts}) > 1
    assert [check(instance, draft).faults for draft in drafts] == [()] * len(drafts)
    assert plain.placements == hooked.placements


def test_an_answer_names_its_epoch_and_its_phases(served):
    answer = served.client.post("/v1/solve", json=EPOCH)
    phases = [part.partition(";")[0] for part in answer.headers["server-timing"].split(", ")]
    assert phases == ["queue", "read", "lower", "solve", "check", "write", "keep"]
    epoch = served.client.get(f"/v1/epochs/{answer.headers['berth-epoch']}").json()
    assert served.client.get(f"/v1/plans/{epoch['plan']}").json() == answer.json()
    assert not {"berth-epoch", "berth-kept"} & set(served.client.post("/v1/solve?keep=false", json=EPOCH).headers)


def test_a_full_queue_refuses_and_a_hang_up_makes_room(served):
    with long_solve(served), long_solve(served):
        searching(served, 2)
        busy = served.client.post("/v1/solve", content=BODY * 50, headers={"Connection": "close"})
        assert (busy.status_code, busy.json()["code"]) == (429, "busy")
        assert int(busy.headers["retry-after"]) > 1
        assert served.client.post("/v1/explain?job=giant", json=EPOCH).is_success
    served.until(lambda: served.client.post("/v1/solve", json=EPOCH).is_success)


@pytest.mark.parametrize(
    ("victims", "number"), [(workers, signal.SIGKILL), (workers, signal.SIGSTOP), (family, signal.SIGSTOP)]
)
def test_a_solve_outlives_its_worker(served, victims, number):
    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(served.client.post, "/v1/solve?time_limit=3600&solver=search", content=BODY)
        busy = searching(served)
        # The busy one goes last, once the others can do no more: or one could begin its request, and lose it again.
        lost = victims(served)
        signal_all(others := [each for each in lost if each not in busy], number)
        served.until(lambda: all(map(is_halted, others)))
        signal_all(busy, number)
        answer = asking.result()
    assert check(HARD, parse_plan(answer.content)).valid
    assert "The worker ended or hung" in answer.json()["warnings"][-1]
    assert "berth-epoch" in answer.headers
    served.until(lambda: all(map(is_gone, lost)))
    after = served.client.post("/v1/solve?time_limit=60", json=EPOCH).json()
    assert (places(after), after["status"], "warnings" in after) == (BEST_PLACES, "optimal", False)


def test_a_front_outlives_its_worker(served):
    route = "/v1/pareto?objectives=cost,completion&solver=nsga2&work_limit=0.7&max_plans=3"
    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(served.client.post, route, content=BODY)
        signal_all(searching(served), signal.SIGKILL)
        answer = asking.result()
    assert check_front(HARD, parse_front(answer.content)).valid
    assert "started again" in answer.json()["warnings"][-1]


def test_a_solve_is_answered_when_the_service_is_told_to_stop(served):
    """The last of those that share this service."""
    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(served.client.post, "/v1/solve?time_limit=3600&threads=1&solver=search", content=BODY)
        searching(served)
        served.process.terminate()
        answer = asking.result()
    assert "stopped early" in answer.json()["warnings"][-1]
    assert "berth-epoch" in answer.headers


@pytest.mark.parametrize("warm", [True, False])
def test_nothing_outlives_the_server(warm):
    with serving(ready=warm) as served:
        processes = served.until(lambda: family(served))
        if warm:
            signal_all(workers(served)[:1], signal.SIGSTOP)
        os.kill(served.process.pid, signal.SIGKILL)
        deadline = time.monotonic() + 60
        while not all(map(is_gone, processes)):
            assert time.monotonic() < deadline
            time.sleep(0.05)
