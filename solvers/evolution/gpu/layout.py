"""The decoder's tables as the kernel takes them. Their C declarations are written from `Tables` itself."""

from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from formulations import problem
from formulations.problem import Flags, Floats
from solvers.evolution import genome, tables
from solvers.evolution.gpu import NoGpuError
from solvers.evolution.gpu.kernels import source
from solvers.evolution.tables import Tables, int_sizes, real_sizes

WARPS_PER_BLOCK = 4
BLOCKS = 6  # at once on a multiprocessor, which leaves a thread 80 registers: more hide latency, but spill
_LANES = 32
_SECTOR = 4  # words; rows are padded to whole sectors of memory
_AMOUNTS = ("part_demand", "part_whole", "part_share", "tally_limit")  # other integers are indices, and take 32 bits
_C_TYPES: dict[type, str] = {np.int32: "int", np.int64: "i64", np.float64: "double", np.uint8: "u8"}
_FILES = ("plan.cu", "cells.cu", "books.cu", "seating.cu", "judging.cu", "trading.cu", "decoder.cu")
_CONSTANTS = {
    problem: "NONE DEVICE NODE_LEVEL DEVICE_LEVEL AT_MOST COMPANY COMPANY_OR_FIRST SKEW PER_OTHER EXCESS",
    tables: "WINDOW SHORTLIST TRIES PARTNERS SPARE GAP HELD FREE COUNT SOFT HARD CELL_WIDTH",
    genome: "BYTES TRADING",
}


class Sizes(NamedTuple):
    """What the CPU reads off the arrays' shapes."""

    nodes: int
    jobs: int
    channels: int
    tastes: int
    tallies: int
    marks: int
    fills_at: int  # where each part of `Books.ints` starts
    options_at: int
    nodes_at: int
    devices_at: int
    keys_at: int
    anchor_ints: int  # padded; a warp's books then go on with the lifted job's old seats
    book_ints: int
    cells_at: int
    book_reals: int


def sizes_of(t: Tables) -> Sizes:
    *int_starts, ints = accumulate(int_sizes(t))
    *_, cells_at, reals = accumulate(real_sizes(t))
    old_seats = 2 * int(np.diff(t.slot_start).max(initial=1))
    counts = len(t.device_start) - 1, len(t.order), len(t.limit), len(t.taste), len(t.tally_kind), len(t.mark)
    return Sizes._make(
        (*counts, *int_starts, _padded(ints), _padded(ints) + _padded(old_seats), cells_at, _padded(reals))
    )


def _padded(words: int) -> int:
    return -(-words // _SECTOR) * _SECTOR


def table_arguments(t: Tables) -> list[Any]:
    """On the host, in the order of TABLE_PARAMETERS. Raises `NoGpuError` for a problem that is beyond the kernel."""
    sizes = sizes_of(t)
    if sizes.channels > _LANES:
        raise NoGpuError(f"the kernel follows at most {_LANES} objectives and limits, not {sizes.channels}")
    if (
        max(*sizes, *(getattr(each, "size", 0) for each in t)) >= 2**30
        or np.diff(t.device_start).max(initial=0) >= 2**24
    ):
        raise NoGpuError("the problem is too large for the kernel's 32-bit indices")
    values = t._asdict() | sizes._asdict()
    return [
        np.ascontiguousarray(values[name], element) if element else np.int32(values[name])
        for name, element in _fields().items()
    ]


def _fields() -> dict[str, type | None]:
    """Each array's element type on the device, and None for a number."""
    elements: dict[Any, type | None] = {int: None, Floats: np.float64, Flags: np.uint8}
    declared = Tables.__annotations__ | Sizes.__annotations__
    return {name: np.int64 if name in _AMOUNTS else elements.get(kind, np.int32) for name, kind in declared.items()}


@cache
def decoder_source(blocks: int = BLOCKS) -> str:
    constants = {name: getattr(module, name) for module, names in _CONSTANTS.items() for name in names.split()}
    constants |= {"WARPS_PER_BLOCK": WARPS_PER_BLOCK, "BLOCKS_PER_MULTIPROCESSOR": blocks}
    fields = {name: element and _C_TYPES[element] for name, element in _fields().items()}
    members = [f"Table<{kind}> {name};" if kind else f"int {name};" for name, kind in fields.items()]
    parameters = [f"const {kind}* t_{name}" if kind else f"int t_{name}" for name, kind in fields.items()]
    arguments = [f"{{t_{name}}}" if kind else f"t_{name}" for name, kind in fields.items()]
    declarations = [
        *(f"constexpr {'int' if value < 2**31 else 'i64'} {name} = {value};" for name, value in constants.items()),
        f"struct Tables {{ {' '.join(members)} }};",
        f"#define TABLE_PARAMETERS {', '.join(parameters)}",
        f"#define TABLE_ARGUMENTS {{{', '.join(arguments)}}}",
    ]
    return "\n".join([source("warp.cu"), *declarations, source(*_FILES)])
