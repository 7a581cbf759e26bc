"""The manual's pages, and a reader who follows one from top to bottom."""

import json
import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = ["README.md", *sorted(page.relative_to(ROOT).as_posix() for page in (ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
ADDRESS = re.compile(r"(?:http://)?localhost:8080")


class Block(NamedTuple):
    language: str
    text: str
    introduction: str  # the paragraph before it


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks_of(page):
    text = text_of(page)
    return [
        Block(found[1], found[2], text[: found.start()].rstrip().rsplit("\n\n", 1)[-1])
        for found in FENCED.finditer(text)
    ]


def commands(block):
    """Each as its words, with the output that a `console` block shows for it."""
    text = block.text.replace("\\\n", " ")
    if block.language == "sh":
        entries = text.splitlines()
    else:
        entries = re.split(r"^\$ ", text, flags=re.MULTILINE) if block.language == "console" else []
    for line, _, shown in (entry.partition("\n") for entry in entries):
        if words := shlex.split(line, comments=True):
            yield words, shown


def includes(whole, part):
    if isinstance(part, dict):
        return all(key in whole and includes(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(includes, whole, part))
    return whole == part


def unhurried(arguments, work=1):
    """A work limit in place of the clock, so that a busy machine prints the same."""
    return [f"--work-limit={work}"] if arguments[0] in ("solve", "pareto") and "--front" not in arguments else []


class Reader:
    """Works in the current folder. What a page sends to the default port goes to the service at `url`."""

    def __init__(self, berth, url):
        self._berth, self._url, self._answer, self._names = berth, url, "", {}
        self.ran = 0

    def follow(self, block):
        if name := re.search(r"Save this as `(.+?)`", block.introduction):
            Path(name[1]).write_text(block.text, encoding="utf-8")
        elif block.language == "json":
            assert includes(json.loads(self._answer), json.loads(block.text)), self._answer
        elif block.language == "python":
            exec(ADDRESS.sub(self._url, block.text), self._names)
            self.ran += 1
        for words, shown in commands(block):
            self._answer = self._run(words)
            assert self._answer.startswith(shown.removesuffix("...\n")), f"{shlex.join(words)} prints\n{self._answer}"

    def _run(self, words):
        match words:
            case ["make", target]:  # too slow to run here, and CI runs `make test` itself
                assert re.search(rf"^{target}:", text_of("Makefile"), re.MULTILINE), words
            case [".", ".venv/bin/activate"] | ["berth", "serve"] | ["berth", "demo", "--web"]:
                pass  # the service is up already, and the demo's has tests of its own
            case ["berth", *arguments]:
                ran = self._berth(*arguments, *unhurried(arguments))
                assert ran.code == 0, (words, ran.err)
                self.ran += 1
                return ran.out
            case ["curl", *arguments, address] if ADDRESS.match(address):
                url = re.sub(r"time_limit=\d+", "work_limit=1", ADDRESS.sub(self._url, address))
                command = ["curl", "-q", "-sS", "--fail", "--noproxy", "*", *arguments, url]
                self.ran += 1
                return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=300).stdout
            case _:
                raise AssertionError(f"the reader can't run {shlex.join(words)}")
        return ""
