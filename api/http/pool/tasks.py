"""What workers do for the direct routes and for runs.

The server imports this to name a task, so each task imports the solvers for itself.
"""

import json
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from api.http.answers import written
from api.http.bodies import CheckRequest, ExplainRequest, ParetoRequest, SolveRequest
from api.http.pool.context import Context
from api.http.pool.drafts import Drafts
from api.http.pool.opening import Asked, Opened, opened
from instances.limits import MAX_BYTES
from instances.plan import Plan
from instances.store import Document, digest_of, outcome_of, pack

__all__ = ["Asked", "Done", "check", "explain", "pareto", "read", "solve"]

_LOST = "The worker ended or hung during this request, so "
_DRAFT = _LOST + "this is the last plan that it reported, and not the best that the time allowed."
_GREEDY = _LOST + "this is a quick greedy plan from another."
_AGAIN = _LOST + "another started again, with the time that was left."
_HURRIED = "The search was stopped early, because the service is busy or is shutting down."

_LEAST_AFTER_A_LOSS = 1.0  # seconds
# A task that has shown how long it takes to set up is hung once it is this far, and so many times that, past its limit.
_SOLVE_GRACE, _FRONT_GRACE, _TIMES_THE_SETTING_UP = 1.0, 15.0, 5


class Done(NamedTuple):
    answer: bytes
    documents: tuple[Document, ...]
    figures: dict[str, Any]  # the fields of its record in the store
    phases: dict[str, float]  # seconds
    warnings: tuple[str, ...] = ()  # those of a plan's or a front's answer


class _Laps:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.began = self._last = time.monotonic()

    def end(self, phase: str) -> None:
        now = time.monotonic()
        self.seconds[phase], self._last = now - self._last, now


class _Search:
    """Follows a solver's progress, and packs the instance meanwhile: lowering leaves a core idle, and zlib the GIL."""

    def __init__(self, context: Context, given: Opened[Any], keep: bool, laps: _Laps, grace: float) -> None:
        self._context, self._keep, self._laps, self._grace = context, keep, laps, grace
        self._begun = False
        self._instance: Future[Document] = Future()
        if keep:
            threading.Thread(target=self._pack, args=(given.request.instance.digest, given.packed), daemon=True).start()

    def report(self, progress: Any) -> None:
        self._begin()
        self._context.progress(progress._asdict())

    def documents(self, kind: Any, file: bytes) -> tuple[Document, ...]:
        """The instance's, and the result's."""
        self._begin()
        return (self._instance.result(), Document(kind, digest_of(file), pack(file))) if self._keep else ()

    def _begin(self) -> None:
        """The first report shows that the setting up is over."""
        if not self._begun:
            self._begun = True
            self._laps.end("lower")
            self._context.allow(self._grace + _TIMES_THE_SETTING_UP * (time.monotonic() - self._laps.began))

    def _pack(self, digest: str, packed: Callable[[], bytes]) -> None:
        try:
            document = Document("instance", digest, packed())
            self._context.share(document)
            self._instance.set_result(document)
        except Exception as error:
            self._instance.set_exception(error)


def solve(context: Context, asked: Asked) -> Done:
    from optimizer import solving

    laps, options = _Laps(), _options(asked, 5.0)
    given = opened(context, asked, SolveRequest)
    instance, warnings = given.request.instance, given.request.instance.warnings
    laps.end("read")
    if context.rescue:
        options, warnings = options | {"solver": "greedy"}, (*warnings, _GREEDY)
    search = _Search(context, given, asked.keep, laps, _SOLVE_GRACE)

    def done(plan: Plan, notes: Sequence[str]) -> Done:
        file = plan.model_dump_json().encode()
        documents = search.documents("plan", file)
        figures = _digests(documents) | {"outcome": outcome_of(instance, plan)}
        return Done(written(file, told := (*warnings, *notes)), documents, figures, laps.seconds, told)

    deadline = context.started + options["time_limit"] if options.get("work_limit") is None else math.inf
    with Drafts(context, deadline, lambda plan: context.draft(done(plan, [_DRAFT]))) as drafts:
        hooks: dict[str, Any] = {"on_progress": search.report, "stop": context.stop}
        hooks["_hooks"] = solving.Hooks(drafts.offer, lambda: laps.end("solve"))
        plan = solving.solve(instance, previous=given.request.previous, started=context.started, **hooks, **options)
    laps.end("check")
    result = done(plan, [_HURRIED] if context.hurried and plan.status != "optimal" else [])
    laps.end("write")
    return result


def pareto(context: Context, asked: Asked) -> Done:
    from optimizer.fronts import finding

    laps, options = _Laps(), _options(asked, 10.0)
    given = opened(context, asked, ParetoRequest)
    instance, warnings = given.request.instance, given.request.instance.warnings
    laps.end("read")
    search = _Search(context, given, asked.keep, laps, _FRONT_GRACE + options["time_limit"] / 2)
    started = context.started
    if context.rescue:
        options, started, warnings = _with_time_left(context, options), time.monotonic(), (*warnings, _AGAIN)
    front = finding.pareto(instance, started=started, stop=context.stop, on_progress=search.report, **options)
    laps.end("solve")
    file = front.model_dump_json().encode()
    documents = search.documents("front", file)
    figures = {"objectives": front.objectives, "points": len(front.plans), "complete": front.complete}
    warnings = (*warnings, _HURRIED) if context.hurried and not front.complete else warnings
    answer = written(file, warnings)
    laps.end("write")
    context.held.append(front)
    return Done(answer, documents, _digests(documents) | figures, laps.seconds, warnings)


def read(context: Context, asked: Asked) -> Done:
    """Validates an instance that is to be kept."""
    laps, given = _Laps(), opened(context, asked, ParetoRequest)
    instance = given.request.instance
    figures = {"digest": instance.digest, "nodes": len(instance.nodes), "jobs": len(instance.jobs)}
    figures["warnings"] = instance.warnings
    documents = (Document("instance", instance.digest, given.packed()),) if asked.keep else ()
    laps.end("read")
    return Done(json.dumps(figures).encode(), documents, figures, laps.seconds)


def check(context: Context, asked: Asked) -> Done:
    from optimizer.report.verdict import check_result

    laps, request = _Laps(), opened(context, asked, CheckRequest).request
    laps.end("read")
    verdict = check_result(request.instance, request.stated())
    laps.end("check")
    return Done(written(verdict.model_dump_json().encode(), request.instance.warnings), (), {}, laps.seconds)


def explain(context: Context, asked: Asked) -> Done:
    from optimizer.explain import explain

    laps, request = _Laps(), opened(context, asked, ExplainRequest).request
    options, warnings = _options(asked, 10.0), request.instance.warnings
    job = request.job_or(options.pop("job", None))
    laps.end("read")
    if context.rescue:
        options, warnings = _with_time_left(context, options), (*warnings, _AGAIN)
    else:
        options["time_limit"] = max(context.started + options["time_limit"] - time.monotonic(), 0.0)
    explanation = explain(request.instance, job, plan=request.plan, stop=context.stop, **options)
    laps.end("solve")
    warnings = (*warnings, _HURRIED) if context.hurried and not explanation.complete else warnings
    return Done(written(explanation.model_dump_json().encode(), warnings), (), {}, laps.seconds)


def rehearse() -> None:
    """The readers, the checker and the writers build things on first use."""
    from instances import samples

    before = threading.enumerate()
    context = Context(
        lambda *_: None, started=time.monotonic(), rescue=False, followed=False, max_unpacked_bytes=MAX_BYTES
    )
    sample = samples.path(samples.names()[0]).read_bytes()
    solve(context, Asked(sample, {"solver": "greedy"}))
    for thread in set(threading.enumerate()).difference(before):
        thread.join()


def _options(asked: Asked, time_limit: float) -> dict[str, Any]:
    return {"time_limit": time_limit, **asked.options}


def _with_time_left(context: Context, options: dict[str, Any]) -> dict[str, Any]:
    limit = options["time_limit"]
    return options | {"time_limit": max(context.started + limit - time.monotonic(), min(limit, _LEAST_AFTER_A_LOSS))}


def _digests(documents: Sequence[Document]) -> dict[str, Any]:
    return {document.kind: document.digest for document in documents}
