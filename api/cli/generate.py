from typing import Annotated

import typer

from api.cli import files
from api.cli.options import InstanceOutput, Seed


def generate(
    nodes: Annotated[int, typer.Option(metavar="N", help="The size of the cluster.")] = 50,
    load: Annotated[
        float, typer.Option(metavar="FACTOR", help="Pending jobs ask for this many times the GPUs that are free.")
    ] = 0.7,
    busy: Annotated[float, typer.Option(metavar="FRACTION", help="The GPUs that running jobs hold.")] = 0.5,
    additions: Annotated[
        list[str] | None,
        typer.Option(
            "--with", metavar="NAMES", help="More of the model, such as queues,elastic,movable; or all. May repeat."
        ),
    ] = None,
    seed: Seed = 0,
    output: InstanceOutput = files.STREAM,
) -> None:
    """Make up a realistic instance.

    The same flags always give the same instance.

    \b
    Example:
      berth generate --nodes 200 --load 2 --with queues | berth solve -
    """
    target = files.writable(output)

    from instances.generator import generate

    names = [name.strip() for given in additions or () for name in given.split(",")]
    files.write_instance(generate(nodes, load, seed, busy=busy, additions=names), target)
