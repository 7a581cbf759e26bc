"""`--help`: what it loads, and its examples."""

import re
import shlex
import subprocess
import sys

import pytest
import typer

from api.cli import app, studies

# Anything more is paid for at every start. Typer needs the second and third.
LIGHT = {"typer", "annotated_doc", "shellingham", "api", "instances", "solvers"}
LOADING = """
import atexit, sys
before = set(sys.modules)
atexit.register(lambda: print(*set(sys.modules) - before, file=sys.stderr))
from api.cli import main
main()
"""


def below(command, path):
    yield path, command
    group = typer.main.get_group(studies.app) if path == "berth whatif" else command
    for name, each in getattr(group, "commands", {}).items():
        yield from below(each, f"{path} {name}")


COMMANDS = dict(below(typer.main.get_command(app), "berth"))


def test_help_loads_no_library_but_typer():
    ran = subprocess.run([sys.executable, "-c", LOADING, "--help"], capture_output=True, text=True, check=True)
    assert "Commands:" in ran.stdout
    packages = {name.partition(".")[0] for name in ran.stderr.split()} - sys.stdlib_module_names
    assert "typer" in packages
    assert packages <= LIGHT


@pytest.mark.parametrize("path", COMMANDS)
def test_help_cuts_no_summary_short_and_doubles_no_marks(berth, monkeypatch, path):
    monkeypatch.setenv("COLUMNS", "80")
    printed = berth(*path.split()[1:], "--help").out
    assert "..." not in printed.partition("Commands:")[2]
    assert not re.search(r"\[\[|\.\.\.[]}]\.\.\.", printed.splitlines()[0])


@pytest.mark.parametrize("path", COMMANDS)
def test_help_has_an_example_whose_flags_exist(berth, path):
    ran = berth(*path.split()[1:], "--help")
    assert ran.code == 0
    examples = ran.out.partition("Example:")[2].partition("Options:")[0].replace("\\\n", " ")
    calls = [part.strip() for line in examples.splitlines() for part in line.split(" | ")]
    assert any(call.startswith(path) for call in calls)
    for call in (call for call in calls if call.startswith("berth ")):
        command = COMMANDS[max((each for each in COMMANDS if f"{call} ".startswith(f"{each} ")), key=len)]
        flags = {word.partition("=")[0] for word in shlex.split(call, comments=True) if word.startswith("--")}
        assert flags <= {flag for parameter in command.params for flag in parameter.opts}, call
