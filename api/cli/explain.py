from typing import Annotated

import typer

from api.cli import files
from api.cli.options import AsJson, InstanceFile, LearnedFile, PolicyFile, Seed, WorkLimit, non_negative
from api.cli.terminal import show


def explain(
    file: InstanceFile,
    job: Annotated[str, typer.Argument(metavar="JOB", help="The job's name.")],
    plan: Annotated[
        str | None, typer.Option("--plan", metavar="PLAN", help="The plan to explain. Default: solve first.")
    ] = None,
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", callback=non_negative, help="For all the solves together.")
    ] = 10.0,
    work_limit: WorkLimit = None,
    seed: Seed = 0,
    policy: PolicyFile = None,
    learned: LearnedFile = None,
    as_json: AsJson = False,
) -> None:
    """Say why a job waits, or why it runs where it does.

    For a waiting job: the smallest changes that would start it, each confirmed by solving again. For a placed one:
    the runner-up, and what it would have cost.

    \b
    Example:
      berth explain epoch.yaml train --plan plan.json
    """
    files.require_one_stdin(file, plan, policy, learned)
    instance = files.read_instance(file, policy, learned)
    given = None if plan is None else files.read_plan(plan)

    from api.cli.progress import get_ready
    from optimizer.explain import explain

    get_ready()
    explanation = explain(instance, job, plan=given, time_limit=time_limit, work_limit=work_limit, seed=seed)
    if as_json:
        files.print_json(explanation)
    else:
        show(explanation.to_text().rstrip())
