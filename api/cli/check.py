from typing import Annotated

import typer

from api.cli import files
from api.cli.options import AsJson, InstanceFile, LearnedFile, PolicyFile
from api.cli.terminal import INVALID_PLAN, show


def check(
    file: InstanceFile,
    plan: Annotated[
        str, typer.Argument(metavar="PLAN", help="The plan or the front, from Berth or from anywhere else.")
    ],
    policy: PolicyFile = None,
    learned: LearnedFile = None,
    as_json: AsJson = False,
) -> None:
    """Check a plan or a front: its validity and its figures.

    Exits with 0 if all is right, and 1 if not.

    \b
    Example:
      berth check epoch.yaml plan.json
      berth check epoch.yaml front.json
    """
    files.require_one_stdin(file, plan, policy, learned)

    from instances.front import Front
    from optimizer.report.verdict import check_result, front_verdict, verdict

    instance = files.read_instance(file, policy, learned)
    stated = files.read_plan_or_front(plan)
    result = check_result(instance, stated)
    if as_json:
        files.print_json(result)
    else:
        show(front_verdict(result, stated) if isinstance(stated, Front) else verdict(result))
    if not result.valid:
        raise typer.Exit(INVALID_PLAN)
