from typing import Annotated

import typer

from api.cli import files
from api.cli.options import AsJson, InstanceFile
from api.cli.terminal import INVALID_PLAN, show


def check(
    file: InstanceFile,
    plan: Annotated[str, typer.Argument(metavar="PLAN", help="The plan, from Berth or from anywhere else.")],
    as_json: AsJson = False,
) -> None:
    """Check that a plan is valid and that its figures are right.

    Exits with 0 if so, and 1 if not.

    \b
    Example:
      berth check epoch.yaml plan.json
    """
    files.require_one_stdin(file, plan)

    from optimizer.report.verdict import check_result, verdict

    instance = files.read_instance(file)
    result = check_result(instance, files.read_plan(plan))
    if as_json:
        files.print_json(result)
    else:
        show(verdict(result))
    if not result.valid:
        raise typer.Exit(INVALID_PLAN)
