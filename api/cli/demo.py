import shlex
from typing import Annotated

import typer

from api.cli.pareto import find
from api.cli.solve import solve
from api.cli.terminal import show, tell

_TRADING = "tradeoff"


def demo(
    sample: Annotated[str | None, typer.Argument(metavar="SAMPLE", help="Default: the first of --list.")] = None,
    list_samples: Annotated[bool, typer.Option("--list", help="Name the samples and their files.")] = False,
    web: Annotated[bool, typer.Option("--web", help="Serve the pages on solved samples, and open them.")] = False,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="For --web. Default: any free port.")
    ] = None,
) -> None:
    """Solve one of Berth's samples, and show a Pareto front.

    \b
    Example:
      berth demo
      berth demo --list
      berth demo --web
    """
    from instances import samples

    if web and (sample or list_samples):
        raise typer.BadParameter("it shows every sample, and takes neither SAMPLE nor --list", param_hint="--web")
    if port is not None and not web:
        raise typer.BadParameter("it needs --web", param_hint="--port")
    if web:
        from api.cli.demo_web import serve_demo

        serve_demo(port or 0)
        return
    if list_samples:
        for name in samples.names():
            typer.echo(f"{name:<14}{samples.path(name)}")
        return
    file = str(samples.path(sample or samples.names()[0]))
    tell(f"$ berth solve {shlex.quote(file)}\n")
    solve(file)
    if sample in (None, _TRADING):
        _trade(str(samples.path(_TRADING)))
    tell(f"\nEach sample is short and commented: copy one and change it. The samples are {', '.join(samples.names())}.")


def _trade(file: str) -> None:
    from optimizer.report.front.summary import front_summary

    tell(f"\n$ berth pareto {shlex.quote(file)} --objectives cost,completion --solver exact\n")
    instance, front = find(file, None, ("cost", "completion"), {"solver": "exact", "device": "auto"})
    show(front_summary(instance, front, picked=None, adopted=None))
