from pathlib import Path
from typing import Annotated

import typer

from api.cli import files, traces
from api.cli.options import InstanceOutput
from api.cli.terminal import tell, warn

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


@app.callback()
def importing() -> None:
    """Make an instance from tables, a cluster or a trace.

    \b
    Example:
      berth import tables nodes.csv jobs.csv --output epoch.json
    """


@app.command()
def kubernetes(
    dumps: Annotated[
        list[str], typer.Argument(metavar="DUMP", help="What `kubectl get -o json` or `-o yaml` printed.")
    ],
    output: InstanceOutput = files.STREAM,
    config: Annotated[
        str | None, typer.Option(metavar="FILE", help="Prices, pools, queues and policy, as for `berth dispatch`.")
    ] = None,
    scheduler_name: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Whose pods to place; '*' is everyone's. Default: berth if some pod names it, or else everyone's.",
        ),
    ] = None,
    now: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Such as 2031-05-01T18:00:00Z. Default: the latest time in the dumps."),
    ] = None,
) -> None:
    """Read a Kubernetes cluster as one epoch.

    It is read as `berth dispatch` would read it.

    \b
    Example:
      kubectl get nodes,pods,pdb,pv,pvc,ns,csinodes,volumeattachments -A -o json > cluster.json
      berth import kubernetes cluster.json --output epoch.json
    """
    files.require_one_stdin(*dumps)
    target = files.writable(output, *dumps, config)

    from instances.importers.kubernetes.dumps import Dumps
    from instances.importers.kubernetes.settings import load_settings

    settings, found = load_settings(config), Dumps()
    for source in dumps:
        found.add(files.read_bytes(source), files.name_of(source))
    imported = found.read(settings, scheduler_name, now)
    for note in imported.notes:
        tell(note)
    warn(imported.warnings)
    files.write_instance(imported.instance, target)


@app.command()
def tables(
    nodes: Annotated[str, typer.Argument(metavar="NODES.csv", help="A row for each node, or for each kind of node.")],
    jobs: Annotated[
        str | None,
        typer.Argument(metavar="JOBS.csv", help="A row for each job. A table that comes alone may be either."),
    ] = None,
    output: InstanceOutput = files.STREAM,
    into: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="An instance to add the rows to, with GPU types, topology and policy."),
    ] = None,
    now: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="From when to count deadlines that are dates, such as 2031-05-01T18:00:00Z."),
    ] = None,
) -> None:
    """Read nodes and jobs from CSV or TSV tables.

    Columns are named as the fields of an instance are, and may give a unit: Memory (GB), Price $/h, Runtime A100 (h).

    \b
    Example:
      berth import tables nodes.csv jobs.csv --output epoch.json
    """
    files.require_one_stdin(nodes, jobs, into)
    target = files.writable(output, nodes, jobs, into)

    from instances.importers.worksheets.joining import joined, joined_to_file
    from instances.importers.worksheets.sheet import Table, lone_table

    name, data = files.name_of(nodes), files.read_bytes(nodes)
    if jobs is None:
        given = [lone_table(name, data)]
    else:
        given = [Table("nodes", name, data), Table("jobs", files.name_of(jobs), files.read_bytes(jobs))]
    if into is None:
        files.write_instance(joined({}, Path(), given, now), target)
    else:
        files.write_instance(joined_to_file(files.read_bytes(into), files.name_of(into), given, now), target)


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
def trace(
    source: Annotated[
        str,
        typer.Argument(metavar="TRACE", help="A file, a journal's folder, or the service's folder or database URL."),
    ],
    output: InstanceOutput = files.STREAM,
    cluster: traces.Cluster = None,
    format: traces.Format = None,
    start: traces.Start = None,
    length: traces.Length = None,
    runtimes: traces.Runtimes = None,
    label: traces.Label = None,
) -> None:
    """Read past jobs as an instance for `berth simulate`.

    It reads Slurm's sacct, a plain CSV, saved epochs, and the traces of Alibaba, Philly and Helios.

    \b
    Example:
      berth import trace sacct.txt --cluster nodes.yaml --output month.json
    """
    target = files.writable(output, source, cluster)
    files.write_instance(traces.read_trace_instance(source, cluster, format, start, length, runtimes, label), target)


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
