"""The examples in the pages about the ways in do run."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_python_examples(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec("\n".join(blocks("docs/python.md", "python")), {})
    assert "ablation no_room" in capsys.readouterr().out


def test_the_commands_on_the_sample(berth):
    Path("instances").symlink_to(ROOT / "instances")
    lines = [
        line
        for page in ("README.md", "docs/cli.md", "docs/fronts.md", "docs/replay.md")
        for block in blocks(page, "sh")
        for line in block.splitlines()
    ]
    commands = [
        shlex.split(line, comments=True)[1:]
        for line in lines
        if re.search("(quickstart|tradeoff|replays/day).yaml", line)
    ]
    assert len(commands) > 5
    for command in commands:
        assert berth(*command).code == 0, command
