import os
import signal
import socket
import subprocess
import sys
import threading
import time
from functools import partial

import psutil
import pytest

from instances.errors import InputError
from instances.plan import Bounds
from optimizer.batches import Runner, WorkerError, cluster, local
from optimizer.batches.tasks import ROOT, attempt_with_code, result_of
from tests.optimizer import batch_calls as calls


def test_workers_answer_in_order_and_last_through_a_block():
    done = {}
    with Runner(2) as runner:
        assert runner.map(calls.square, range(9), on_done=done.__setitem__) == [n * n for n in range(9)]
        workers = {*runner.map(calls.process_id, range(8)), *runner.map(calls.process_id, range(8))}
    assert done == {n: n * n for n in range(9)}
    assert len(workers) <= 2
    assert not any(map(psutil.pid_exists, workers))


def test_little_work_and_functions_that_cannot_travel_stay_here(monkeypatch):
    monkeypatch.setattr(local, "HEAD_START", 60)
    assert Runner().map(calls.process_id, range(3)) == [os.getpid()] * 3
    assert Runner(2).map(lambda _: os.getpid(), range(2)) == [os.getpid()] * 2


def test_a_worker_joins_a_caller_that_is_slow(monkeypatch, tmp_path):
    monkeypatch.setattr(local, "HEAD_START", 0)
    monkeypatch.setattr("optimizer.batches.runner.allowed_cores", lambda: 2)
    met = Runner().map(calls.meet, [str(tmp_path)] * 2)
    assert os.getpid() in met
    assert len(set(met)) == 2


def test_failures_in_a_worker_reach_the_caller():
    with pytest.raises(InputError, match="three is refused"):
        Runner(2).map(calls.refuse_three, range(5))
    with pytest.raises(WorkerError, match="status 9"):
        Runner(2).map(calls.die, range(2))


def test_resuming_works_out_only_what_is_missing_damaged_or_changed(tmp_path):
    log, folder = tmp_path / "log", tmp_path / "saved"

    def run(items, **bound):
        log.write_text("")
        results = Runner(1, resume=folder).map(partial(calls.noted, str(log), **bound), items)
        assert results == [Bounds(score=n * bound.get("times", 1)) for n in items]
        return log.read_text().split()

    (tmp_path / "log.fail").touch()
    with pytest.raises(KeyboardInterrupt):
        run([1, 2, 3, 4])
    (tmp_path / "log.fail").unlink()
    assert run([1, 2, 3, 4]) == ["3", "4"]
    first, second, *_ = sorted(folder.iterdir())
    first.write_text(first.read_text()[:-9])
    second.write_text(second.read_text().replace(".0}", ".5}"))
    assert len(run([1, 2, 3, 4])) == 2
    assert run([4, 5]) == ["5"]
    assert run([4, 5], times=2) == ["4", "5"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_workers_of_a_script_with_no_guard_end_with_it(tmp_path, ending):
    script, marks = tmp_path / "script.py", tmp_path / "marks"
    marks.mkdir()
    script.write_text(
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from optimizer import Runner\n"
        "from tests.optimizer.batch_calls import hang\n"
        f"Runner(2).map(hang, [{str(marks)!r}] * 4)\n"
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen([sys.executable, script], env=environment, stderr=subprocess.PIPE) as parent:
        while len(workers := [int(mark.name) for mark in marks.iterdir()]) < 2 and parent.poll() is None:
            time.sleep(0.02)
        parent.send_signal(ending)
        parent.communicate(timeout=60)  # the workers share this pipe, so it closes only when they have ended
    assert (len(workers), parent.returncode) == (2, -ending)


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"berth-optimizer\[ray\]"):
        Runner(ray="127.0.0.1:1")


def test_an_address_with_no_cluster_fails_at_once():
    with pytest.raises(InputError, match="HOST:PORT"):
        Runner(ray="somewhere")
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        runner = Runner(ray=f"127.0.0.1:{server.getsockname()[1]}")
        with pytest.raises(InputError, match=r"no cluster answers .*refused"):
            runner.map(calls.square, [1])

        def answer_as_a_web_server():
            with server.accept()[0] as line:
                line.recv(100)
                line.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

        server.listen()
        threading.Thread(target=answer_as_a_web_server).start()
        with pytest.raises(InputError, match="something else listens"):
            runner.map(calls.square, [1])


def test_a_node_with_other_code_refuses_to_answer():
    with pytest.raises(InputError, match="another version"):
        result_of(attempt_with_code("other", b"", b""))
