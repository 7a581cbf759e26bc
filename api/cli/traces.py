"""The flags with which `berth import trace` and `berth simulate` read a trace."""

from typing import TYPE_CHECKING, Annotated

import typer

from api.cli import files
from api.cli.terminal import tell
from instances.errors import from_source

if TYPE_CHECKING:
    from instances.instance import Instance

Cluster = Annotated[
    str | None,
    typer.Option(
        metavar="FILE", help="An instance with the nodes, queues and policy for a trace. Default: the trace's own."
    ),
]
Format = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="alibaba, philly, helios, slurm, csv, store or journal. Default: detected."),
]
Start = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Skip this much of the trace, such as 30d; or `busiest`, with --length."),
]
Length = Annotated[str | None, typer.Option(metavar="TIME", help="Take the jobs that arrive within this, such as 14d.")]
Runtimes = Annotated[
    str | None,
    typer.Option(
        metavar="stated|true|none", help="Which of a trace's run times the scheduler is told. Default: stated."
    ),
]
Label = Annotated[str | None, typer.Option(metavar="TEXT", help="Of a store's epochs, only those with this label.")]


def read_trace_instance(
    source: str,
    cluster: str | None = None,
    format: str | None = None,
    start: str | None = None,
    length: str | None = None,
    runtimes: str | None = None,
    label: str | None = None,
    data: bytes | None = None,
) -> "Instance":
    """Tells what was skipped, guessed or changed. `data` is the source's content, if it has been read already."""
    from instances.importers.traces import read_cluster, read_trace, trace_instance

    files.require_one_stdin(source, cluster)
    nodes = None if cluster is None else read_cluster(files.name_of(cluster), files.read_bytes(cluster))
    if source == files.STREAM and data is None:
        data = files.read_bytes(source)
    trace = read_trace(files.name_of(source), format, label=label, data=data)
    for note in trace.notes:
        tell(note)
    with from_source("the database" if "://" in source else files.name_of(source)):
        return trace_instance(
            trace, nodes, start=start or 0, length=length, runtimes=runtimes or "stated", on_note=tell
        )
