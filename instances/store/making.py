"""Makes what the store takes. Nothing here needs a database."""

import gzip
import hashlib
import secrets
import threading
import time
from datetime import UTC, datetime
from typing import NamedTuple

from instances.instance import Instance
from instances.plan import Plan
from instances.store.records import Kind, Outcome

_naming = threading.Lock()
_last_named = 0


class Document(NamedTuple):
    kind: Kind
    digest: str
    packed: bytes


def pack(content: bytes) -> bytes:
    """At the fastest level, since an epoch's documents are packed inside its time limit."""
    return gzip.compress(content, compresslevel=1, mtime=0)


def digest_of(content: bytes) -> str:
    """For any document but an instance, whose digest doesn't depend on how it is written."""
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    """Sorts by time, and within one process strictly so."""
    global _last_named
    with _naming:
        _last_named = max(_last_named + 1, time.time_ns() // 1000)
        return f"{_last_named:014x}{secrets.token_hex(5)}"


def outcome_of(instance: Instance, plan: Plan) -> Outcome:
    return Outcome(
        status=plan.status,
        objectives=plan.objectives,
        score=plan.score,
        gap=_gap(plan.score, plan.bounds.score),
        nodes=len(instance.nodes),
        placed=len(plan.placements),
        waiting=len(plan.waiting),
        evicted=len(plan.evictions),
        moved=len(plan.moves),
        launched=len(plan.launches),
        solver=plan.solver.name,
        seconds=plan.solver.seconds,
    )


def _gap(score: float, bound: float | None) -> float | None:
    if bound is None:
        return None
    return max(0.0, score - bound) / abs(score) if score else 0.0
