"""Reruns the commands in docs/whatif/study.md, and writes what they print under them."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "whatif" / "study.md"
FOLDER = PAGE.with_suffix("")
COLUMNS = "120"
_CUT = "\n\n...\n"  # a transcript that ends so keeps as many paragraphs as it has
_TRANSCRIPT = re.compile(r"^```console\n\$ (berth [^\n]*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def rerun(page: str, berth: Callable[[Sequence[str]], str]) -> str:
    """`berth` gives what the command prints for these arguments, in the study's folder."""

    def transcript(found: re.Match[str]) -> str:
        printed = "\n".join(line.rstrip() for line in berth(shlex.split(found[1])[1:]).splitlines()).strip("\n")
        if found[2].endswith(_CUT):
            printed = "\n\n".join(printed.split("\n\n")[: found[2].count("\n\n")]) + _CUT.rstrip("\n")
        return f"```console\n$ {found[1]}\n{printed}\n```"

    return _TRANSCRIPT.sub(transcript, page)


def _berth(arguments: Sequence[str]) -> str:
    command, env = [sys.executable, "-m", "api.cli", *arguments], os.environ | {"COLUMNS": COLUMNS}
    return subprocess.run(command, cwd=FOLDER, env=env, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


if __name__ == "__main__":
    PAGE.write_text(rerun(PAGE.read_text(encoding="utf-8"), _berth), encoding="utf-8")
