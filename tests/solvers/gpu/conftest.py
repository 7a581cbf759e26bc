import os
import shutil
import sys

import pytest

from tests.solvers.gpu.host_cupy import HostCupy


def require(present, what):
    if not present:
        if os.environ.get("BERTH_REQUIRE_COMPILERS"):
            pytest.fail(f"{what} is absent, and BERTH_REQUIRE_COMPILERS is set")
        pytest.skip(f"{what} is absent")


@pytest.fixture(scope="session")
def card(tmp_path_factory):
    require(sys.platform == "linux" and shutil.which("g++"), "g++ for Linux")
    card = HostCupy(tmp_path_factory.mktemp("kernels"))
    yield card
    card.close()


@pytest.fixture
def cupy(card, monkeypatch):
    """`import cupy` gives the stand-in. Each kernel is built once for all tests."""
    monkeypatch.setitem(sys.modules, "cupy", card)
    return card
