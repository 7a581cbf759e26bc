"""Berth and the real kube-scheduler, on which nodes a pod may use. BERTH_PROPERTY_SEEDS multiplies the clusters."""

import json
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dispatcher.acting.sifting import sift
from dispatcher.acting.starts import Start
from instances.importers.kubernetes import objects as kinds
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings
from instances.plan import Replica
from tests.kube.objects import GPU, snapshot
from tests.kube.random_clusters import TOPOLOGY, RandomCluster
from tests.support.builders import seeds

READ = [kind for kind in kinds.KINDS if not kind.optional and kind != kinds.POD]
OBJECTIONS = {  # what kube-scheduler says of a node that a feature rules out
    "selector": "node affinity/selector",
    "node_affinity": "node affinity/selector",
    "tolerations": "untolerated taint",
    "cores": "Insufficient cpu",
    "gpus": f"Insufficient {GPU}",
    "runtime_class": "Insufficient cpu",
    "affinity": "pod affinity rules",
    "anti_affinity": "match pod anti-affinity rules",
    "spread": "topology spread constraints",
    "ports": "free ports",
    "volume_affinity": "PersistentVolume's node affinity",
    "volume_zone": "volume zone",
    "attachments": "max volume count",
    "sole_user": "ReadWriteOncePod",
    "unready_claim": "persistentvolumeclaim",
    "disk": "no available disk",
}


class Extender(BaseHTTPRequestHandler):
    """Is shown the nodes that passed all of kube-scheduler's filters, and rejects them, so that nothing changes."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.feasible[asked["Pod"]["metadata"]["name"]] = set(asked["NodeNames"])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"NodeNames": []}')

    def log_message(self, *_):
        pass


@pytest.fixture
def extender():
    with ThreadingHTTPServer(("127.0.0.1", 0), Extender) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def set_up(cluster, made, terminating):
    first = [each for each in made.scenery if each["kind"] in ("Namespace", "RuntimeClass")]
    with ThreadPoolExecutor(4) as pool:
        for items in (first, [each for each in made.scenery if each not in first], made.running + made.probes):
            list(pool.map(cluster.create, items))
    for pod in terminating:
        cluster.delete(pod, grace=3600)


def verdicts_of_kubernetes(cluster, extender):
    """For each pending pod, its nodes and the objections to the others."""

    def messages():
        pending = [pod for pod in cluster.list(kinds.POD) if not pod["spec"].get("nodeName")]
        found = {pod["metadata"]["name"]: pod["status"].get("conditions") for pod in pending}
        return all(found.values()) and {name: conditions[0]["message"] for name, conditions in found.items()}

    extender.feasible = {}
    hook = {"urlPrefix": f"http://127.0.0.1:{extender.server_port}", "filterVerb": "filter", "nodeCacheCapable": True}
    profile = {"plugins": {"postFilter": {"disabled": [{"name": "*"}]}}, "percentageOfNodesToScore": 100}
    cluster.start_scheduler(profile, extenders=[hook | {"httpTimeout": "60s"}])
    said = cluster.until(lambda: time.sleep(0.2) or messages(), 120)
    cluster.stop_schedulers()
    return {name: (extender.feasible.get(name, set()), message) for name, message in said.items()}


def verdicts_of_berth(cluster):
    """The nodes on which the dispatcher would bind each pending pod, if it were the only one."""
    pods = cluster.list(kinds.POD)
    objects = snapshot(*(item for kind in READ for item in cluster.list(kind)))
    bound = {kinds.key_of(pod): pod for pod in pods if pod["spec"].get("nodeName")}
    reader, found = Reader(Settings(topology=TOPOLOGY), "default-scheduler"), {}
    for pod in pods:
        if (key := kinds.key_of(pod)) not in bound:
            instance = reader.read(objects | {kinds.POD: bound | {key: pod}}, time.time()).instance
            job = instance.jobs_by_name.get(key)
            found[pod["metadata"]["name"]] = {n.name for n in instance.nodes if job and may_use(instance, job, pod, n)}
    return found


def may_use(instance, job, pod, node):
    replica = Replica(node=node.name, gpus=tuple(range(int(job.gpus))))
    return not sift(instance, [Start(job, (replica,), ((pod, replica),), frozenset(), frozenset())], at_once=True)


def test_berth_and_kube_scheduler_agree_on_the_nodes_that_a_pod_may_use(cluster, extender):
    objections, admitted, disputes = defaultdict(str), set(), []
    for seed in seeds(2):
        made = RandomCluster(seed)
        terminating = made.running[:6] if seed % 2 else []
        set_up(cluster, made, terminating)
        theirs, ours = verdicts_of_kubernetes(cluster, extender), verdicts_of_berth(cluster)
        cordoned = {node["metadata"]["name"] for node in cluster.list(kinds.NODE) if node["spec"].get("unschedulable")}
        for probe in made.probes:
            name = probe["metadata"]["name"]
            nodes, message = theirs[name]
            # Berth is stricter on purpose in two ways: no toleration opens a cordon, and no pod joins one that exits.
            lenient = terminating and "affinity" in made.features[name]
            if not (ours[name] <= nodes if lenient else ours[name] == nodes - cordoned):
                disputes.append(f"seed {seed}: Berth adds {ours[name] - nodes}, lacks {nodes - ours[name]}: {probe}")
            for feature in made.features[name]:
                objections[feature] += message
                admitted.update([feature] if nodes else [])
        cluster.plane.empty()

    assert not disputes, "\n".join(disputes)
    assert admitted == set(RandomCluster.FEATURES) - {"unready_claim"}
    assert [feature for feature in RandomCluster.FEATURES if OBJECTIONS[feature] not in objections[feature]] == []
    for objection in ("existing pods anti-affinity", "were unschedulable", "missing required label"):
        assert objection in "".join(objections.values())
