"""The manual's examples run: all those of the README and the three paths, and elsewhere those on the samples."""

import ast
import re
from itertools import pairwise, takewhile
from pathlib import Path

import pytest

from formulations.lowering import lower
from formulations.valuation import goals
from optimizer import load
from solvers import catalogue
from solvers.budget import Budget
from tests.support.manual import PAGES, ROOT, Reader, blocks_of, commands, unhurried

PATHS = ("README.md", "docs/endpoint.md", "docs/fronts.md", "docs/planning.md")
SAMPLE = re.compile("(quickstart|tradeoff|replays/day).yaml")


def blocks(page, language):
    return [block.text for block in blocks_of(page) if block.language == language]


def berth_commands(page):
    return [words[1:] for block in blocks_of(page) for words, _ in commands(block) if words[0] == "berth"]


@pytest.fixture
def _beside_the_samples(berth, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    Path("epoch.json").unlink()
    Path("instances").symlink_to(ROOT / "instances")


@pytest.mark.usefixtures("_beside_the_samples")
@pytest.mark.parametrize("page", PATHS)
def test_a_path_can_be_followed_from_top_to_bottom(page, berth, service):
    reader = Reader(berth, service.url)
    for block in blocks_of(page):
        reader.follow(block)
    assert reader.ran > 3


@pytest.mark.usefixtures("_beside_the_samples")
@pytest.mark.parametrize("page", ["docs/cli.md", "docs/replay.md"])
def test_the_commands_on_the_samples(page, berth):
    runnable = [words for words in berth_commands(page) if any(map(SAMPLE.search, words))]
    assert runnable
    for words in runnable:
        assert berth(*words).code == 0, words


@pytest.mark.usefixtures("_beside_the_samples")
@pytest.mark.parametrize("page", ["docs/cli.md", "docs/fronts.md", "docs/replay.md"])
def test_the_output_shown_is_what_a_command_above_it_prints(page, berth, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = [pair for pair in pairwise(blocks_of(page)) if pair[1].language == "text"]
    assert shown
    for above, output in shown:
        (_, *words), _ = next(commands(above))
        printed = berth(*words, *unhurried(words, work=10)).out
        assert re.search(pattern_of(output.text), printed, re.DOTALL), printed


def pattern_of(text):
    """`...` stands for what is left out."""
    return ".*".join(re.escape(part.strip()) for part in text.split("..."))


def test_the_python_examples(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec("\n".join(blocks("docs/python.md", "python")), {})
    assert "ablation no_room" in capsys.readouterr().out


def test_every_command_and_flag_exists(berth):
    """They are parsed before `--help` takes effect, and nothing is run."""
    assert berth("solve", "--no-such-flag", "--help").code == 2
    shown = {tuple(takewhile("|".__ne__, words)) for page in PAGES for words in berth_commands(page)}
    for words in sorted(shown):
        assert berth(*(word.strip("[]") for word in words), "--help").code == 0, words


def test_every_import_resolves():
    examples = [text for page in PAGES for language in ("python", "py") for text in blocks(page, language)]
    imports = [each for text in examples for each in ast.parse(text).body if isinstance(each, ast.ImportFrom)]
    assert imports
    exec(compile(ast.Module(imports, []), "the manual", "exec"), {})


def test_the_example_of_a_solver():
    names = {}
    exec(*blocks("docs/development/solvers.md", "python"), names)
    problem = lower(load(ROOT / "instances/samples/quickstart.yaml")).problem
    record = catalogue.run("greedy", problem, Budget(), gap=0)
    record.best = problem.fallback(), goals(problem, problem.fallback())
    names["restarts"](record, Budget(work=0.02))
    assert record.goals == pytest.approx(goals(problem, record.assignment))
    assert not record.would_take(goals(problem, problem.fallback()))
    assert (record.assignment.option != problem.fallback().option).any()
