import shlex
from typing import Annotated

import typer

from api.cli.solve import solve
from api.cli.terminal import tell


def demo(
    sample: Annotated[str | None, typer.Argument(metavar="[SAMPLE]", help="Default: the first of --list.")] = None,
    list_samples: Annotated[bool, typer.Option("--list", help="Name the samples and their files.")] = False,
) -> None:
    """Solve one of the samples that come with Berth.

    \b
    Example:
      berth demo
      berth demo --list
    """
    from instances import samples

    if list_samples:
        for name in samples.names():
            typer.echo(f"{name:<14}{samples.path(name)}")
        return
    file = str(samples.path(sample or samples.names()[0]))
    tell(f"$ berth solve {shlex.quote(file)}\n")
    solve(file)
    tell(f"\nThat file is short and commented: copy it and change it. The samples are {', '.join(samples.names())}.")
