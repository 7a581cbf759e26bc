"""What is wrong with a user's input, as data and in words."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

MAX_FLAWS_SHOWN = 50
MAX_QUOTED_LENGTH = 80

Steps = tuple[str | int, ...]


@dataclass(frozen=True)
class Flaw:
    """One fault: its `place` in words, its `cause`, and the keys and indices that lead to it in the document."""

    place: str
    cause: str
    path: Steps = ()

    @classmethod
    def at(cls, path: Steps, cause: str, name: object = None) -> "Flaw":
        """`name` is that of the node, job or other list entry in which the path starts."""
        if isinstance(name, str) and len(path) >= 2 and isinstance(path[1], int):
            parts = [f"{_spell(path[:2])} {quote(name)}", _spell(path[2:])]
            return cls(": ".join(filter(None, parts)), cause, path)
        return cls(_spell(path), cause, path)

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}" if self.place else self.cause


class InputError(ValueError):
    """Input that Berth refuses. `flaws` lists everything found wrong with it; `source` is the file, if any."""

    def __init__(self, flaws: str | Iterable[Flaw], source: str | None = None) -> None:
        self.flaws = (Flaw("", flaws),) if isinstance(flaws, str) else tuple(flaws)
        self.source = source
        super().__init__(self.flaws, source)

    def __str__(self) -> str:
        prefix = f"{self.source}: " if self.source else ""
        lines = [f"{prefix}{flaw}" for flaw in self.flaws[:MAX_FLAWS_SHOWN]]
        if (hidden := len(self.flaws) - len(lines)) > 0:
            lines.append(f"... and {hidden:,} more")
        return "\n".join(lines)


def quote(value: object) -> str:
    """A user's value, fit for a message: short, on one line, and with no terminal escapes."""
    if isinstance(value, dict):
        return "a map"
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"
    text = json.dumps(value, ensure_ascii=False, default=str)
    if len(text) > MAX_QUOTED_LENGTH:
        text = text[: MAX_QUOTED_LENGTH - 3] + "..."
    return text if text.isprintable() else text.encode("unicode_escape").decode()


def suggestion(word: str, known: Iterable[str]) -> str:
    """`; did you mean "..."?` for the nearest known word, or nothing if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(word.casefold()[:MAX_QUOTED_LENGTH], by_folded, n=1)
    return f"; did you mean {quote(by_folded[nearest[0]])}?" if nearest else ""


def _spell(path: Sequence[str | int]) -> str:
    return "".join(_spell_step(step) for step in path).removeprefix(".")


def _spell_step(step: str | int) -> str:
    if isinstance(step, str) and step.replace("-", "_").isidentifier() and len(step) < MAX_QUOTED_LENGTH:
        return f".{step}"
    return f"[{quote(step)}]"
