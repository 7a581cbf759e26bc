"""A sweep and a tuning on a real Ray cluster, which is started for this test alone."""

import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec

import pytest

from instances.errors import InputError
from instances.reading import to_instance
from optimizer import Runner, sweep
from optimizer.batches.tasks import ROOT
from tests.optimizer import batch_calls as calls
from tests.optimizer.test_tuning import tuned, tuned_on

pytestmark = pytest.mark.skipif(find_spec("ray") is None, reason="needs the ray extra")

# Even with the dashboard and usage statistics off, Ray's API server asks the clouds' metadata addresses where it runs.
CLUSTER = """
import sys, ray
from ray._private.node import Node
assert Node.start_api_server
Node.start_api_server = lambda node, **_: setattr(node, "_webui_url", "")
started = ray.init(
    address="local", num_cpus=1, object_store_memory=80 * 2**20, include_dashboard=False,
    _node_ip_address="127.0.0.1", _temp_dir=sys.argv[1],
)
print(started.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
"""


@pytest.fixture
def address(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, this keeps Ray to the loopback
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # pytest's is too long for a socket's path
        command = [sys.executable, "-c", CLUSTER, folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as head:
            yield head.stdout.readline().decode().strip()


def test_a_sweep_and_a_tuning_give_the_same_bytes_on_ray(address, tmp_path):
    epoch = to_instance(
        {"nodes": [{"name": "box", "gpus": 1, "price": 2}], "jobs": [{"name": "job", "count": 3, "gpus": 1}]}
    )
    with Runner(ray=address, resume=tmp_path) as runner:
        there = sweep(epoch, "add {1,2} box", runner=runner)
        assert runner.map(calls.process_id, [0]) != [os.getpid()]
        with pytest.raises(InputError, match="three is refused"):
            runner.map(calls.refuse_three, [3])
    with Runner(ray=address) as runner:
        assert tuned_on(runner) == tuned()
    assert there.model_dump_json() == sweep(epoch, "add {1,2} box", runner=Runner(1)).model_dump_json()
    assert len(list(tmp_path.iterdir())) == 4
