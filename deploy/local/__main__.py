"""`make cluster`: a local cluster with sample nodes and pods, and Berth placing them, until Ctrl-C."""

import shlex
import signal
import sys
import time
from pathlib import Path

from deploy.local.cluster import Cluster
from deploy.local.control_plane import ControlPlane
from deploy.local.objects import GPU_TYPE, job, node, pod, priority_class
from deploy.local.programs import Process, program, what_is_missing

COMPILING = 600  # seconds to allow the first start
THINGS_TO_TRY = """
The cluster is yours. Nothing really runs on it: a stand-in reports bound pods as running. In another terminal:

  export KUBECONFIG={kubeconfig} PATH={programs}:$PATH
  kubectl get pods -o wide
  kubectl describe pod urgent              # why it went where it did
  kubectl describe pod evaluate            # why it waits
  kubectl delete job train                 # frees its GPUs, so that `evaluate` starts
  kubectl create -f deploy/examples/gang.yaml

Ctrl-C stops the cluster and removes it. Berth's log follows.
"""


def main() -> None:
    if missing := what_is_missing():
        sys.exit(f"error: {missing}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _say("Starting etcd, kube-apiserver and kube-controller-manager, on loopback.")
        with ControlPlane() as plane, (cluster := Cluster(plane)).kubelets():
            _say("Starting Berth. Its first start compiles the solvers, which can take a minute or two.\n")
            berth = cluster.dispatch()
            show_samples(cluster, berth)
            programs = shlex.quote(str(Path(program("kubectl")).parent))
            _say(THINGS_TO_TRY.format(kubeconfig=shlex.quote(str(plane.admin_kubeconfig)), programs=programs))
            _follow(berth)
    except KeyboardInterrupt:
        _say("\nThe cluster has been stopped and removed.")


def show_samples(cluster: Cluster, berth: Process) -> None:
    def nodes_of(name: str, count: int = 1) -> str:
        def bound() -> list[str]:
            if berth.poll() is not None:
                sys.exit(f"error: Berth has stopped:\n{berth.output}")
            pods = [each for each in cluster.list("pods") if each["metadata"]["name"].startswith(name)]
            return sorted(each["spec"]["nodeName"] for each in pods if "nodeName" in each["spec"])

        cluster.until(lambda: len(bound()) == count, COMPILING)
        return ", ".join(bound())

    for name, gpus, kind in (("a100-0", 8, "A100"), ("a100-1", 8, "A100"), ("a100-2", 8, "A100"), ("t4", 2, "T4")):
        cluster.create(node(name, gpus, gpu_type=kind))
    cluster.create(priority_class("low", -100))
    cluster.create(priority_class("high", 100))
    on_a100 = {GPU_TYPE: "A100"}
    _say("Nodes: a100-0, a100-1 and a100-2 have 8 A100s each, and t4 has 2 T4s.")

    cluster.create(job("train", 2, gpus=8, nodeSelector=on_a100, priorityClassName="high"))
    cluster.create(pod("sweep", 8, nodeSelector=on_a100, priorityClassName="low"))
    cluster.create(pod("notebook", 1, nodeSelector={GPU_TYPE: "T4"}))
    _say(f"  train, a gang of 2 × 8 GPUs, is bound whole: {nodes_of('train', 2)}")
    _say(f"  notebook, 1 GPU: {nodes_of('notebook')}")
    _say(f"  sweep, 8 GPUs at low priority: {nodes_of('sweep')}")

    cluster.create(pod("urgent", 4, nodeSelector=on_a100, priorityClassName="high"))
    _say(f"  urgent, 4 GPUs at high priority, evicts sweep and then takes its place: {nodes_of('urgent')}")

    cluster.create(pod("evaluate", 8, nodeSelector=on_a100))
    told = cluster.until(lambda: (cluster.get("pods", "evaluate") or {})["status"].get("conditions"))
    _say(f"  evaluate, 8 GPUs, waits: {told[0]['message']}")


def _follow(berth: Process) -> None:
    with berth.log.open(errors="replace") as log:
        while berth.poll() is None:
            print(log.read(), end="", flush=True)
            time.sleep(0.2)
        sys.exit(f"{log.read()}error: Berth has stopped")


def _say(text: str) -> None:
    print(text, flush=True)


if __name__ == "__main__":
    main()
