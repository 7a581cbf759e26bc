import os
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from api.cli import files, scenario_options, traces
from api.cli.batches import CLEAR_LINE, LOG_SECONDS, QUIET_SECONDS, RayAddress, Resume, Workers, running
from api.cli.options import AsJson, Seed, non_negative
from api.cli.reporting import CsvFile, Outputs, ReportFile, ResultFile
from api.cli.terminal import tell, warn
from instances.errors import InputError, from_source

if TYPE_CHECKING:
    from instances.instance import Instance
    from instances.policy import Policy
    from optimizer.learn.runtimes import RuntimeModel
    from optimizer.replay.replaying import Progress

MAX_SEEDS = 10_000
_REDRAW_SECONDS = 0.2
_TABLES = (".csv", ".tsv", ".psv")

Source = Annotated[
    str,
    typer.Argument(metavar="FILE", help="An instance whose jobs arrive over time, or a trace; - for standard input."),
]
Epoch = Annotated[str, typer.Option(metavar="TIME", help="Between decisions: seconds, or a form such as 5m.")]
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
Solver = Annotated[str, typer.Option(metavar="NAME", help="As in `berth solve`.")]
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
    learning = {"learned": None if learned is None else _model(learned), "learn": learn, "forecast": forecast}
    window = {"start": start, "length": length, "runtimes": runtimes, "label": label}
    instance = read_replayed(file, {"cluster": cluster, "format": format, **window})
    if BERTH in schedulers and ray is None:
        from api.cli.progress import get_ready

        get_ready()  # once here, or each worker would compile for itself
    with running(workers, ray, resume) as runner, _metered() as meter:
        comparison = compare_replays(
            instance,
            schedulers,
            range(seed, seed + seeds),
            runner,
            policies=policies,
            scenarios=scenarios,
            on_progress=meter.update,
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


def seconds_of(text: str, flag: str) -> float:
    from instances.quantities import seconds

    try:
        value = seconds(text)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=flag) from None
    if value <= 0:
        raise typer.BadParameter(f"must be more than 0 seconds, not {value:g}", param_hint=flag)
    return value


def read_policies(sources: Sequence[str]) -> dict[str, "Policy"]:
    from instances.policy_files import parse_policy
    from instances.presets import located

    policies = {}
    for source in dict.fromkeys(sources):
        with from_source(files.name_of(source)):
            policies[files.name_of(source)] = parse_policy(files.read_bytes(located(source)))
    return policies


def _model(source: str) -> "RuntimeModel":
    from instances.decoding import decode
    from optimizer.learn.runtimes import to_model

    with from_source(files.name_of(source)):
        return to_model(decode(files.read_bytes(source)))


def read_replayed(source: str, trace_flags: Mapping[str, str | None]) -> "Instance":
    """A file is read once, since it may be a pipe."""
    from instances.doubts import in_a_replay
    from instances.importers.traces.reading import is_saved, is_trace

    data = None if source != files.STREAM and is_saved(source) else files.read_bytes(source)
    is_table = Path(source.lower().removesuffix(".gz")).suffix in _TABLES
    if data is None or is_table or trace_flags["format"] or is_trace(source, data):
        instance = traces.read_trace_instance(source, **trace_flags, data=data)
        warn(in_a_replay(instance.warnings))
        return instance
    instance = files.parse_instance(data, source, replayed=True)
    if given := next((flag for flag, value in trace_flags.items() if value is not None), None):
        raise InputError(f"is an instance, and --{given} is only for a trace", files.name_of(source))
    return instance


class _Meter:
    """How far a lone replay is. Of several, the runner counts those that are done."""

    def __init__(self) -> None:
        self.in_place = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._began = time.monotonic()
        self._due = self._began + (QUIET_SECONDS if self.in_place else LOG_SECONDS)

    def update(self, progress: "Progress") -> None:
        from optimizer.report.words import duration

        if (now := time.monotonic()) < self._due:
            return
        self._due = now + (_REDRAW_SECONDS if self.in_place else LOG_SECONDS)
        state = f"{duration(progress.now)} replayed, {progress.done:,} of {progress.jobs:,} jobs done"
        line = f"{now - self._began:4.0f} s  {state}"
        if self.in_place:
            print(CLEAR_LINE + line, end="", file=sys.stderr, flush=True)
        else:
            tell(line)


@contextmanager
def _metered() -> Iterator[_Meter]:
    meter = _Meter()
    try:
        yield meter
    finally:
        if meter.in_place:
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)
