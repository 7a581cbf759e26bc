import os

import pytest

from deploy.local.cluster import Cluster
from deploy.local.control_plane import ControlPlane
from deploy.local.programs import what_is_missing


@pytest.fixture(scope="session")
def kubernetes_programs():
    if missing := what_is_missing():
        if os.environ.get("BERTH_REQUIRE_KUBERNETES"):
            pytest.fail(f"BERTH_REQUIRE_KUBERNETES is set, but these are {missing}")
        pytest.skip(missing)


@pytest.fixture(scope="session")
def control_plane(kubernetes_programs):
    with ControlPlane() as plane:
        yield plane


@pytest.fixture
def cluster(control_plane):
    """An empty cluster, seen by its administrator."""
    cluster = Cluster(control_plane)
    yield cluster
    cluster.stop_schedulers()
    control_plane.empty()
