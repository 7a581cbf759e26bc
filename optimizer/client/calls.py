"""A method for each of the service's routes. Nothing here loads a solver."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from pydantic import BaseModel

from instances.front import Front
from instances.plan import Plan
from instances.store.records import Epoch, FrontEntry, PolicyVersion, Run
from optimizer.client.answers import Model, plain, read, read_all
from optimizer.client.bodies import Alternative, Document, as_json, digest_in, envelope, whole, written_out
from optimizer.client.connection import Connection, ServiceError

if TYPE_CHECKING:
    from instances.instance import Instance
    from optimizer.explain import Explanation
    from optimizer.report.verdict import CheckResult
    from optimizer.whatif.results import Comparison


_PAGE = 200
_POLL_SECONDS = 20
_SECONDS_PER_WORK = 5  # a unit is about one, but a busy service is slower
_log = logging.getLogger("berth")


class _Active(BaseModel):
    active: PolicyVersion | None


class Client:
    """An instance, a plan or a policy may be given as a model, plain data, a file's bytes or its path. An instance may
    also be the digest of a stored one. `options` are the route's query parameters.

    A request is given `timeout` seconds beyond its own time limit, and is sent again for `retry_for` seconds while the
    queue is full. Whatever the service refuses is a `ServiceError`. Threads may share a client.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8080",
        *,
        token: str | None = None,
        ca_file: str | Path | None = None,
        timeout: float = 60.0,
        retry_for: float = 30.0,
    ) -> None:
        self._connection = Connection(url, token, ca_file, timeout, retry_for)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def solve(self, instance: Document, *, previous: "Document | None" = None, **options: Any) -> Plan:
        return self._work(Plan, "/v1/solve", instance, options, previous=previous)

    def pareto(self, instance: Document, objectives: Sequence[str] | str, **options: Any) -> Front:
        return self._work(Front, "/v1/pareto", instance, options | {"objectives": objectives})

    def check(self, instance: Document, plan: Document, **options: Any) -> "CheckResult":
        """`plan` may be a front."""
        from optimizer.report.verdict import CheckResult

        return self._work(CheckResult, "/v1/check", instance, options, plan=plan)

    def explain(self, instance: Document, job: str, *, plan: "Document | None" = None, **options: Any) -> "Explanation":
        from optimizer.explain import Explanation

        return self._work(Explanation, "/v1/explain", instance, options | {"job": job}, plan=plan)

    def start_solve(self, instance: Document, *, previous: "Document | None" = None, **options: Any) -> Run:
        return self._work(Run, "/v1/runs/solve", instance, options, previous=previous)

    def start_pareto(self, instance: Document, objectives: Sequence[str] | str, **options: Any) -> Run:
        return self._work(Run, "/v1/runs/pareto", instance, options | {"objectives": objectives})

    def whatif(self, instance: Document, *scenarios: Alternative, **options: Any) -> "Comparison":
        """Starts a run, and waits for it."""
        comparison: Comparison = self.result(self.start_whatif(instance, *scenarios, **options))
        return comparison

    def start_whatif(self, instance: Document, *scenarios: Alternative, **options: Any) -> Run:
        """A scenario is a model, plain data, its changes in words, or the `Path` of a file, which is read here."""
        return self._work(Run, "/v1/runs/whatif", instance, options, scenarios=written_out(scenarios))

    def run(self, run: Run | str) -> Run:
        """As it stands now."""
        return read(Run, self._connection.ask("GET", _path_of(run)))

    def wait(self, run: Run | str, on_progress: Callable[[Run], None] | None = None) -> Run:
        """Until it has ended, in whatever way. `on_progress` sees it change meanwhile."""
        query: dict[str, Any] = {"wait": _POLL_SECONDS, "until": "change" if on_progress else "end"}
        now = self.run(run)
        while now.ended is None:
            if on_progress:
                on_progress(now)
            now = read(Run, self._connection.ask("GET", _path_of(run), takes=_POLL_SECONDS, **query))
        return now

    def cancel(self, run: Run | str) -> Run:
        """Stops it, and waits until its best so far is kept."""
        self._connection.ask("POST", f"{_path_of(run)}/cancel", takes=_POLL_SECONDS)
        return self.wait(run)

    def result(self, run: Run | str) -> Any:
        """Waits for the run, and gives its Plan, Front or Comparison. Other kinds of run give plain data."""
        from optimizer.whatif.results import Comparison

        ended = self.wait(run)
        if ended.state == "failed" and ended.result:
            raise ServiceError(ended.error or "", "limit_unmet", plan=self.plan(ended.result))
        answer = self._connection.ask("GET", f"{_path_of(run)}/result")
        models: dict[str, type[BaseModel]] = {"solve": Plan, "pareto": Front, "whatif": Comparison}
        return read(models[ended.kind], answer) if ended.kind in models else plain(answer)

    def runs(self, **filters: Any) -> Iterator[Run]:
        """Newest first, and fetched a page at a time, as are `epochs` and `fronts`."""
        return self._listed(Run, "runs", filters)

    def epochs(self, **filters: Any) -> Iterator[Epoch]:
        return self._listed(Epoch, "epochs", filters)

    def fronts(self, **filters: Any) -> Iterator[FrontEntry]:
        return self._listed(FrontEntry, "fronts", filters)

    def epoch(self, id: str) -> Epoch:
        return read(Epoch, self._connection.ask("GET", _path("epochs", id)))

    def upload(self, instance: Document) -> str:
        """Its digest, which stands for it in other calls."""
        return str(plain(self._connection.ask("POST", "/v1/instances", whole(instance)))["digest"])

    def instance(self, digest: str) -> "Instance":
        from instances.reading import parse

        return parse(self._connection.ask("GET", _path("instances", digest)).content)

    def plan(self, digest: str) -> Plan:
        return read(Plan, self._connection.ask("GET", _path("plans", digest)))

    def front(self, digest: str) -> Front:
        return read(Front, self._connection.ask("GET", _path("fronts", digest)))

    def policies(self) -> list[PolicyVersion]:
        """The latest version of each."""
        return read_all(PolicyVersion, self._connection.ask("GET", "/v1/policies"), "policies")

    def policy(self, name: str, version: int | None = None) -> PolicyVersion:
        return read(PolicyVersion, self._connection.ask("GET", _path("policies", name), version=version))

    def policy_versions(self, name: str) -> Iterator[PolicyVersion]:
        return self._listed(PolicyVersion, "versions", {}, f"{_path('policies', name)}/versions")

    def put_policy(
        self, name: str, policy: Document, *, note: str = "", expected_version: int | None = None
    ) -> PolicyVersion:
        """With `expected_version`, only if that is still the latest. 0 is for a new name."""
        body = as_json({"policy": json.loads(as_json(policy)), "note": note, "expected_version": expected_version})
        return read(PolicyVersion, self._connection.ask("PUT", _path("policies", name), body))

    def roll_back(self, name: str, version: int, *, note: str = "") -> PolicyVersion:
        body = as_json({"version": version, "note": note})
        return read(PolicyVersion, self._connection.ask("POST", f"{_path('policies', name)}/rollback", body))

    def active_policy(self) -> PolicyVersion | None:
        return read(_Active, self._connection.ask("GET", "/v1/active-policy")).active

    def activate(self, name: str | None) -> PolicyVersion | None:
        """None leaves no policy active."""
        method, body = ("DELETE", None) if name is None else ("PUT", as_json({"name": name}))
        return read(_Active, self._connection.ask(method, "/v1/active-policy", body)).active

    def _work(
        self, model: type[Model], path: str, instance: Document, options: dict[str, Any], **parts: "Document | None"
    ) -> Model:
        body, query = envelope(instance, **parts), options | {"instance": digest_in(instance)}
        answer = self._connection.ask("POST", path, body, 0 if model is Run else _seconds_asked(options), **query)
        if answer.headers.get("Berth-Kept") == "false" and options.get("keep", True):
            _log.warning("The service answered, but could not keep the answer in its store.")
        return read(model, answer)

    def _listed(self, model: type[Model], name: str, filters: dict[str, Any], path: str = "") -> Iterator[Model]:
        query: dict[str, Any] = filters | {
            key: each.isoformat() for key, each in filters.items() if isinstance(each, datetime)
        }
        left = query.pop("limit", None)
        while left is None or left > 0:
            answer = self._connection.ask("GET", path or f"/v1/{name}", limit=min(left or _PAGE, _PAGE), **query)
            yield from (entries := read_all(model, answer, name))
            if (cursor := plain(answer).get("next")) is None:
                return
            query["before"], left = cursor, left and left - len(entries)


def _seconds_asked(options: dict[str, Any]) -> float:
    """A limit that is no number is the service's to refuse."""
    limits = ((options.get("time_limit", 10), 1), (options.get("work_limit"), _SECONDS_PER_WORK))
    return max(
        (limit * seconds for limit, seconds in limits if isinstance(limit, int | float) and 0 < limit < 1e8), default=0
    )


def _path(collection: str, name: str) -> str:
    return f"/v1/{collection}/{quote(name, safe=':').replace('.', '%2E')}"


def _path_of(run: Run | str) -> str:
    return _path("runs", run.id if isinstance(run, Run) else run)
