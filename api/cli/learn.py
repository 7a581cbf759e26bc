from typing import Annotated

import typer

from api.cli import files, traces
from api.cli.terminal import show, tell


def learn(
    source: Annotated[
        str,
        typer.Argument(metavar="TRACE", help="A file, a journal's folder, or the service's folder or database URL."),
    ],
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="MODEL", help="Write the model here.")] = None,
    quantile: Annotated[float, typer.Option(metavar="SHARE", help="Of jobs, that the upper time should cover.")] = 0.9,
    cluster: Annotated[
        str | None, typer.Option(metavar="FILE", help="An instance that states the GPU types' speeds and the policy.")
    ] = None,
    format: traces.Format = None,
    label: traces.Label = None,
) -> None:
    """Learn run times from past jobs, for --learned.

    It reads whatever `berth import trace` reads, and says how well the newest jobs would have been predicted.

    \b
    Example:
      berth learn sacct.txt --output model.json
      berth solve epoch.yaml --learned model.json
    """
    files.require_one_stdin(source, cluster)
    target = None if output is None else files.writable(output, source, cluster)

    from instances.importers.traces import read_cluster, read_trace
    from instances.policy import Policy
    from instances.writing import save
    from optimizer.learn.appraising import appraise
    from optimizer.learn.history import of_trace
    from optimizer.learn.runtimes import fit
    from optimizer.learn.runtimes.fitting import check_terms
    from optimizer.report.learning import learning_summary

    given = None if cluster is None else read_cluster(files.name_of(cluster), files.read_bytes(cluster))
    default = (given.policy if given else Policy()).runtime
    check_terms(quantile, default)
    data = files.read_bytes(source) if source == files.STREAM else None
    trace = read_trace(files.name_of(source), format, label=label, data=data)
    for note in trace.notes:
        tell(note)
    speeds = None if given is None else {name: entry.speed for name, entry in given.gpu_types.items()}
    history = of_trace(trace, speeds)
    model = fit(history, quantile=quantile, default=default)
    if target is not None:
        save(target, model)
    if target != files.STDOUT:
        show(learning_summary(history, model, appraise(history, quantile, default) if model.usable else None))
        tell(f"Wrote the model to {target}" if target else "Give --output to keep the model.")
