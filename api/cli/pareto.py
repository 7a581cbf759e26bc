import os
import shlex
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from api.cli import files
from api.cli.choosing import Wishes, deliver, require_pickable
from api.cli.options import AsJson, InstanceFile, LearnedFile, PolicyFile, Seed, Threads, TimeLimit, WorkLimit
from api.cli.terminal import BAD_INPUT, complain
from instances.errors import InputError, from_source

if TYPE_CHECKING:
    from instances.front import Front
    from instances.instance import Instance

_SETTINGS = ("solver", "device", "time_limit", "work_limit", "seed", "threads", "max_plans")


def pareto(
    context: typer.Context,
    file: InstanceFile,
    objectives: Annotated[
        str | None, typer.Option(metavar="A,B", help="Two to six to trade, such as cost, completion, sla, locality.")
    ] = None,
    solver: Annotated[str, typer.Option(metavar="NAME", help="auto, exact or nsga2.")] = "auto",
    device: Annotated[str, typer.Option(metavar="NAME", help="auto, cpu or gpu: where evolution runs.")] = "auto",
    time_limit: TimeLimit = 10.0,
    work_limit: WorkLimit = None,
    seed: Seed = 0,
    threads: Threads = None,
    max_plans: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Thin the front evenly to this many.")
    ] = None,
    policy: PolicyFile = None,
    learned: LearnedFile = None,
    saved: Annotated[
        str | None, typer.Option("--front", metavar="FRONT", help="Read this saved front, and solve nothing.")
    ] = None,
    pick: Annotated[
        str | None,
        typer.Option(metavar="POINT", help="Take out a plan: knee, an objective for its least, or a number."),
    ] = None,
    adopt: Annotated[
        str | None, typer.Option(metavar="POLICY", help="Write the policy of the point picked, or else of the knee.")
    ] = None,
    report: Annotated[str | None, typer.Option(metavar="FILE.html", help="Write a page that works offline.")] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write the front here; with --pick, the plan.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the trade-off between objectives, and choose a plan.

    Ctrl-C ends the search and keeps the front so far.

    \b
    Example:
      berth pareto epoch.yaml --objectives cost,completion --output front.json --report front.html
      berth pareto epoch.yaml --front front.json --pick knee --output plan.json --adopt policy.yaml
    """
    files.require_one_stdin(file, policy, learned, saved)
    targets = _targets({"output": output, "adopt": adopt, "report": report}, as_json, file, policy, learned, saved)
    names = None if objectives is None else _names(objectives)
    if saved is not None:
        _require_no_settings(context)
        instance = files.read_instance(file, policy, learned)
        front = _read(instance, saved, names)
        require_pickable(pick, front.objectives, len(front.plans))
    elif names is None:
        raise InputError("say what to trade, as in --objectives cost,completion, or give a saved front with --front")
    else:
        require_pickable(pick, names, max_plans)
        instance, front = find(file, policy, names, {name: context.params[name] for name in _SETTINGS}, learned)
    kept = saved or (targets["output"] if pick is None else None)
    command = _command(file, policy, learned, kept) if kept not in (None, files.STREAM, files.STDOUT) else None
    title = Path(files.name_of(file)).name
    deliver(instance, front, Wishes(**targets, pick=pick, as_json=as_json, title=title, command=command))


def _targets(outputs: dict[str, str | None], as_json: bool, *inputs: str | None) -> dict[str, str | None]:
    targets = {flag: None if name is None else files.writable(name, *inputs) for flag, name in outputs.items()}
    takers = {os.path.realpath(files.STDOUT): "json"} if as_json and targets["output"] != files.STDOUT else {}
    for flag, target in targets.items():
        if target is not None and (taker := takers.setdefault(os.path.realpath(target), flag)) != flag:
            raise InputError(f"--{taker} and --{flag} would both write to it", target)
    return targets


def _names(objectives: str) -> tuple[str, ...]:
    from instances.front import tradeable

    try:
        return tradeable(tuple(name.strip() for name in objectives.split(",")))
    except ValueError as error:
        raise InputError(f"objectives: {error}") from None


def _require_no_settings(context: typer.Context) -> None:
    for name in _SETTINGS:
        if (source := context.get_parameter_source(name)) and source.name == "COMMANDLINE":
            raise InputError(f"--{name.replace('_', '-')} is for finding a front, and --front reads one that is saved")


def _read(instance: "Instance", source: str, names: tuple[str, ...] | None) -> "Front":
    from formulations.checker import check_front
    from instances.reading import parse_front

    with from_source(files.name_of(source)):
        front = parse_front(files.read_bytes(source))
        if names not in (None, front.objectives):
            raise InputError(f"it trades {','.join(front.objectives)}, which is not what --objectives says")
        if faults := check_front(instance, front).faults:
            raise InputError(faults)
    return front


def find(
    file: str, policy: str | None, names: tuple[str, ...], settings: dict[str, Any], learned: str | None = None
) -> tuple["Instance", "Front"]:
    data = files.read_bytes(file)
    started = time.monotonic()
    instance = files.parse_instance(data, file, policy, learned)
    reading = time.monotonic() - started

    from api.cli.progress import announce_compiling, watched
    from optimizer.fronts import finding
    from optimizer.solving import LimitError, warm_up

    finding.check_settings(settings["solver"], settings["device"], settings.get("max_plans"))
    announce = partial(announce_compiling, "the solvers for fronts")  # an earlier solve has not compiled them all
    warm_up(announce, workers=settings["solver"] != "nsga2", evolution=True)
    started = time.monotonic() - reading  # loading the solvers is not counted
    try:
        return instance, watched(
            finding.pareto, "front", instance=instance, objectives=names, started=started, **settings
        )
    except LimitError as error:
        complain("error", str(error))
        raise typer.Exit(BAD_INPUT) from None


def _command(file: str, policy: str | None, learned: str | None, front: str) -> str:
    instance = f"./{file}" if file.startswith("-") and file != files.STREAM else file
    flags = {"--policy": policy, "--learned": learned, "--front": front}
    return shlex.join(
        ["berth", "pareto", instance, *(word for pair in flags.items() if pair[1] for word in pair if word)]
    )
