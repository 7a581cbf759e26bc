"""What workers do for these pages. Each task gives gzipped JSON, and imports late so that the server stays light."""

import gzip
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic_core import to_json

from api.http.bodies import loaded
from api.http.pool import Context
from instances.collector import collector_paused
from instances.plan import Plan
from instances.policy_files import to_policy, with_policy
from instances.reading import parse_plan

if TYPE_CHECKING:
    from optimizer.report.front.shelf import ShelvedFront
    from optimizer.report.plan.view import PlanView


class Stored(NamedTuple):
    """A plan, as packed documents: `answer` is the plan itself, or the front of which it is that `point`."""

    instance: bytes
    answer: bytes
    point: int | None


def plan(context: Context, stored: Stored) -> bytes:
    with collector_paused():
        return _packed(_view(stored).whole())


def node(context: Context, stored: Stored, name: str) -> bytes:
    return _packed(_view(stored).node(name))


def plan_file(context: Context, stored: Stored) -> bytes:
    return _packed(_plan(stored).to_document())


def explanation(context: Context, stored: Stored, job: str, seconds: float) -> bytes:
    from optimizer.explain import explain

    found = explain(loaded(stored.instance), job, plan=_plan(stored), time_limit=seconds, stop=context.stop)
    return _packed(found.to_document() | {"remedies": [remedy.to_text() for remedy in found.remedies]})


def front(context: Context, instance: bytes, answer: bytes, named: dict[str, Any] | None, name: str | None) -> bytes:
    """`named` is the active policy's document, and `name` its name, if there is one."""
    from optimizer.report.front.landing import landing
    from optimizer.report.front.view import overview

    outline, epoch = _shelved(answer).outline, loaded(instance)
    policy = (epoch if named is None else with_policy(epoch, to_policy(named))).policy_in_force
    current = landing(outline, epoch.policy_in_force, policy) | {"name": name or "the instance's own"}
    return _packed(overview(outline) | {"current": current})


def point(context: Context, stored: Stored) -> bytes:
    from optimizer.report.front.view import detail

    assert stored.point is not None
    return _packed(detail(loaded(stored.instance), _shelved(stored.answer).outline, stored.point, _plan(stored)))


@lru_cache(maxsize=1)
def _shelved(packed: bytes) -> "ShelvedFront":
    from optimizer.report.front.shelf import ShelvedFront

    return ShelvedFront(packed)


@lru_cache(maxsize=1)
def _view(stored: Stored) -> "PlanView":
    from optimizer.report.plan.view import PlanView

    return PlanView(loaded(stored.instance), _plan(stored))


def _plan(stored: Stored) -> Plan:
    return parse_plan(stored.answer) if stored.point is None else _shelved(stored.answer).plan(stored.point)


def _packed(data: object) -> bytes:
    return gzip.compress(to_json(data), compresslevel=3, mtime=0)
