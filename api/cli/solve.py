import time
from typing import TYPE_CHECKING, Annotated

import typer

from api.cli import files
from api.cli.options import (
    AsJson,
    InstanceFile,
    LearnedFile,
    PolicyFile,
    Seed,
    Threads,
    TimeLimit,
    WorkLimit,
    non_negative,
)
from api.cli.terminal import BAD_INPUT, complain, show, tell
from solvers.names import SOLVERS

if TYPE_CHECKING:
    from instances.instance import Instance
    from instances.plan import Plan

_SMALL_FILE = 100_000  # bytes of text; a few hundred jobs
_GZIP_RATIO = 12


def solve(
    file: InstanceFile,
    solver: Annotated[
        str, typer.Option(metavar="NAME", help=f"{', '.join(SOLVERS)}, or milp:NAME for any of PuLP's.")
    ] = "auto",
    time_limit: TimeLimit = 5.0,
    work_limit: WorkLimit = None,
    seed: Seed = 0,
    gap: Annotated[
        float | None,
        typer.Option(
            metavar="FRACTION",
            callback=non_negative,
            help="Stop once the tiers are proved and the score is this close to its bound: 0.01 is 1%.",
        ),
    ] = None,
    threads: Threads = None,
    previous: Annotated[
        str | None, typer.Option(metavar="PLAN", help="Start from this plan, and keep it unless a better is found.")
    ] = None,
    policy: PolicyFile = None,
    learned: LearnedFile = None,
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="PLAN", help="Write the plan here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Decide what runs where, what waits and what is evicted.

    Ctrl-C ends the search and keeps the best plan so far.

    \b
    Example:
      berth solve epoch.yaml --time-limit 2 --output plan.json
    """
    files.require_one_stdin(file, previous, policy, learned)
    target = None if output is None else files.writable(output, file, policy, learned)
    data = files.read_bytes(file)
    if _may_solve_exactly(solver, data):
        from solvers import workers

        workers.warm()  # it loads while this process does
    earlier = None if previous is None else files.read_plan(previous)
    started = time.monotonic()
    instance = files.parse_instance(data, file, policy, learned)
    reading = time.monotonic() - started

    from api.cli.progress import get_ready, watched
    from optimizer import solving

    get_ready()
    limits = {"time_limit": time_limit, "work_limit": work_limit, "gap": gap, "threads": threads}
    started = time.monotonic() - reading  # loading the solvers is not counted
    try:
        plan = watched(
            solving.solve, instance=instance, solver=solver, seed=seed, previous=earlier, started=started, **limits
        )
    except solving.LimitError as error:
        _deliver(instance, error.plan, target, as_json)
        complain("error", str(error))
        raise typer.Exit(BAD_INPUT) from None
    _deliver(instance, plan, target, as_json)


def _may_solve_exactly(solver: str, data: bytes) -> bool:
    from instances.decoding import GZIP_MARK

    if solver != "auto":
        return solver == "cpsat" or solver.startswith("milp")
    return len(data) * (_GZIP_RATIO if data.startswith(GZIP_MARK) else 1) <= _SMALL_FILE


def _deliver(instance: "Instance", plan: "Plan", target: str | None, as_json: bool) -> None:
    """The file comes first, so that a closed pipe cannot cost it."""
    from instances.writing import save

    to_file = target is not None and target != files.STDOUT
    if target is not None and to_file:
        save(target, plan)
    if as_json or target == files.STDOUT:
        files.print_json(plan)
    else:
        from optimizer.report.summary import summary

        show(summary(instance, plan))
    if to_file:
        tell(f"Wrote the plan to {target}")
