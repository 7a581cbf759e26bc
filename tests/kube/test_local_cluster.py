import math
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import psutil
import yaml

from benchmarks.kubernetes import BERTH, Trial
from deploy.local.__main__ import show_samples
from deploy.local.client import until
from deploy.local.programs import ROOT
from tests.kube.objects import job, namespace, node, pod


def test_emptying_removes_even_what_a_finalizer_holds(cluster):
    for item in (namespace("team"), node("a"), pod("p", node="a", namespace="team"), job("train", 2)):
        cluster.create(item)
    cluster.until(lambda: len(cluster.list("pods")) == 3)
    assert cluster.run("team/p")["status"]["phase"] == "Running"
    cluster.plane.empty()
    assert not cluster.list("pods") + cluster.list("nodes") + cluster.list("jobs")
    assert cluster.get("namespaces", "team") is None
    assert cluster.get("serviceaccounts", "berth/berth")


def test_nothing_outlives_an_owner_that_is_killed():
    script = """
from deploy.local.programs import Processes
processes = Processes()
print(processes.start("idle", ["/bin/sleep", "600"]).pid, processes.folder, flush=True)
input()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=PIPE, stdout=PIPE, text=True, cwd=ROOT) as owner:
        pid, folder = owner.stdout.readline().strip().split(maxsplit=1)
        child = psutil.Process(int(pid))
        assert Path(folder).is_dir()
        owner.kill()

    def has_ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(has_ended)
    assert not Path(folder).exists()


def test_the_samples_turn_out_as_the_newcomer_is_told(cluster, capsys):
    with cluster.kubelets():
        show_samples(cluster, cluster.dispatch())
        assert cluster.get("pods", "sweep") is None
        assert not cluster.node_of("evaluate")
        cluster.delete("jobs", "train")
        cluster.until(lambda: cluster.node_of("evaluate"))
        cluster.create(yaml.safe_load((ROOT / "deploy" / "examples" / "gang.yaml").read_text()))
        cluster.until(lambda: sum(map(bool, map(cluster.node_of, cluster.list("pods")))) == 3 + 4)
    assert "notebook, 1 GPU: t4" in capsys.readouterr().out


def test_the_benchmark_counts_what_is_bound(cluster):
    nodes = [{"name": kind.lower(), "cpu": 9, "memory": "9Gi", "gpus": 2, "gpu_type": kind} for kind in ("T4", "A10")]
    jobs = [{"name": f"p{index}", "cpu": 1, "memory": "1Gi", "gpus": 1, "gpu_types": ["T4"]} for index in range(3)]
    trial = Trial(cluster, {"nodes": nodes, "jobs": jobs}, BERTH)
    assert str(trial.fill()) == "2 GPUs to 2 pods"
    assert all(map(math.isfinite, trial.new_pods(2, pause=0)))
    assert cluster.node_of("new-1") == "t4"
