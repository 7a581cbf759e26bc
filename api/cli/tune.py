import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from api.cli import files, traces
from api.cli.batches import RayAddress, Resume, Workers, running
from api.cli.options import AsJson, Seed
from api.cli.replay_options import Epoch, Source, read_policies, read_replayed, seconds_of
from api.cli.terminal import STDOUT, show, tell, write_out
from instances.errors import InputError, printable

if TYPE_CHECKING:
    from instances.policy import Policy
    from optimizer.learn.tuning import Progress, Tuning

Goal = Annotated[
    str | None,
    typer.Option(
        metavar="WORDS",
        help='Such as "least bill with 99% of deadlines met" or "least p95 wait with bill at most 5% higher". '
        "Default: no more missed deadlines, and the least bill with mean completion at most 50% longer; or with no "
        "nodes to rent, the least mean completion.",
    ),
]
Output = Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="Write the policy: .yaml or .json.")]
Start = Annotated[
    str | None, typer.Option("--policy", metavar="POLICY", help="The one to beat: a file, or a preset such as thrifty.")
]
Budget = Annotated[int, typer.Option(min=1, metavar="JOBS", help="The search replays about this many jobs in all.")]
HeldOut = Annotated[
    float, typer.Option(min=0.05, max=0.95, metavar="SHARE", help="Of the jobs, the last to arrive: only for judging.")
]
Forecast = Annotated[bool, typer.Option("--forecast", help="As in `berth simulate`.")]


def tune(
    file: Source,
    goal: Goal = None,
    output: Output = None,
    policy: Start = None,
    budget: Budget = 40_000,
    held_out: HeldOut = 0.3,
    epoch: Epoch = "60",
    seed: Seed = 0,
    forecast: Forecast = False,
    cluster: traces.Cluster = None,
    format: traces.Format = None,
    start: traces.Start = None,
    length: traces.Length = None,
    runtimes: traces.Runtimes = None,
    label: traces.Label = None,
    workers: Workers = None,
    ray: RayAddress = None,
    resume: Resume = None,
    as_json: AsJson = False,
) -> None:
    """Learn the policy that best serves a goal, by replaying a trace.

    It searches on the earlier jobs and judges on the later ones. With no gain there, it keeps the default.
    Ctrl-C ends the search, and judges the best so far.

    \b
    Example:
      berth tune month.yaml --goal 'least bill with 99% of deadlines met' -o policy.yaml
      berth tune sacct.txt --cluster nodes.yaml --goal 'least p95 wait'
    """
    seconds = seconds_of(epoch, "--epoch")
    files.require_one_stdin(file, cluster, policy)
    target = None if output is None else files.writable(output, file, cluster)
    if target == STDOUT and as_json:
        raise InputError("--json and --output would both write to standard output")

    from optimizer.learn import tuning
    from optimizer.learn.tuning.goals import parse_goal

    if goal is not None:
        parse_goal(goal)  # before a long trace is read
    given = next(iter(read_policies([policy] if policy else []).values()), None)
    window = {"start": start, "length": length, "runtimes": runtimes, "label": label}
    instance = read_replayed(file, {"cluster": cluster, "format": format, **window})
    if ray is None:
        from api.cli.progress import get_ready

        get_ready()
    with running(workers, ray, resume) as runner, _watched() as watch:
        result = tuning.tune(
            instance,
            goal,
            policy=given,
            held_out=held_out,
            epoch=seconds,
            forecast=forecast,
            runner=runner,
            on_progress=watch.update,
            stop=watch.stop,
            budget=budget,
            seed=seed,
        )
    _deliver(result, target, as_json)


def _deliver(result: "Tuning", target: str | None, as_json: bool) -> None:
    from instances.writing import to_json, write_atomically
    from optimizer.report import tuning as shown
    from optimizer.report.document import for_terminal

    text = shown.policy_text(result.policy, shown.remarks(result)).encode()
    if target == STDOUT:
        write_out(text)
        return
    spared = target is not None and result.verdict != "gain" and Path(target).is_file() and Path(target).stat().st_size
    if target is not None and not spared:
        write_atomically(
            target, to_json(result.policy) if target.lower().removesuffix(".gz").endswith(".json") else text
        )
    if as_json:
        files.print_json(result)
    else:
        show(for_terminal(shown.blocks(result)))
        if result.verdict == "gain":
            write_out(f"\n{shown.policy_text(result.policy, [])}".encode())
    if target is not None:
        what = "tuned" if result.verdict == "gain" else "default"
        tell(f"Left {printable(target)} as it was" if spared else f"Wrote the {what} policy to {printable(target)}")


class _Watch:
    """A line for each generation. The first Ctrl-C ends the search, and the second the command."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self.best: Policy | None = None

    def update(self, progress: "Progress") -> None:
        self.best, spent = progress.policy, min(progress.jobs_replayed / progress.budget, 1)
        standing = f"gain {progress.gain:.1%}{'' if progress.meets_goal else ', short of the goal'}"
        tell(f"{spent:4.0%}  {progress.stage}: {progress.policies_tried:,} policies tried; on the windows, {standing}")

    def interrupt(self, *_: object) -> None:
        if self.stop.is_set():
            raise KeyboardInterrupt
        self.stop.set()
        tell("Stopping, to judge the best so far on the held-out stretch. Ctrl-C again to quit.")


@contextmanager
def _watched() -> Iterator[_Watch]:
    watch = _Watch()
    before = signal.signal(signal.SIGINT, watch.interrupt)
    try:
        yield watch
    except KeyboardInterrupt:
        if watch.best and watch.best.model_fields_set:
            from optimizer.report.tuning import policy_text

            tell(policy_text(watch.best, ["The best so far. It was not judged on the held-out stretch."]))
        raise
    finally:
        signal.signal(signal.SIGINT, before)
