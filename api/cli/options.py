"""Arguments and flags that several commands share."""

import math
from typing import Annotated

import typer

from api.limits import MAX_SEED, MAX_THREADS


def non_negative(value: float | None) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise typer.BadParameter(f"must be a finite number, 0 or more, not {value:g}")
    return value


InstanceFile = Annotated[
    str, typer.Argument(metavar="FILE", help="The instance: JSON or YAML, gzipped or not; - for standard input.")
]
InstanceOutput = Annotated[
    str,
    typer.Option(
        "--output", "-o", metavar="FILE", help="Where to write the instance: .json or .yaml, with .gz to compress."
    ),
]
Solver = Annotated[str, typer.Option(metavar="NAME", help="As in `berth solve`.")]
TimeLimit = Annotated[
    float, typer.Option(metavar="SECONDS", callback=non_negative, help="Wall time, reading and checking included.")
]
WorkLimit = Annotated[
    float | None,
    typer.Option(
        metavar="UNITS",
        callback=non_negative,
        help="In place of the time limit, so that the answer repeats exactly. A unit is about a second on one core.",
    ),
]
Seed = Annotated[int, typer.Option(min=0, max=MAX_SEED, metavar="N", help="Seeds every random choice.")]
Threads = Annotated[
    int | None, typer.Option(min=1, max=MAX_THREADS, metavar="N", help="Default: all the cores allowed.")
]
PolicyFile = Annotated[
    str | None,
    typer.Option(
        "--policy", metavar="POLICY", help="A file or a preset, such as thrifty, to lay over the instance's policy."
    ),
]
LearnedFile = Annotated[
    str | None,
    typer.Option(
        "--learned", metavar="MODEL", help="A model from `berth learn`: predict the run times of jobs that state none."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the JSON document alone, in place of the summary.")]
