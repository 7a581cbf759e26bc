"""What is wrong with a user's input, as data and in words."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

MAX_FLAWS = 1000
MAX_FLAWS_SHOWN = 50
MAX_QUOTED_LENGTH = 80
_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,79}")
_PLAIN_TEXT = re.compile(rf"[A-Za-z0-9_./-]{{0,{MAX_QUOTED_LENGTH - 2}}}")

Steps = tuple[str | int, ...]
Fault = tuple[Steps, str]  # a path within some entry, and a cause


@dataclass(frozen=True)
class Flaw:
    """One fault: its `place` in words, its `cause`, the keys and indices that lead to it, and its `line` if known."""

    place: str
    cause: str
    path: Steps = ()
    line: int | None = None

    @classmethod
    def at(cls, path: Steps, cause: str, name: object = None) -> "Flaw":
        """`name` is that of the node, job or other list entry in which the path starts."""
        if isinstance(name, str) and len(path) >= 2 and isinstance(path[1], int):
            parts = [f"{_spell(path[:2])} {quote(name)}", _spell(path[2:])]
            return cls(": ".join(filter(None, parts)), cause, path)
        return cls(_spell(path), cause, path)

    def under(self, key: str) -> "Flaw":
        """As seen from a document that holds this one under `key`."""
        return Flaw(f"{key}: {self.place}".removesuffix(": "), self.cause, (key, *self.path), self.line)

    def __str__(self) -> str:
        return ": ".join(filter(None, (f"line {self.line}" if self.line else "", self.place, self.cause)))


class InputError(ValueError):
    """Input that Berth refuses. `flaws` lists everything found wrong with it; `source` is the file, if any."""

    def __init__(self, flaws: str | Iterable[Flaw], source: str | None = None) -> None:
        self.flaws = (Flaw("", flaws),) if isinstance(flaws, str) else tuple(flaws)
        self.source = source
        super().__init__(self.flaws, source)

    def __str__(self) -> str:
        prefix = f"{printable(self.source)}: " if self.source else ""
        lines = [f"{prefix}{flaw}" for flaw in self.flaws[:MAX_FLAWS_SHOWN]]
        if (hidden := len(self.flaws) - len(lines)) > 0:
            lines.append(f"... and {'at least ' if len(self.flaws) >= MAX_FLAWS else ''}{hidden:,} more")
        return "\n".join(lines)


class ReadableError(InputError):
    """Faults such as a repeated key, in spite of which there are `documents` to search for more."""

    def __init__(self, flaws: Iterable[Flaw], documents: list[Any] | None = None) -> None:
        super().__init__(flaws)
        self.documents = documents or []


@contextmanager
def from_source(source: str | Path) -> Iterator[None]:
    """Names the file in any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(error.flaws, error.source or str(source)) from None


def quote(value: object) -> str:
    """A user's value, fit for a message: short, on one line, and with no terminal escapes."""
    if isinstance(value, str) and _PLAIN_TEXT.fullmatch(value):
        return f'"{value}"'
    if isinstance(value, dict):
        return "a map"
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"
    text = json.dumps(value, ensure_ascii=False, default=str)
    if len(text) > MAX_QUOTED_LENGTH:
        text = text[: MAX_QUOTED_LENGTH - 3] + "..."
    return printable(text)


def printable(text: str) -> str:
    return text if text.isprintable() else text.encode("unicode_escape").decode()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """`; did you mean "..."?` for the nearest known word, or nothing if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in sorted(known) if len(candidate) <= MAX_QUOTED_LENGTH}
    nearest = get_close_matches(word.casefold()[:MAX_QUOTED_LENGTH], by_folded, n=1, cutoff=cutoff)
    return f"; did you mean {quote(by_folded[nearest[0]])}?" if nearest else ""


class Suggester:
    """`suggestion` on a budget: thousands of unknown names among thousands of known ones would take minutes."""

    def __init__(self, comparisons: int = 25_000) -> None:
        self._left = comparisons
        self._given: dict[tuple[str, int], tuple[str, Collection[str]]] = {}  # holds `known`, to keep its id its own

    def suggestion(self, word: str, known: Collection[str]) -> str:
        if (key := (word, id(known))) not in self._given:
            if len(known) > self._left:
                return ""
            self._left -= len(known)
            self._given[key] = suggestion(word, known), known
        return self._given[key][0]


def _spell(path: Sequence[str | int]) -> str:
    return "".join(_spell_step(step) for step in path).removeprefix(".")


def _spell_step(step: str | int) -> str:
    if isinstance(step, str) and _PLAIN_KEY.fullmatch(step):
        return f".{step}"
    return f"[{quote(step)}]"
