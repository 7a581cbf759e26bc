import uuid

import pytest

from instances.generator import generate
from optimizer import Client

ENDLESS = {"time_limit": 600, "threads": 1}


@pytest.fixture(scope="session")
def hard():
    """No solver proves anything of it soon, so a run on it lasts until it is stopped."""
    return generate(20, load=1.5, seed=3)


@pytest.fixture
def client(service):
    with Client(service.url) as client:
        yield client


@pytest.fixture
def label():
    """Sets a test's entries apart in the shared store."""
    return f"<b>{uuid.uuid4().hex}</b> & é"


def once(served, run, condition):
    """The run, as soon as `served` shows that it meets the condition."""

    def met():
        answer = served.client.get(f"/v1/runs/{run.id}", params={"wait": 1, "until": "change"})
        return answer.is_success and condition(answer.json()) and answer.json()

    return served.until(met)


def under_way(served, run):
    seen = once(served, run, lambda now: now["progress"] or now["ended"])
    assert seen["state"] == "running", seen
    return seen
