import json
import re
import signal
import socket
import subprocess
import sys

import pytest
import urllib3

from deploy.local.chart import CHART, helm, render
from deploy.local.client import RefusedError
from deploy.local.programs import ROOT
from tests.kube.objects import namespace, node, pod

pytestmark = pytest.mark.usefixtures("kubernetes_programs")
MODES = ["dispatch", "dry-run", "shadow"]


def one(kind, items):
    (found,) = [item for item in items if item["kind"] == kind]
    return found


def test_the_chart_passes_lint():
    assert "0 chart(s) failed" in helm("lint", "--strict", str(CHART))


@pytest.mark.parametrize(
    ("value", "cause"),
    [("mode=shadwo", "mode"), ("replica=3", "replica"), ("schedulerName=default-scheduler", "both would bind")],
)
def test_a_bad_value_is_refused(value, cause):
    with pytest.raises(ValueError, match=cause):
        render("berth", "berth", value)


@pytest.mark.parametrize("mode", ["dry-run", "shadow"])
def test_only_dispatching_may_write(mode):
    rules = [rule for item in render("berth", "berth", f"mode={mode}") for rule in item.get("rules", ())]
    assert {verb for rule in rules for verb in rule["verbs"]} <= {"get", "list", "watch"}


@pytest.mark.parametrize("values", [*([f"mode={mode}"] for mode in MODES), ["epochs.existingClaim=kept", "replicas=1"]])
def test_the_server_accepts_the_chart_at_the_restricted_level(cluster, values):
    cluster.create(namespace("strict", {"pod-security.kubernetes.io/enforce": "restricted"}))
    items = render("trial", "strict", *values)
    for item in items:
        cluster.request("POST", cluster.path(item).rpartition("/")[0] + "?fieldValidation=Strict", item)
    spec = one("Deployment", items)["spec"]["template"]["spec"]
    own = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "berth", "namespace": "strict"}, "spec": spec}
    with pytest.raises(RefusedError, match="violates PodSecurity"):
        cluster.create(own | {"spec": spec | {"securityContext": {}}})
    cluster.create(own)


@pytest.mark.parametrize("mode", MODES)
def test_the_command_runs_with_the_charts_arguments_and_answers_its_probes(cluster, tmp_path, mode):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    items = render("berth", "berth", f"mode={mode}", f"metricsPort={port}", "config.dispatch.time_limit=2")
    (container,) = one("Deployment", items)["spec"]["template"]["spec"]["containers"]
    for name, text in one("ConfigMap", items)["data"].items():
        assert json.loads(text) == {"dispatch": {"time_limit": 2}}
        (tmp_path / name).write_text(text)
    mounts = "|".join(mount["mountPath"] for mount in container["volumeMounts"])
    command, *flags = (re.sub(mounts, str(tmp_path), arg).replace("0.0.0.0", "127.0.0.1") for arg in container["args"])
    assert command == "dispatch"
    cluster.create(node("a"))
    cluster.create(pod("p"))
    berth = cluster.dispatch(*flags, kubeconfig=None if mode == "dispatch" else cluster.shadow_kubeconfig)

    def answers(probe):
        assert berth.poll() is None, berth.output
        try:
            url = f"http://127.0.0.1:{port}{container[probe]['httpGet']['path']}"
            return urllib3.request("GET", url, retries=False).status == 200
        except urllib3.exceptions.HTTPError:
            return False

    cluster.until(lambda: all(map(answers, ["startupProbe", "readinessProbe", "livenessProbe"])), 300)
    if mode == "dispatch":
        assert cluster.until(lambda: cluster.node_of("p")) == "a"
    berth.send_signal(signal.SIGTERM)
    assert berth.wait(30) == 0
    assert "forbidden" not in berth.output.lower()


def test_learning_is_off_until_the_values_turn_it_on():
    def spec_with(*values):
        return one("Deployment", render("berth", "berth", *values))["spec"]["template"]["spec"]

    spec = spec_with("learning.predict=true", "learning.forecast=true", "learning.modelConfigMap=fitted")
    (container,) = spec["containers"]
    added = set(container["args"]) - set(spec_with()["containers"][0]["args"])
    files = {"--learned=/etc/berth-model/model", "--history=/var/lib/berth/history.json.gz"}
    assert added == {"--predict", "--forecast", *files}
    assert {"name": "model", "mountPath": "/etc/berth-model", "readOnly": True} in container["volumeMounts"]
    assert {"name": "model", "configMap": {"name": "fitted", "optional": True}} in spec["volumes"]


def test_the_init_containers_command_runs():
    (container,) = one("Deployment", render("berth", "berth"))["spec"]["template"]["spec"]["initContainers"]
    subprocess.run([sys.executable, *container["command"][1:]], check=True)


def test_the_image_has_every_package_of_the_wheel():
    packages = json.loads(re.search(r"wheel]\npackages = (.*)", (ROOT / "pyproject.toml").read_text())[1])
    assert re.findall(r"^COPY (\w+) \1$", (ROOT / "deploy" / "Dockerfile").read_text(), re.MULTILINE) == packages
