import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from solvers import workers
from solvers.budget import Budget
from tests.solvers import worker_tasks as tasks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks at processes by way of /proc")

SCRIPT = """
import sys
from solvers import workers
from solvers.budget import Budget
from tests.solvers import worker_tasks as tasks

with workers.borrowed() as worker:
    for message in worker.run(Budget(), lambda: True, getattr(tasks, sys.argv[1]), tasks.Context()):
        print(message, flush=True)
"""


@pytest.fixture
def worker():
    with workers.borrowed() as borrowed:
        yield borrowed


def run(worker, task, context=None, budget=None):
    return worker.run(budget or Budget(time.monotonic() + 300), lambda: True, task, context or tasks.Context())


def ends(pid):
    for _ in range(6000):
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z":
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.01)
    return False


def script(folder, task):
    """A script with no main guard, run from a folder that has a `solvers` of its own."""
    (folder / "solvers").mkdir()
    (folder / "solvers/__init__.py").write_text("raise SystemExit('the wrong package')")
    (folder / "bin").mkdir()
    (folder / "bin/script.py").write_text(SCRIPT)
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "bin/script.py", task], cwd=folder, env=environment, **pipes)


def test_a_worker_lasts_and_keeps_its_context(worker):
    context = tasks.Context()
    [(pid, _)] = run(worker, tasks.visit, context)
    assert list(run(worker, tasks.visit, context)) == [(pid, 2)]
    assert list(run(worker, tasks.visit)) == [(pid, 1)]
    assert pid != os.getpid()


@pytest.mark.parametrize("ending", ["deadline", "stop"])
def test_a_hung_worker_is_killed_and_replaced(worker, ending):
    list(run(worker, tasks.visit))
    budget = Budget(time.monotonic() + 1) if ending == "deadline" else Budget()
    messages = run(worker, tasks.hang, budget=budget)
    hung = next(messages)
    if ending == "stop":
        budget.stop.set()
    assert list(messages) == []
    [(pid, _)] = run(worker, tasks.visit)
    assert pid != hung
    assert ends(hung)


def test_a_worker_that_stops_when_asked_is_kept(worker, monkeypatch):
    monkeypatch.setattr(workers, "GRACE", 300)
    messages = run(worker, tasks.wait_until_abandoned)
    pid = next(messages)
    messages.close()
    assert list(run(worker, tasks.visit)) == [(pid, 1)]


def test_a_crash_is_reported_and_survived(worker):
    with pytest.raises(workers.WorkerLostError, match="status 7"):
        list(run(worker, tasks.crash))
    assert len(list(run(worker, tasks.visit))) == 1


def test_an_exception_comes_back_with_its_traceback(worker):
    with pytest.raises(workers.TaskError, match="no good") as raised:
        list(run(worker, tasks.fail))
    assert "worker_tasks.py" in raised.value.__notes__[0]


def test_ctrl_c_leaves_a_worker_running(worker):
    [(pid, _)] = run(worker, tasks.visit)
    os.kill(pid, signal.SIGINT)
    assert list(run(worker, tasks.visit)) == [(pid, 1)]


def test_warm_workers_serve_callers_side_by_side():
    assert workers.warm(2, wait=300)
    with workers.borrowed() as first, workers.borrowed() as second:
        assert first.ready.is_set()
        assert second.ready.is_set()
        assert list(run(first, tasks.visit)) != list(run(second, tasks.visit))


def test_a_worker_starts_from_any_folder_and_prints_nothing(tmp_path):
    out, err = script(tmp_path, "visit").communicate(timeout=300)
    assert out.endswith(", 1)\n")
    assert "noise" not in out
    assert err == ""


def test_a_worker_dies_with_its_parent(tmp_path):
    with script(tmp_path, "wait_until_abandoned") as parent:
        pid = int(parent.stdout.readline())
        parent.kill()
    assert ends(pid)
