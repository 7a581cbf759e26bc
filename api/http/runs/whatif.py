"""A what-if, as workers vet it and run it."""

from api.http.bodies import WhatIfRequest
from api.http.pool import Context
from api.http.pool.opening import Asked, opened
from api.http.runs.planning import Vetted
from api.http.scenarios import require_modest
from instances.scenarios import apply
from instances.store import Document
from optimizer.whatif.results import Comparison


def vet(context: Context, asked: Asked) -> tuple[Vetted, list[str]]:
    """Raises the `InputError` that the run would. Gives the scenarios' names too."""
    from formulations.lowering import lower

    given = opened(context, asked, WhatIfRequest)
    base, scenarios = given.request.instance, given.request.scenarios
    require_modest(base, scenarios)
    lower(base)
    for scenario in scenarios:
        lower(apply(base, scenario))
    return Vetted(Document("instance", base.digest, given.packed()), base.warnings), [each.name for each in scenarios]


def compare(context: Context, asked: Asked) -> Comparison:
    from optimizer.whatif.comparing import whatif

    request, options = opened(context, asked, WhatIfRequest).request, asked.options
    solves, limit = 1 + len(request.scenarios), "time_limit" if options["work_limit"] is None else "work_limit"

    def report(done: int, total: int) -> None:
        context.progress({"done": done, "total": total})

    report(0, solves)
    share = {limit: options[limit] / solves}
    return whatif(
        request.instance, *request.scenarios, seed=options["seed"], stop=context.stop, on_progress=report, **share
    )
