"""Cells that hold a measure, whose unit may stand in the header: `Memory (GB)`, `runtime_h`, `Price $/h`.

Each `*_in(unit)` gives the reader of such a column's cells, or raises ValueError. A cell's own unit comes first.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from instances.errors import quote
from instances.quantities import amount, number, seconds

Reader = Callable[[str], Any]

_WORD = re.compile(r"[A-Z]?[a-z]+[0-9]*|[A-Z]+(?:s\b|(?![a-z]))[0-9]*|[^\W_]+|[$€£¥₹#%]")
_FILLERS = ("in", "per")
_BARE = re.compile(r"[-+−]?[\d.,'’_\s]+(?:[eE][-+]?\d+)?")
_SIZE = re.compile(r".*\d\s*(?:[GT]|(?i:[kmgtp](?:i|i?b)))")
_LEAST_LIKELY_BYTES = 2**23  # Slurm writes a node's 2 TB as 2000000
_TRUTH = {
    **dict.fromkeys(["true", "yes", "y", "1", "x", "✓"], True),
    **dict.fromkeys(["false", "no", "n", "0"], False),
}


def splits(heading: str) -> Iterator[tuple[str, str, str]]:
    """Each way to cut it, longest name first: the name with no case or spacing, the rest as a unit, and as written."""
    words = list(_WORD.finditer(heading[:200]))
    for cut in range(len(words), 0, -1):
        unit = "".join(word[0] for word in words[cut:] if word[0].lower() not in _FILLERS)
        yield "".join(word[0] for word in words[:cut]).casefold(), unit, heading[words[cut - 1].end() :]


def is_bare(cell: str) -> bool:
    return bool(_BARE.fullmatch(cell))


def bytes_in(unit: str) -> Reader:
    unit = unit.upper() if unit in list("gt") else unit
    if unit and not (unit.isalpha() and _reads(amount, f"1 {unit}") >= 1):
        raise ValueError(f"{quote(unit)} is not a unit of size, such as GB or GiB")

    def read(cell: str) -> float:
        size = amount(f"{cell} {unit}" if unit and is_bare(cell) else cell)
        if 0 < size < _LEAST_LIKELY_BYTES and is_bare(cell) and not unit:
            raise ValueError(f"{quote(cell)} would be bytes; add a unit, as in 16Gi, or put (GB) in the header")
        if size and cell.endswith("m"):
            raise ValueError(f"{quote(cell)} would be thousandths of a byte; write {cell[:-1]}Mi or {cell[:-1]}MB")
        return size

    return read


def seconds_in(unit: str) -> Reader:
    scale = _reads(seconds, f"1 {unit.lower()}") if unit else 1
    if unit and not (unit.isalpha() and scale):
        raise ValueError(f"{quote(unit)} is not a unit of time, such as s, min, h or days")
    return lambda cell: seconds(round(number(cell) * scale, 6)) if unit and is_bare(cell) else seconds(cell)


def cores_in(unit: str) -> Reader:
    suffix = "m" if unit.lower() in ("m", "milli", "millicores") else ""
    if not suffix and unit.lower() not in ("", "cores", "vcpu", "vcpus", "count", "#"):
        raise ValueError(f"{quote(unit)} is not a unit of cpu, such as cores or millicores")

    def read(cell: str) -> float:
        if _SIZE.fullmatch(cell):
            raise ValueError(f"{quote(cell)} is a size, not a number of cores; is it in the wrong column?")
        digits = re.sub(r"(?i)\s*(?:cores?|v?cpus?)$", "", cell)
        return amount(cell + suffix if is_bare(cell) else digits)

    return read


def truth(cell: str) -> bool:
    if cell.casefold() not in _TRUTH:
        raise ValueError(f"must be true or false, not {quote(cell)}")
    return _TRUTH[cell.casefold()]


def items(cell: str) -> list[str]:
    return [item for part in re.split(r"[|;,\n]", cell) if (item := part.strip())]


def _reads(parse: Callable[[str], float], text: str) -> float:
    try:
        return parse(text)
    except ValueError:
        return 0
