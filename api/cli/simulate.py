from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from api.cli import files, scenario_options, traces
from api.cli.batches import RayAddress, Resume, Workers, running
from api.cli.options import AsJson, Seed, Solver, non_negative
from api.cli.replay_options import MAX_SEEDS, Epoch, Source, read_policies, read_replayed, seconds_of
from api.cli.reporting import CsvFile, Outputs, ReportFile, ResultFile
from api.cli.status_line import StatusLine

if TYPE_CHECKING:
    from optimizer.replay.replaying import Progress

_REDRAW_SECONDS = 0.2

Until = Annotated[str | None, typer.Option(metavar="TIME", help="Stop here, such as 30d. Default: at the last end.")]
Seeds = Annotated[
    int, typer.Option(min=1, max=MAX_SEEDS, metavar="N", help="Replay on this many seeds, from --seed, for ranges.")
]
Schedulers = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="berth (the default), fifo-least-allocated, bin-packing, easy-backfill, earliest-deadline, "
        "cheapest-first or fastest-first. Repeatable.",
    ),
]
Baselines = Annotated[bool, typer.Option("--baselines", help="Replay under every baseline as well.")]
Policies = Annotated[
    list[str] | None,
    typer.Option("--policy", metavar="POLICY", help="For Berth: a file, or a preset such as thrifty. Repeatable."),
]
EachWork = Annotated[
    float | None,
    typer.Option(
        metavar="UNITS", callback=non_negative, help="For each epoch; a unit is about a second. Default: by its size."
    ),
]
Learned = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="A model from `berth learn`: predict the run times of jobs that state none."),
]
Learn = Annotated[bool, typer.Option("--learn", help="Predict those run times from the jobs that have ended so far.")]
Forecast = Annotated[bool, typer.Option("--forecast", help="Expect more jobs like those that have arrived so far.")]
JobsCsv = Annotated[str | None, typer.Option(metavar="FILE", help="Write the first replay's jobs as CSV.")]


def simulate(
    file: Source,
    epoch: Epoch = "60",
    until: Until = None,
    seed: Seed = 0,
    seeds: Seeds = 1,
    scheduler: Schedulers = None,
    baselines: Baselines = False,
    policy: Policies = None,
    scenario: scenario_options.Scenarios = None,
    solver: Solver = "auto",
    work_limit: EachWork = None,
    cluster: traces.Cluster = None,
    format: traces.Format = None,
    start: traces.Start = None,
    length: traces.Length = None,
    runtimes: traces.Runtimes = None,
    label: traces.Label = None,
    workers: Workers = None,
    ray: RayAddress = None,
    resume: Resume = None,
    output: ResultFile = None,
    csv: CsvFile = None,
    jobs_csv: JobsCsv = None,
    report: ReportFile = None,
    as_json: AsJson = False,
    learned: Learned = None,
    learn: Learn = False,
    forecast: Forecast = False,
) -> None:
    """Replay jobs as they arrive, and add up the bill.

    Each scheduler and policy is replayed on the cluster as it is and on each scenario, once for each seed.

    \b
    Example:
      berth simulate month.yaml --baselines --seeds 5 --report month.html
      berth simulate sacct.txt --cluster nodes.yaml --scenario 'add 8 big'
    """
    times = {"epoch": seconds_of(epoch, "--epoch"), "until": None if until is None else seconds_of(until, "--until")}
    reads = [file, cluster, learned, *(policy or ())]
    files.require_one_stdin(*reads)
    reads += [text for text in scenario or () if scenario_options.is_file(text)]
    outputs = Outputs.checked(output, csv, report, as_json, reads=reads, jobs_csv=jobs_csv)

    from optimizer.replay.baselines import NAMES
    from optimizer.replay.comparing import BERTH, compare_replays, known_schedulers
    from optimizer.report import replay as shown

    schedulers = known_schedulers([*(scheduler or [BERTH]), *(NAMES if baselines else ())])
    policies = read_policies(policy or ())
    scenarios = [each for text in scenario or () for each in scenario_options.from_text(text)]
    learning = {"learned": None if learned is None else files.read_model(learned), "learn": learn, "forecast": forecast}
    window = {"start": start, "length": length, "runtimes": runtimes, "label": label}
    instance = read_replayed(file, {"cluster": cluster, "format": format, **window})
    if BERTH in schedulers and ray is None:
        from api.cli.progress import get_ready

        get_ready()  # once here, or each worker would compile for itself
    with running(workers, ray, resume) as runner, _metered() as on_progress:
        comparison = compare_replays(
            instance,
            schedulers,
            range(seed, seed + seeds),
            runner,
            policies=policies,
            scenarios=scenarios,
            on_progress=on_progress,
            solver=solver,
            work_limit=work_limit,
            **times,
            **learning,
        )
    outputs.deliver(
        comparison,
        title=f"Replay of {'the saved epochs' if '://' in file else files.name_of(file)}",  # a URL may hold a password
        blocks=lambda: shown.blocks(comparison),
        sheet=lambda: shown.sheet(comparison),
        jobs_sheet=lambda: shown.jobs_sheet(comparison),
    )


@contextmanager
def _metered() -> Iterator[Callable[["Progress"], None]]:
    """Shows how far a lone replay is. Of several, the runner counts those that are done."""
    from optimizer.report.words import duration

    line = StatusLine(redraw_seconds=_REDRAW_SECONDS)

    def update(progress: "Progress") -> None:
        if line.is_due:
            line.draw(f"{duration(progress.now)} replayed, {progress.done:,} of {progress.jobs:,} jobs done")

    try:
        yield update
    finally:
        line.clear()
