"""What only the installed command, in a process of its own, can show."""

import json
import os
import pty
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from api.cli.status_line import StatusLine
from formulations.checker import check, check_front
from instances.generator import generate
from instances.reading import load_front, load_plan
from instances.writing import save
from tests.api.conftest import BERTH, BEST_PLACES, EPOCH, places, write


def test_works_in_a_pipe_from_a_folder_with_packages_of_the_same_names(tmp_path):
    for name in ("api", "solvers", "optimizer", "formulations", "instances"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('the wrong package')")
    command = [BERTH, "solve", "-", "--solver", "cpsat", "--time-limit", "60", "--json"]
    ran = subprocess.run(command, input=json.dumps(EPOCH), cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    plan = json.loads(ran.stdout)
    assert (places(plan), plan["status"]) == (BEST_PLACES, "optimal")


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal_unless_refused(tmp_path, variables, coloured):
    typo = EPOCH | {"jobs": [{"name": "train", "gpus": 1, "gpu_types": ["A10O"]}]}
    files = write(tmp_path / "epoch.json", typo), write(tmp_path / "plan.json", {"objectives": {}, "score": 0})
    screen, terminal = pty.openpty()
    environment = {"TERM": "xterm-256color", **variables}
    assert subprocess.run([BERTH, "check", *files], stdout=terminal, stderr=terminal, env=environment).returncode == 1
    os.close(terminal)
    shown = "".join(lines_on(screen))
    assert "warning:" in shown
    assert "misstates itself" in shown
    assert ("\x1b" in shown) == coloured


def lines_on(screen):
    with suppress(OSError), os.fdopen(screen, encoding="utf-8") as stream:  # Linux ends a terminal with an error
        yield from stream


def interrupted(command, folder):
    """What it says on a dumb terminal after a Ctrl-C, which comes once its progress shows something to keep."""
    screen, terminal = pty.openpty()
    streams = {"stdout": subprocess.PIPE, "stderr": terminal, "text": True, "env": os.environ | {"TERM": "dumb"}}
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **streams) as process:
        os.close(terminal)
        try:
            lines = lines_on(screen)
            assert any("Ctrl-C keeps" in line for line in lines)
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does: the workers get it too
            out, _ = process.communicate(timeout=120)
            err = "".join(lines)
        finally:
            process.kill()
    assert process.returncode == 0
    assert "Traceback" not in err
    assert "\x1b" not in out + err
    return err


def test_progress_is_shown_and_ctrl_c_keeps_the_best_plan(tmp_path):
    save(tmp_path / "epoch.json", instance := generate(nodes=150, load=2))
    command = [BERTH, "solve", "epoch.json", "--time-limit", "3600", "--output", "plan.json"]
    assert "Interrupted" in interrupted(command, tmp_path)
    plan = load_plan(tmp_path / "plan.json")
    assert plan.placements
    assert check(instance, plan).valid


def test_ctrl_c_keeps_the_front_so_far(tmp_path):
    save(tmp_path / "epoch.json", instance := generate(nodes=40, load=0.5))
    command = [BERTH, "pareto", "epoch.json", "--objectives", "cost,completion", "--solver", "nsga2"]
    err = interrupted([*command, "--time-limit", "3600", "--max-plans", "5", "--output", "front.json"], tmp_path)
    assert "keeping the best front" in err
    assert check_front(instance, load_front(tmp_path / "front.json")).valid


@pytest.mark.parametrize("command", ["generate --nodes 3", "demo --list", "--help"])
def test_a_closed_pipe_ends_it_quietly(command):
    reading, writing = os.pipe()
    os.close(reading)
    ran = subprocess.run([BERTH, *command.split()], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (ran.stderr, ran.returncode) == (b"", 141)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that is always full")
def test_a_full_disk_is_an_error_and_no_traceback():
    with Path("/dev/full").open("wb") as full:
        ran = subprocess.run([BERTH, "demo", "--list"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (ran.stderr, ran.returncode) == ("error: No space left on device\n", 2)


def test_progress_goes_to_no_pipe_or_file(capfd):
    line = StatusLine(first_log_seconds=0)
    line.draw("half done")
    line.clear()
    assert capfd.readouterr() == ("", "")
