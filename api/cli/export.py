from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from api.cli import files
from api.cli.options import InstanceFile, LearnedFile, PolicyFile, WorkLimit, non_negative
from api.cli.terminal import complain, tell
from instances.errors import InputError, from_source

if TYPE_CHECKING:
    from instances.plan import Plan


class Format(StrEnum):
    LP = "lp"
    MPS = "mps"


def export(
    file: InstanceFile,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="MODEL", help="Ends in .lp or .mps, with .gz to compress.")
    ] = files.STREAM,
    format: Annotated[
        Format | None, typer.Option(case_sensitive=False, help="Default: as the output's name says, or lp.")
    ] = None,
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", callback=non_negative, help="For the solve that settles the tiers.")
    ] = 5.0,
    work_limit: WorkLimit = None,
    policy: PolicyFile = None,
    learned: LearnedFile = None,
) -> None:
    """Write the mixed-integer model, for any other solver.

    A model file has one objective, so Berth solves first: the file minimises the score, with each tier held to what
    that plan reached.

    \b
    Example:
      berth export epoch.yaml --output epoch.mps
    """
    files.require_one_stdin(file, policy, learned)
    target = files.writable(output, file, policy, learned)
    format = format or _format_of(target)
    instance = files.read_instance(file, policy, learned)

    from api.cli.progress import get_ready, watched
    from instances.writing import write_atomically
    from optimizer import solving
    from optimizer.exporting import model_text

    def find_plan() -> "Plan":
        get_ready()
        try:
            plan = watched(solving.solve, instance=instance, time_limit=time_limit, work_limit=work_limit)
        except solving.LimitError as error:
            complain("warning", str(error))
            plan = error.plan
        proof = "is proved optimal" if plan.status == "optimal" else "is not proved optimal"
        tell(f"The tiers are held to those of a plan that scores {plan.score:.6g} and {proof}.")
        return plan

    with from_source(files.name_of(file)):
        model = model_text(instance, format.value, find_plan)
    write_atomically(target, model.encode())
    if target != files.STDOUT:
        tell(f"Wrote the model to {target}")


def _format_of(target: str) -> Format:
    if target == files.STDOUT:
        return Format.LP
    try:
        return Format(Path(target.lower().removesuffix(".gz")).suffix[1:])
    except ValueError:
        raise InputError("the name ends in neither .lp nor .mps; say which with --format", target) from None
