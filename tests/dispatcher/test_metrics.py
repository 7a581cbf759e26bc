import urllib3
from prometheus_client.parser import text_string_to_metric_families

from dispatcher.epoch import Wait
from dispatcher.telling.metrics import Metrics
from instances.plan import Reason
from tests.dispatcher.epochs_by_hand import solved
from tests.kube.objects import GPU_TYPE, pod

CLUSTER = {
    "gpu_types": {"A100": {"speed": 4}, "H100": {}},
    "queues": {"lab": {"max": 1}},
    "nodes": [
        {"name": "a", "gpus": 8, "gpu_type": "A100", "price": 24},
        {"name": "t", "gpus": 8, "gpu_type": "T4", "price": 8},
    ],
}
FULL = [{"name": f"old-{node}", "gpus": 8, "running": {"replicas": [{"node": node}]}} for node in "at"]


def series(metrics, name):
    samples = [sample for family in metrics.registry.collect() for sample in family.samples if sample.name == name]
    return {tuple(sample.labels.values()): sample.value for sample in samples}


def above_zero(metrics, name):
    return {labels: value for labels, value in series(metrics, name).items() if value}


def test_each_waiting_gpu_is_asked_for_once_and_only_if_a_node_would_help():
    jobs = [
        {"name": "either", "gpus": 2, "gpu_types": ["A100", "T4"]},
        {"name": "no-faster", "gpus": 0.5, "runtime": {"A100": "1h", "T4": "1h"}},
        {"name": "absent", "gpus": 4, "gpu_types": ["H100"]},
        {"name": "roles", "gpu_types": ["T4"], "roles": [{"name": "head"}, {"name": "work", "replicas": 2, "gpus": 4}]},
        {"name": "capped", "gpus": 3, "queue": "lab"},
    ]
    metrics = Metrics()
    metrics.observe(solved({**CLUSTER, "jobs": FULL + jobs}))
    assert above_zero(metrics, "berth_gpus_waited_for") == {("A100", ""): 2, ("T4", ""): 8.5, ("H100", ""): 4}
    assert above_zero(metrics, "berth_gpus_usable") == {("A100", ""): 2.5, ("T4", ""): 10.5, ("H100", ""): 4}
    assert above_zero(metrics, "berth_gpus_held_back") == {("lab", "over_quota"): 3}
    assert series(metrics, "berth_gpus_waited_for")["T4", "lab"] == 0
    assert series(metrics, "berth_pods_waiting") == {("no_room",): 5, ("no_matching_node",): 1, ("over_quota",): 1}


def test_a_type_that_no_node_has_yet_is_asked_for_by_name():
    epoch, metrics, reason = solved({"nodes": [], "jobs": []}), Metrics(), Reason(code="no_matching_node", message="")
    pods = [pod("a", 2, annotations={"berth/gpu-types": "L4, T4"}), pod("b", 4, nodeSelector={GPU_TYPE: "B200"})]
    epoch.waits += [Wait(each, reason, True) for each in (*pods, pod("c", 1), pod("d", 0))]
    metrics.observe(epoch)
    assert above_zero(metrics, "berth_gpus_waited_for") == {("L4", ""): 2, ("B200", ""): 4, ("any", ""): 1}
    assert series(metrics, "berth_gpus_usable")["T4", ""] == 2


def test_the_type_that_the_plan_launches_comes_before_the_cheapest():
    pool = {"name": "new", "gpus": 8, "gpu_type": "H100", "price": 90, "state": "launchable"}
    epoch = solved({**CLUSTER, "nodes": [*CLUSTER["nodes"], pool], "jobs": [*FULL, {"name": "job", "gpus": 2}]})
    epoch.waits.append(Wait(epoch.bound.pop().pod, Reason(code="waiting_for_nodes", message=""), True))
    (metrics := Metrics()).observe(epoch)
    assert above_zero(metrics, "berth_gpus_waited_for") == {("H100", ""): 2}


def test_series_fall_to_zero_when_the_wait_ends_or_the_lead_is_lost():
    waiting, metrics = solved({**CLUSTER, "jobs": [{"name": "new", "gpus": 1, "gpu_types": ["B200"]}]}), Metrics()
    for end in (lambda: metrics.observe(solved(CLUSTER)), lambda: metrics.leader(False)):
        metrics.observe(waiting)
        assert series(metrics, "berth_gpus_waited_for")["B200", ""] == 1
        end()
        assert series(metrics, "berth_gpus_waited_for")["B200", ""] == 0
        assert series(metrics, "berth_pods_waiting") == {("no_matching_node",): 0}


def test_metrics_and_probes_are_served():
    metrics, ready = Metrics(), []
    metrics.observe(solved({**CLUSTER, "jobs": [{"name": "new", "replicas": 3, "gpus": 1}]}))
    metrics.api_error(429)
    port = metrics.serve("127.0.0.1", 0, ready=lambda: bool(ready))

    def get(path):
        return urllib3.request("GET", f"http://127.0.0.1:{port}{path}", retries=False, timeout=60)

    try:
        assert [get(path).status for path in ("/healthz", "/readyz", "/")] == [200, 503, 404]
        ready.append(True)
        assert get("/readyz").status == 200
        families = text_string_to_metric_families(get("/metrics").data.decode())
    finally:
        metrics.close()
    values = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert values["berth_pods_bound_total",] == 3
    assert values["berth_step_seconds_sum", "plan"] == 0.25
    assert values["berth_api_errors_total", "429"] == 1
    assert values["berth_plan_optimal",] == 1
    assert values["berth_plan_score_gap_ratio",] < 1e-3
