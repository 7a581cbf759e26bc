import importlib.util
import os
from pathlib import Path

import pytest

pytest_plugins = ["tests.kube.fixtures", "tests.support.postgres", "tests.support.stores", "tests.support.service"]

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_generate_tests(metafunc):
    """A test that takes `solver` runs once for each, unless it names its own."""
    own = any("solver" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    if "solver" in metafunc.fixturenames and not own:
        from optimizer.solving import SOLVERS

        metafunc.parametrize("solver", list(SOLVERS), indirect=True)


@pytest.fixture(scope="session", autouse=True)
def _away_from_home(tmp_path_factory):
    """No test, and no process that one starts, reaches the user's own store or takes their credentials."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data-home")))
        for name in ("DATABASE", "DATABASE_FILE", "TOKEN", "TOKENS", "TOKENS_FILE"):
            patch.delenv(f"BERTH_{name}", raising=False)
        yield


@pytest.fixture
def solver(request):
    return request.param


@pytest.fixture(scope="session")
def shared():
    """The folder of benchmarks, traces and the reference checker, which lies beside the repository."""
    if not (SHARED / "check_plan.py").is_file():
        message = f"{SHARED} is absent"
        if os.environ.get("BERTH_REQUIRE_SHARED"):
            pytest.fail(f"{message}, and BERTH_REQUIRE_SHARED is set")
        pytest.skip(f"{message}: it holds the benchmarks and the reference checker")
    return SHARED


@pytest.fixture(scope="session")
def check_plan(shared):
    """The reference checker, as a module. It knows the core fields only."""
    spec = importlib.util.spec_from_file_location("check_plan", shared / "check_plan.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
