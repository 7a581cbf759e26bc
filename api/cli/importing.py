from typing import Annotated

import typer

from api.cli import files
from api.cli.options import InstanceOutput
from api.cli.terminal import tell

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


@app.callback()
def importing() -> None:
    """Make an instance from a public data set.

    \b
    Example:
      berth import alibaba nodes.csv pods.csv --output epoch.json
    """


@app.command()
def alibaba(
    nodes: Annotated[str, typer.Argument(metavar="NODES.csv", help="The node list.")],
    pods: Annotated[str, typer.Argument(metavar="PODS.csv", help="A pod list.")],
    output: InstanceOutput = files.STREAM,
) -> None:
    """Read Alibaba's 2023 GPU trace as one epoch.

    Every node is empty and every pod is pending.

    \b
    Example:
      berth import alibaba openb_node_list_gpu_node.csv \\
        openb_pod_list_default.csv --output openb.json
    """
    target = files.writable(output, nodes, pods)

    from instances.importers import alibaba

    files.write_instance(alibaba.load(nodes, pods), target)


@app.command()
def gavel(
    throughputs: Annotated[str, typer.Argument(metavar="THROUGHPUTS.json", help="Gavel's measurements.")],
    into: Annotated[
        str | None, typer.Option(metavar="FILE", help="An instance to add the table to. Default: an empty one.")
    ] = None,
    output: InstanceOutput = files.STREAM,
) -> None:
    """Read how much pairs of models slow each other on a GPU.

    The result is a table of `slowdowns`, which applies to jobs that name a `profile`.

    \b
    Example:
      berth import gavel simulation_throughputs.json \\
        --into epoch.yaml --output measured.json
    """
    target = files.writable(output, throughputs, *filter(None, [into]))

    from instances.importers import gavel

    instance = gavel.load(throughputs, None if into is None else files.read_instance(into))
    files.write_instance(instance, target)
    if target != files.STDOUT:
        tell(f"It has slowdowns for {', '.join(instance.slowdowns)}")
