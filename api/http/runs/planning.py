"""Solves and fronts as runs: what workers do for them beyond the direct routes' tasks, and what is kept of them."""

from collections.abc import Callable
from typing import NamedTuple

from api.http.bodies import ParetoRequest, SolveRequest
from api.http.pool import Context, tasks
from api.http.pool.opening import Asked, opened
from api.http.pool.tasks import Done
from api.http.runs.products import Product
from api.http.watching.metrics import Metrics
from instances.instance import Instance
from instances.store import Document, digest_of, new_id, now, pack
from instances.store.records import Epoch, FrontEntry, Run
from optimizer.errors import LimitError
from solvers.names import SOLVERS

# Too hard for the greedy pass to prove, so that the back end is called.
_TRIAL = {
    "nodes": [{"name": "a", "gpus": 5, "price": 3}, {"name": "b", "gpus": 4, "price": 2}],
    "jobs": [{"name": f"job-{index}", "gpus": gpus, "runtime": "1h"} for index, gpus in enumerate((3, 3, 2, 2))],
}
_TRIAL_SECONDS = 20
_SECONDS_TO_STOP = 5  # writing all the plans of a large front would outlast a shutdown


class Vetted(NamedTuple):
    instance: Document
    warnings: tuple[str, ...]


def vet_solve(context: Context, asked: Asked) -> Vetted:
    """Raises the `InputError` that the solve would."""
    from formulations.lowering import lower
    from optimizer.solving import solve

    given, options = opened(context, asked, SolveRequest), asked.options
    if (solver := options["solver"]) not in SOLVERS:  # only trying shows whether PuLP has it
        work = None if options["work_limit"] is None else 1
        solve(Instance.model_validate(_TRIAL), solver=solver, time_limit=_TRIAL_SECONDS, work_limit=work)
    lower(instance := given.request.instance)
    return Vetted(Document("instance", instance.digest, given.packed()), instance.warnings)


def vet_pareto(context: Context, asked: Asked) -> Vetted:
    from formulations.lowering import lower
    from optimizer.fronts.finding import check_settings, named_objectives

    given, options = opened(context, asked, ParetoRequest), asked.options
    objectives = named_objectives(options["objectives"])
    check_settings(options["solver"], options["device"], options["max_plans"])
    lower(instance := given.request.instance, objectives)
    return Vetted(Document("instance", instance.digest, given.packed()), instance.warnings)


def pareto(context: Context, asked: Asked) -> Done:
    return tasks.pareto(context, asked._replace(options=asked.options | {"stop_within": _SECONDS_TO_STOP}))


def or_nearest(context: Context, task: Callable[[Context, Asked], Done], asked: Asked) -> Done | Product:
    try:
        return task(context, asked)
    except LimitError as error:
        file = error.plan.model_dump_json().encode()
        return Product(Document("plan", digest_of(file), pack(file)), error=str(error))


def keep(metrics: Metrics, run: Run, done: Done | Product) -> Product:
    if isinstance(done, Product):
        return done
    instance, result = done.documents
    fields = {"id": new_id(), "created": now(), "by": run.by, "label": run.label} | done.figures
    if result.kind == "front":
        metrics.phases("pareto", done.phases)
        return Product(result, (instance,), FrontEntry.model_validate(fields), done.warnings)
    epoch = Epoch.model_validate(fields | {"policy": run.settings.get("policy")})
    metrics.solved(epoch.outcome, done.phases)
    return Product(result, (instance,), epoch, done.warnings)
