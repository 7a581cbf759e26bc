"""Stores on both databases, and records to put in them."""

import os
from datetime import timedelta

import pytest

import instances.store
from instances.store import Document, digest_of, new_id, now
from instances.store.records import Epoch, Outcome, Run

_COUNTS = dict.fromkeys(("nodes", "placed", "waiting", "evicted", "moved", "launched"), 1)
OUTCOME = Outcome(status="optimal", objectives={"cost": 0.1}, score=2, gap=None, solver="auto", seconds=1, **_COUNTS)


@pytest.fixture(params=["sqlite", "postgresql"])
def place(request, tmp_path):
    """The arguments of `Store.open`."""
    return (
        {"data": tmp_path / "data"} if request.param == "sqlite" else {"url": request.getfixturevalue("postgres_url")}
    )


@pytest.fixture
def store(place):
    with instances.store.Store.open(**place) as opened:
        yield opened


def document(kind="instance", size=100):
    packed = os.urandom(size)
    return Document(kind, digest_of(packed), packed)


def epoch(days_old=0, instance=None, size=100, **fields):
    """The arguments of `epochs.add`."""
    instance, plan = instance or document(size=size), document("plan")
    made = {"id": new_id(), "created": now() - timedelta(days_old), "by": "me", "outcome": OUTCOME}
    return Epoch(instance=instance.digest, plan=plan.digest, **made | fields), [instance, plan]


def run(state="running", **fields):
    return Run(**{"id": new_id(), "kind": "solve", "state": state, "created": now(), "by": "me"} | fields)
