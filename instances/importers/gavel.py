"""Gavel's measured throughputs as a table of `slowdowns`.

The file gives steps a second: `[gpu][job]["null"]` alone, and `[gpu][job][neighbour]` for both when they share a GPU.
"""

import math
import re
from pathlib import Path
from typing import Any

from instances.decoding import decode, read_file
from instances.errors import Flaw, InputError, Steps, from_source, quote
from instances.fields import NEVER
from instances.instance import Instance
from instances.reading import to_instance

_JOB = re.compile(r"\((['\"])(?P<profile>.+)\1, *(?P<gpus>[0-9]+)\)")
_ALONE = "null"
_SPREAD_OUT = "_unconsolidated"
_DECIMALS = 4


def load(path: str | Path, into: Instance | None = None) -> Instance:
    """An instance that holds only the table or, given `into`, that instance with the table added.

    GPU types are spelled as on the nodes of `into`, and otherwise in capitals. Only one-GPU jobs can share.
    """
    spellings = {node.gpu_type.upper(): node.gpu_type for node in (into.nodes if into else ()) if node.gpu_type}
    with from_source(path):
        tables = {
            spellings.get(gpu.upper(), gpu.upper()): _slowdowns((gpu,), jobs)
            for gpu, jobs in _map((), decode(read_file(path))).items()
            if not gpu.endswith(_SPREAD_OUT)
        }
        measured = to_instance({"slowdowns": {gpu: table for gpu, table in tables.items() if table}})
        if not measured.slowdowns:
            raise InputError("has no throughputs of two one-GPU jobs on one GPU")
    return into.model_copy(update={"slowdowns": into.slowdowns | measured.slowdowns}) if into else measured


def _slowdowns(path: Steps, jobs: object) -> dict[str, dict[str, float | str]]:
    table: dict[str, dict[str, float | str]] = {}
    for job, measurements in _map(path, jobs).items():
        if (profile := _profile(here := (*path, job))) is None:
            continue
        if _ALONE not in _map(here, measurements):
            raise _fault(here, f'lacks "{_ALONE}", the throughput of the job alone')
        alone = _throughput((*here, _ALONE), measurements[_ALONE])
        for other, pair in measurements.items():
            if other != _ALONE and (neighbour := _profile((*here, other))):
                table.setdefault(profile, {})[neighbour] = _slowdown((*here, other), alone, pair)
    return table


def _slowdown(path: Steps, alone: float, pair: object) -> float | str:
    """A throughput of 0 means that the pair could not run. One above `alone` is noise."""
    if not isinstance(pair, list) or len(pair) != 2:
        raise _fault(path, "must be a list of two throughputs")
    own, others = (_throughput((*path, index), value) for index, value in enumerate(pair))
    return max(1.0, round(alone / own, _DECIMALS)) if alone and own and others else NEVER


def _profile(path: Steps) -> str | None:
    """The model that the path's last key names, if it runs on one GPU."""
    match = _JOB.fullmatch(str(path[-1]).strip())
    if match is None:
        raise _fault(path, "is not a job in Gavel's form, such as ('A3C', 1)")
    return match["profile"] if match["gpus"] == "1" else None


def _throughput(path: Steps, value: Any) -> float:
    try:
        if not isinstance(value, bool) and 0 <= float(value) < math.inf:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise _fault(path, f"must be a throughput of 0 or more, not {quote(value)}")


def _map(path: Steps, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _fault(path, f"must be a map, not {quote(value)}")
    return value


def _fault(path: Steps, cause: str) -> InputError:
    return InputError([Flaw.at(path, cause)])
