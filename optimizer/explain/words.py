"""Numbers and names in sentences. They are finer than in `report.words`, since a remedy is typed into an instance."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from instances.errors import quote

NAMES_SHOWN = 3
PHRASES_KEPT = 4096  # the plans of a front say the same things thousands of times
_SIZE_UNITS = (("Ti", 2**40), ("Gi", 2**30), ("G", 10**9), ("Mi", 2**20), ("M", 10**6), ("Ki", 2**10))
_TIME_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def number(value: float) -> str:
    return f"{value:,.3f}".rstrip("0").rstrip(".") if abs(value) >= 0.001 else f"{value + 0.0:.2g}"


def signed(value: float) -> str:
    return f"+{number(value)}" if value > 0 else number(value)


@lru_cache(PHRASES_KEPT)
def counted(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def size(amount: float) -> str:
    """Exact if it is a whole number of a usual unit."""
    for unit, length in _SIZE_UNITS:
        if amount >= length and not amount % length:
            return f"{amount // length:.0f}{unit}"
    unit, length = next((each for each in _SIZE_UNITS if amount >= each[1]), (" bytes", 1))
    return f"{number(amount / length)}{unit}"


@lru_cache(PHRASES_KEPT)
def amount_of(resource: str, amount: float) -> str:
    match resource:
        case "gpus":
            return f"{number(amount)} of a GPU" if 0 < amount < 1 else counted(amount, "GPU")
        case "cpu":
            return counted(amount, "core")
        case "memory":
            return f"{size(amount)} of memory"
        case "gpu_memory":
            return f"{size(amount)} of GPU memory"
    return f"{number(amount)} of {quote(resource)}"


def duration(seconds: float) -> str:
    """As an instance would write it: `1h30m`."""
    text, left = "", round(seconds)
    for unit, length in _TIME_UNITS:
        if left >= length:
            text += f"{left // length}{unit}"
            left %= length
    return text or "0s"


def joined(parts: Iterable[str]) -> str:
    *others, last = list(parts) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def names(shown: Sequence[str], total: int | None = None) -> str:
    """The first few, and how many more there are."""
    parts = [quote(name) for name in shown[:NAMES_SHOWN]]
    hidden = (len(shown) if total is None else total) - len(parts)
    return joined([*parts, f"{hidden:,} more"] if hidden else parts)


def node_names(nodes: Iterable[str]) -> str:
    return names(list(dict.fromkeys(nodes)))
